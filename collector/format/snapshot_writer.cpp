#include "format/snapshot_writer.h"

#include "format/schema.h"

namespace mi::format {
namespace {

constexpr std::string_view objects_block = "objects";
constexpr std::string_view root_kinds[] = {"global",    "tls",           "specific", "stack",
                                           "registers", "loader",        "overhead", "epoll",
                                           "timers",    "signal-stacks", "unjoined"};
constexpr std::string_view gap_kinds[] = {
    "own-allocator",    "sanitizer",     "unreadable", "running-threads", "overrun",
    "unanswered",       "misuse",        "glibc",      "other-heap",      "kernel",
    "sleeping-threads", "inside-malloc", "unwalked",   "broken-lists",    "missing-module"};

}  // namespace

void SnapshotWriter::header(const ProcessRecord& process, uint64_t objects, const MemoryRecord& memory) {
    xml_.raw("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n").start("snapshot");
    xml_.decimal("version", version);
    xml_.end_start_tag();

    xml_.start("process");
    xml_.text("program", process.program);
    xml_.decimal("pid", process.pid);
    xml_.hexadecimal("run", process.run);
    xml_.decimal("number", process.number);
    xml_.decimal("epoch", process.epoch);
    xml_.decimal("time", process.time_ms);
    xml_.text("trigger", process.trigger);
    if (!process.label.empty()) xml_.text("label", process.label);
    if (!process.name.empty()) xml_.text("name", process.name);
    if (process.has_contents) xml_.decimal("contents", 1);
    xml_.decimal("objects", objects);
    xml_.end();

    xml_.start("memory");
    xml_.decimal("resident", memory.resident);
    xml_.decimal("allocator", memory.allocator);
    xml_.decimal("static", memory.static_data);
    xml_.decimal("stacks", memory.stacks);
    xml_.decimal("mappings", memory.mappings);
    xml_.decimal("profiler", memory.profiler);
    xml_.decimal("files", memory.files);
    xml_.decimal("shared", memory.shared);
    xml_.decimal_unless_zero("declared", memory.declared);
    xml_.decimal_unless_zero("swapped", memory.swapped);
    xml_.decimal_unless_zero("slab", memory.slab);
    if (memory.served_by == Allocator::glibc) xml_.text("malloc", "glibc");
    if (memory.settings) {
        xml_.decimal("mmap-threshold", memory.settings->mmap_threshold);
        xml_.decimal("trim-threshold", memory.settings->trim_threshold);
        xml_.decimal_unless_zero("arena-max", memory.settings->arena_max);
    }
    xml_.end();
}

inline void SnapshotWriter::close_source() {
    if (source_ == Source::listing) xml_.raw("\"");
    if (source_ != Source::closed) xml_.end();
    source_ = Source::closed;
}

[[gnu::always_inline]] inline void SnapshotWriter::start(std::string_view block, std::string_view element) {
    close_source();
    if (xml_.is_full() || !xml_.is_in_block(block)) {
        xml_.start_block(block);
        birth_ = 0;
        if (block == objects_block) xml_.decimal("first", objects_);
        xml_.end_start_tag();
    }
    xml_.start(element);
}

void SnapshotWriter::write_place(Place place) {
    xml_.decimal("m", place.module);
    xml_.hexadecimal("o", place.offset);
}

void SnapshotWriter::module(const ModuleRecord& module) {
    start("modules", "module");
    xml_.decimal("id", modules_++);
    xml_.text("path", module.path);
    xml_.hexadecimal("base", module.base);
    if (!module.build_id.empty()) xml_.bytes_in_hexadecimal("build-id", module.build_id);
    if (module.checksum) xml_.hexadecimal("checksum", *module.checksum);
    xml_.decimal_unless_zero("main", module.main);
    xml_.decimal_unless_zero("unloaded", module.unloaded);
    xml_.end();
}

uint32_t SnapshotWriter::stack_frame(uint32_t caller, FrameKind kind, Place place) {
    start("stacks", "s");
    xml_.decimal("id", ++stack_frames_);
    xml_.decimal_unless_zero("p", caller);
    if (kind == FrameKind::code) {
        write_place(place);
    } else {
        xml_.text("k", kind == FrameKind::generated ? "generated" : "truncated");
    }
    xml_.end();
    return stack_frames_;
}

void SnapshotWriter::interned_string(uint32_t id, std::string_view text) {
    start("given", "name");
    xml_.decimal("id", id);
    xml_.text("text", text);
    xml_.end();
}

void SnapshotWriter::block(const BlockRecord& block) {
    block.is_heap_block ? start(objects_block, "o") : start(objects_block, "d");
    xml_.hexadecimal("a", block.address);
    xml_.decimal("n", block.size);
    xml_.decimal_unless_zero("s", block.stack);
    if (block.is_heap_block && block.birth != birth_) xml_.decimal("e", birth_ = block.birth);
    xml_.decimal_unless_zero("c", block.class_id);
    xml_.decimal_unless_zero("d", block.equal_group);
    xml_.decimal_unless_zero("u", block.string_bytes);
    if (block.allocated != 0 && block.allocated != usual_allocated_size(block.size))
        xml_.decimal("allocated", block.allocated);
    xml_.decimal_unless_zero("absent", block.absent);
    xml_.decimal_unless_zero("p", block.piece_bytes);
    if (block.number_count != 0) [[unlikely]] {
        xml_.start_attribute("v");
        for (const auto& number : std::span(block.numbers, block.number_count))
            xml_.number(&number == block.numbers ? "" : " ", number.offset).number("=", number.value);
        xml_.raw("\"");
    }
    source_ = Source::open;
    objects_++;
}

void SnapshotWriter::declaration(const DeclarationRecord& declaration) {
    xml_.decimal("t", declaration.type);
    xml_.decimal_unless_zero("k", static_cast<uint64_t>(declaration.kind));
    xml_.decimal_unless_zero("f", declaration.unused);
    xml_.decimal_unless_zero("l", declaration.tier);
    xml_.decimal_unless_zero("i", declaration.serial);
    if (declaration.host) xml_.decimal("h", *declaration.host);
    xml_.decimal_unless_zero("x", declaration.is_scanned);
    xml_.decimal_unless_zero("w", declaration.is_copy);
}

void SnapshotWriter::mapping(const MappingRecord& mapping) {
    start(objects_block, "m");
    xml_.hexadecimal("a", mapping.range.begin);
    xml_.decimal("n", mapping.range.size());
    xml_.decimal_unless_zero("s", mapping.stack);
    xml_.decimal("resident", mapping.resident);
    xml_.decimal_unless_zero("shared", mapping.shared);
    xml_.decimal_unless_zero("file", mapping.file);
    source_ = Source::open;
    objects_++;
}

void SnapshotWriter::slots(const SlotsRecord& slots) {
    start("tables", "slots");
    xml_.decimal("o", slots.block);
    xml_.decimal("at", slots.offset);
    xml_.decimal("count", slots.count);
    xml_.bytes_in_hexadecimal("used", slots.bits);
    xml_.end();
}

void SnapshotWriter::class_name(std::string_view name, std::optional<Place> vtable, bool is_counted) {
    start("classes", "class");
    xml_.decimal("id", ++classes_);
    xml_.text("name", name);
    if (vtable) write_place(*vtable);
    xml_.decimal_unless_zero("counted", is_counted);
    xml_.end();
}

void SnapshotWriter::thread(const ThreadRecord& thread) {
    start("threads", "thread");
    xml_.decimal("id", threads_++);
    xml_.decimal("tid", thread.tid);
    xml_.text("name", thread.name);
    xml_.decimal_unless_zero("main", thread.main);
    xml_.decimal_unless_zero("ended", thread.ended);
    xml_.decimal_unless_zero("waits", thread.waits);
    xml_.end();
}

void SnapshotWriter::thread_frame(Place place, uint64_t end) {
    start("threads", "frame");
    xml_.decimal("thread", threads_ - 1);
    write_place(place);
    xml_.decimal("end", end);
    xml_.end();
}

void SnapshotWriter::unjoined_thread(uint32_t stack, uint64_t size, uint64_t resident) {
    start("threads", "unjoined");
    xml_.decimal_unless_zero("s", stack);
    xml_.decimal("n", size);
    xml_.decimal("resident", resident);
    xml_.end();
}

void SnapshotWriter::root(const RootRecord& root) {
    close_source();
    root_ = root;
}

void SnapshotWriter::write_root(const RootRecord& root) {
    xml_.text("kind", root_kinds[static_cast<int>(root.kind)]);
    if (root.module) xml_.decimal("m", *root.module);
    if (root.thread) xml_.decimal("thread", *root.thread);
}

void SnapshotWriter::start_references() {
    if (root_) {
        start("roots", "root");
        write_root(*root_);
    } else if (source_ != Source::open) {
        start(objects_block, "more");
    }
    xml_.start_attribute("r");
    source_ = Source::listing;
}

void SnapshotWriter::area(const RootRecord& root, system::Range range) {
    start("contents", "area");
    write_root(root);
    xml_.hexadecimal("a", range.begin);
    xml_.decimal("n", range.size());
    xml_.end();
}

void SnapshotWriter::bytes(uintptr_t address, std::string_view bytes) {
    start("contents", "b");
    xml_.hexadecimal("a", address);
    xml_.bytes_in_base64("d", bytes);
    xml_.end();
}

void SnapshotWriter::missing_bytes(system::Range range) {
    start("contents", "missing");
    xml_.hexadecimal("a", range.begin);
    xml_.decimal("n", range.size());
    xml_.end();
}

void SnapshotWriter::edge(EdgeSource source, const EdgeRecord& edge) {
    if (source_ == Source::listing && source == edge_source_ && !xml_.is_full()) {
        xml_.raw(" ");
    } else {
        start("edges", "e");
        source.root != 0 ? xml_.decimal("root", source.root) : xml_.decimal("o", source.object);
        xml_.start_attribute("r");
        source_ = Source::listing;
        edge_source_ = source;
    }
    xml_.number({&hold_letters[static_cast<size_t>(edge.hold)], 1}, edge.field);
    if (edge.index != 0) xml_.number(".", edge.index);
    xml_.number(":", edge.target);
    if (edge.process != 0) xml_.number("@", edge.process);
    edges_++;
}

void SnapshotWriter::held_by(ObjectId object, uint32_t process) {
    start("edges", "held");
    xml_.decimal("o", object);
    xml_.decimal("by", process);
    xml_.end();
    edges_++;
}

void SnapshotWriter::layout(const LayoutRecord& layout) {
    start("layouts", "layout");
    xml_.decimal("t", layout.type);
    xml_.decimal("header", layout.header);
    xml_.decimal("reference", layout.reference);
    xml_.decimal("alignment", layout.alignment);
    xml_.decimal_unless_zero("array", layout.is_array);
    xml_.end();
}

void SnapshotWriter::field(const FieldRecord& field) {
    start("layouts", "slot");
    xml_.decimal("t", field.owner);
    xml_.decimal("name", field.name);
    xml_.decimal("type", field.type);
    xml_.decimal("at", field.offset);
    xml_.decimal("size", field.size);
    xml_.decimal("level", field.level);
    xml_.decimal_unless_zero("reference", field.is_reference);
    xml_.end();
}

void SnapshotWriter::call(const CallRecord& call) {
    start("calls", "call");
    xml_.decimal_unless_zero("method", call.method);
    xml_.decimal_unless_zero("from", call.from);
    xml_.decimal_unless_zero("to", call.to);
    xml_.decimal_unless_zero("s", call.stack);
    xml_.decimal("count", call.count);
    xml_.end();
}

void SnapshotWriter::memory_file(std::string_view path, uint64_t bytes) {
    start("files", "file");
    xml_.text("path", path);
    xml_.decimal("n", bytes);
    xml_.end();
}

void SnapshotWriter::life(uint64_t time, uint64_t peak, uint64_t peak_time, uint64_t midway) {
    start("history", "life");
    xml_.decimal("time", time);
    xml_.decimal("peak", peak);
    xml_.decimal("peak-time", peak_time);
    xml_.decimal("midway", midway);
    xml_.end();
}

void SnapshotWriter::birth(uint64_t time) {
    start("history", "birth");
    xml_.decimal("time", time);
    xml_.end();
}

void SnapshotWriter::moment(uint64_t time, uint64_t highest, uint64_t last) {
    start("history", "moment");
    xml_.decimal("time", time);
    xml_.decimal("high", highest);
    xml_.decimal("n", last);
    xml_.end();
}

void SnapshotWriter::sampled(const SampledRecord& sampled) {
    start("history", "sampled");
    xml_.decimal_unless_zero("s", sampled.stack);
    xml_.decimal("samples", sampled.samples);
    xml_.decimal("count", sampled.all.count);
    xml_.decimal("n", sampled.all.bytes);
    xml_.decimal_unless_zero("short-count", sampled.short_lived.count);
    xml_.decimal_unless_zero("short-n", sampled.short_lived.bytes);
    xml_.decimal_unless_zero("live-count", sampled.live.count);
    xml_.decimal_unless_zero("live-n", sampled.live.bytes);
    xml_.decimal_unless_zero("peak-count", sampled.at_peak.count);
    xml_.decimal_unless_zero("peak-n", sampled.at_peak.bytes);
    xml_.decimal_unless_zero("gone-samples", sampled.gone_samples);
    xml_.decimal_unless_zero("gone-n", sampled.gone_bytes);
    xml_.end();
}

void SnapshotWriter::arena(const ArenaRecord& arena) {
    start("arenas", "arena");
    xml_.decimal("threads", arena.threads);
    xml_.decimal("used", arena.used);
    xml_.decimal("cached", arena.cached);
    xml_.decimal("free", arena.free);
    xml_.decimal("returned", arena.returned);
    xml_.decimal("trimmable", arena.trimmable);
    xml_.decimal("top", arena.top);
    xml_.end();
}

void SnapshotWriter::gap(const GapRecord& gap) {
    start("gaps", "gap");
    xml_.text("kind", gap_kinds[static_cast<int>(gap.kind)]);
    xml_.decimal_unless_zero("amount", gap.amount);
    if (!gap.name.empty()) xml_.text("name", gap.name);
    xml_.end();
}

void SnapshotWriter::flush() {
    close_source();
    xml_.flush();
}

void SnapshotWriter::finish() {
    flush();
    xml_.start("end");
    xml_.decimal("objects", objects_);
    xml_.decimal("references", references_);
    xml_.decimal_unless_zero("edges", edges_);
    xml_.end();
    xml_.raw("</snapshot>\n").flush();
}

}  // namespace mi::format
