#include "questions/common/json.h"
#include "questions/summary/summary.h"

namespace mi {

static Json json_of(const Category& category) {
    return Fields()
        .text("kind", category_words[category.index])
        .amount("size", category.amount)
        .number("used", category.used)
        .done();
}

static Json json_of(const JoinedProcess& each) {
    const Process& process = each.process;
    return Fields()
        .text("name", each.title())
        .text("program", process.program)
        .number("pid", process.pid)
        .done();
}

static Json json_of(const AllocatorFigures& allocator) {
    const bool is_glibc = allocator.name == format::Allocator::glibc;
    Fields fields;
    fields.text("name", is_glibc ? "glibc" : "jemalloc")
        .number("free", allocator.free)
        .number("trimmable", allocator.trimmable);
    if (!is_glibc) return fields.done();
    Json arenas = Json::array();
    for (const Arena& arena : allocator.arenas) {
        arenas.push_back(Fields()
                             .number("threads", arena.threads)
                             .number("used", arena.used)
                             .number("cached", arena.cached)
                             .number("free", arena.free)
                             .number("returned", arena.returned)
                             .number("trimmable", arena.trimmable)
                             .number("top", arena.top)
                             .done());
    }
    return fields.set("arenas", arenas)
        .number("mmap_threshold", allocator.settings.mmap_threshold)
        .number("trim_threshold", allocator.settings.trim_threshold)
        .number("arena_max", allocator.settings.arena_max)
        .done();
}

Json json_of(const Summary& summary) {
    Fields fields;
    const Process& process = summary.process;
    const ResidentParts& parts = summary.parts;
    fields.text("program", process.program)
        .number("pid", process.pid)
        .number("number", process.number)
        .number("time", process.time_ms)
        .text("trigger", process.trigger)
        .text_if_any("label", process.label)
        .set("processes", json_of(summary.processes));
    fields.set("heap", json_of(summary.heap))
        .set("live", json_of(summary.live))
        .set("unreachable", json_of(summary.unreachable))
        .set("possibly_leaked", json_of(summary.doubted))
        .number("typed", summary.typed)
        .text("untyped_because", summary.untyped_fault)
        .text_if_any("unsure_class", summary.unsure_class)
        .number("slack", summary.slack)
        .number("resident", summary.resident);
    fields.set("resident_parts", Fields()
                                     .number("live", parts.live)
                                     .number("leaked", parts.leaked)
                                     .number("allocator", parts.allocator)
                                     .number("static", parts.static_data)
                                     .number("stacks", parts.stacks)
                                     .number("mappings", parts.mappings)
                                     .number("shared", parts.shared)
                                     .number("files", parts.files)
                                     .number("profiler", parts.profiler)
                                     .number("unexplained", parts.unexplained)
                                     .done());
    fields.set("allocator", json_of(summary.allocator))
        .set("unjoined_threads", json_of(summary.unjoined))
        .number("swapped", summary.swapped)
        .set("memory_files", json_of(summary.memory_files));
    fields.set("kinds", json_of(summary.categories)).set("misuse", summary.misuse);
    fields.set("shared_values", Fields()
                                    .amount("size", summary.shared_values.shared)
                                    .number("if_written", summary.shared_values.if_written)
                                    .done());
    fields.set("holders", json_of(summary.holders.rows)).set("suspects", json_of(summary.suspects));
    if (const auto& point = summary.accumulation) {
        fields.set("accumulation", Fields()
                                       .text("name", point->name)
                                       .address(point->address)
                                       .amount("retained", point->retained)
                                       .done());
    }
    return fields.done();
}

}  // namespace mi
