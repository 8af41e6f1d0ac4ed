#include "support/text.h"
#include <fmt/core.h>
#include <numeric>
#include "questions/common/phrases.h"
#include "questions/summary/fragmentation.h"
#include "questions/summary/summary.h"

namespace mi {
namespace {

using Kind = Column::Kind;

// Gives the size too, if part of it is not in memory.
std::string heap_note(Amount amount, uint64_t resident) {
    if (human_bytes(amount.size) == human_bytes(resident)) return counted(amount.count, "object");
    return fmt::format("{} ({} in all)", counted(amount.count, "object"), human_bytes(amount.size));
}

void write_resident(const Summary& summary, const Caveats& caveats, Screen& screen) {
    const ResidentParts& parts = summary.parts;
    std::vector<Row> rows{{{summary.process.is_from_core() ? "Written memory" : "Resident memory",
                            human_bytes(summary.resident)},
                           Tone::strong}};
    const auto add = [&](const std::string& name, uint64_t bytes, const std::string& note = "",
                         Tone tone = Tone::plain) {
        rows.push_back({{"  " + name, human_bytes(bytes), percent(bytes, summary.resident), note}, tone});
    };
    const auto add_if_any = [&](const std::string& name, uint64_t bytes, const std::string& note = "") {
        if (bytes > 0) add(name, bytes, note);
    };
    if (caveats.heap_visible) {
        add("live heap", parts.live, heap_note(summary.live, parts.live));
        if (summary.doubted.count > 0)
            rows.push_back({{"    possibly leaked", human_bytes(summary.doubted.size), "",
                             counted(summary.doubted.count, "object")}});
        const bool is_all_resident = human_bytes(summary.live.size) == human_bytes(parts.live);
        for (const Category& category : summary.categories) {
            rows.push_back(
                {{std::string("    ") + category_names[category.index], human_bytes(category.amount.size), "",
                  fmt::format("{}{}, {} used", is_all_resident ? "" : "in all; ",
                              counted(category.amount.count, "object"), human_bytes(category.used))}});
        }
        // One row of that name is enough.
        if (caveats.leaks_certain || summary.doubted.count == 0 || summary.unreachable.count > 0)
            add(caveats.leaks_certain ? "leaked" : "possibly leaked", parts.leaked,
                heap_note(summary.unreachable, parts.leaked),
                summary.unreachable.count > 0 ? Tone::alert : Tone::plain);
        if (summary.allocator.name == format::Allocator::glibc) {
            const Arena sum = sum_of(summary.allocator.arenas);
            const uint64_t free = std::min(sum.free, parts.allocator),
                           cached = std::min(sum.cached, parts.allocator - free);
            add("free in glibc", free,
                sum.returned == 0 ? "" : "and " + human_bytes(sum.returned) + " that is not resident");
            add_if_any("cached by glibc", cached, "in threads' caches and fast bins");
            add_if_any("glibc's headers", parts.allocator - free - cached);
        } else {
            add("slack and free pages", parts.allocator,
                summary.allocator.stands_in_for_glibc ? "of jemalloc; --attach shows glibc's"
                                                      : "of jemalloc, used while profiling");
        }
    } else {
        add_if_any("jemalloc", parts.live + parts.leaked + parts.allocator,
                   "the little that the profiler served");
    }
    add_if_any("static data", parts.static_data);
    add_if_any("stacks", parts.stacks,
               summary.unjoined.count == 0
                   ? ""
                   : fmt::format("{} of it for {} to be joined", human_bytes(summary.unjoined.size),
                                 counted(summary.unjoined.count, "ended thread")));
    // The kinds take up lines, so then the smallest parts share one.
    uint64_t small_parts = 0;
    const auto add_unless_small = [&](const std::string& name, uint64_t bytes, const std::string& note = "") {
        if (summary.categories.empty() || bytes >= summary.resident / 100)
            return add_if_any(name, bytes, note);
        small_parts += bytes;
    };
    add_unless_small("mappings", parts.mappings, "memory that the program mapped itself");
    add_unless_small("shared memory", parts.shared);
    add_unless_small("code and files", parts.files);
    add_unless_small("the profiler", parts.profiler);
    add_unless_small("unexplained", parts.unexplained);
    add_if_any("smaller parts", small_parts);
    if (summary.swapped > 0) rows.push_back({{"Swapped out", human_bytes(summary.swapped)}, Tone::strong});
    if (const Amount files = summary.memory_files; files.size > summary.resident / 100)
        rows.push_back({{"Files in memory", human_bytes(files.size), "",
                         counted(files.count, "open file") + " of memfd or tmpfs"},
                        Tone::strong});
    screen.table({{"", Kind::text}, {}, {}, {"", Kind::name}}, rows);
}

// Only where the free memory matters, and lies in several.
void write_arenas(const Summary& summary, Screen& screen) {
    constexpr size_t most_rows = 3;
    const std::vector<Arena>& arenas = summary.allocator.arenas;
    if (arenas.size() < 2 || summary.allocator.free < std::max<uint64_t>(summary.resident / 10, 4 << 20))
        return;
    std::vector<size_t> order(arenas.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return kept_by(arenas[index]); });
    std::vector<Row> rows;
    const auto add = [&rows](const Arena& arena, const std::string& name, Tone tone) {
        rows.push_back({{human_bytes(arena.used), human_bytes(arena.cached), human_bytes(arena.free),
                         human_bytes(arena.returned), human_bytes(arena.trimmable), name},
                        tone});
    };
    std::vector<Arena> rest;
    for (const size_t index : order) {
        const Arena& arena = arenas[index];
        if (rows.size() + 1 >= most_rows && arenas.size() > most_rows) {
            rest.push_back(arena);
        } else {
            add(arena,
                fmt::format("{}, used by {}", arena.is_main ? "main" : fmt::format("number {}", index),
                            counted(arena.threads, "thread")),
                Tone::plain);
        }
    }
    if (!rest.empty()) add(sum_of(rest), "... " + counted(rest.size(), "more arena"), Tone::faint);
    screen.gap();
    screen.table({{"Used"}, {"Cached"}, {"Free"}, {"Returned"}, {"Trimmable"}, {"Arena", Kind::name}}, rows);
}

// Long suspects leave room for fewer holders, which take two lines each.
TopHolders fitted(TopHolders top, const Screen& screen) {
    constexpr ptrdiff_t screen_height = 30, lines_after = 6;
    const ptrdiff_t room = screen_height - lines_after - (has_cut_name(top) ? 1 : 0) - screen.height();
    top.rows.resize(std::min<size_t>(top.rows.size(), std::max<ptrdiff_t>(room / 2, 1)));
    return top;
}

void write_typed_share(const Summary& summary, Screen& screen) {
    if (summary.heap.size == 0) return;
    const bool is_most = summary.typed >= summary.heap.size / 10 * 9;
    const std::string advice =
        is_most                          ? ""
        : !summary.untyped_fault.empty() ? " " + summary.untyped_fault
        : summary.untyped_in_pools > (summary.heap.size - summary.typed) / 2
            ? " Most of the rest is in pools, between the pieces."
        : summary.untyped_in_runtime > (summary.heap.size - summary.typed) / 2
            ? " Most of the rest is the C and C++ libraries' own."
        : !summary.untyped_field.empty() ? " Much of the rest is behind " + summary.untyped_field +
                                               ", whose type does not settle what it points at."
        : summary.untyped_module.empty()
            ? " No field's type tells what the rest is."
            : " For more, build " + summary.untyped_module + " with -g or install its debug package.";
    const std::string doubt =
        summary.unsure_class.empty()
            ? ""
            : " The size of " + summary.unsure_class +
                  " is unknown, so its objects may really be larger ones that start with such a member.";
    screen.prose(percent(summary.typed, summary.heap.size) + " of the bytes are typed." + advice + doubt,
                 Tone::faint);
}

void write_processes(const std::vector<JoinedProcess>& processes, Screen& screen) {
    for (const JoinedProcess& each : processes) {
        const Process& process = each.process;
        const std::string label = process.is_from_core()  ? "from a core"
                                  : process.is_attached() ? "attached"
                                                          : process.label;
        screen.line(fmt::format("{}{}{}, pid {}, snapshot {}{}, {}",
                                processes.size() > 1 ? fmt::format("@{} ", &each - processes.data() + 1) : "",
                                process.name.empty() ? "" : process.name + ": ", process.program, process.pid,
                                process.number, label.empty() ? "" : " (" + label + ")",
                                local_time(static_cast<int64_t>(process.time_ms / 1000))));
    }
}

void write_hook_notes(const Summary& summary, Screen& screen) {
    if (const SharedValues& values = summary.shared_values; values.shared.count > 0) {
        screen.prose(
            fmt::format("Copy-on-write shares {}. If every shared value were written, {} more would appear.",
                        objects_and_bytes(values.shared), human_bytes(values.if_written)));
    }
    // By format::Misuse.
    constexpr std::pair<const char*, const char*> phrases[] = {
        {"call", "about an unknown object"},
        {"object", "overlapping another"},
        {"object", "not within the program's memory"},
        {"edge", "to a released or unknown object"},
        {"call", "with a bad argument or at a wrong time"},
        {"call", "dropped for lack of room"}};
    std::vector<std::string> misuses;
    for (size_t kind = 0; kind < std::size(phrases); kind++) {
        if (const auto found = summary.misuse.find(std::string(format::misuse_names[kind]));
            found != summary.misuse.end())
            misuses.push_back(counted(found->second, phrases[kind].first) + " " + phrases[kind].second);
    }
    if (!misuses.empty()) screen.prose("The hooks were misused: " + joined(misuses, ", ") + ".", Tone::alert);
}

}  // namespace

void write_text(const Summary& summary, const Context& context, Screen& screen) {
    write_processes(summary.processes, screen);
    screen.gap();
    for (const std::string& sentence : summary.suspects) screen.prose(sentence);
    write_hook_notes(summary, screen);
    screen.gap();
    write_resident(summary, context.caveats, screen);
    if (!context.caveats.heap_visible) return;
    write_arenas(summary, screen);

    screen.gap();
    const TopHolders holders = context.one_screen ? fitted(summary.holders, screen) : summary.holders;
    write_holders(holders, context, screen);
    write_typed_share(summary, screen);
    if (summary.holders.most_mapped > summary.live.size) {
        suggest("tree", {}, context, screen);
    } else if (const auto& point = summary.accumulation) {
        suggest("why", {hex_address(point->address)}, context, screen);
    } else if (!summary.holders.rows.empty()) {
        suggest_tree_of(summary.holders.rows[0], context, screen);
    }
    if (has_cut_name(holders)) suggest("top", {"--roots"}, context, screen);
    if (summary.unreachable.count + summary.doubted.count > 0) suggest("leaks", {}, context, screen);
}

}  // namespace mi
