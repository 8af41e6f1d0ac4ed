#include "questions/common/caveats.h"

#include <fmt/core.h>

#include <bit>

#include "format/schema.h"
#include "questions/leaks/hidden_leaks.h"
#include "questions/tiers/missing_sides.h"
#include "runtimes/runtime.h"
#include "support/text.h"

namespace mi {
namespace {

// The loader and libc allocate a little through the profiler even when the program has its own malloc.
bool has_next_to_no_heap(const Heap& heap) {
    const Amount seen = heap.amount(Bits(heap.node_count(), true));
    return seen.count < 100 || seen.size < heap.snapshot().resident.mappings / 100;
}

std::string_view unknown_of_glibc(std::string_view part) {
    if (part == format::glibc_thread_results)
        return "marks a thread as joined or detached. What an ended thread was given or returned counts as "
               "held, even if it is leaked.";
    if (part == format::glibc_thread_locals)
        return "keeps thread-local variables. They may hold objects that seem leaked.";
    return "lays out its threads. Their data may count as mappings, and may hold objects that seem leaked.";
}

void add_missing_sides(const Heap& heap, Caveats& caveats) {
    constexpr size_t most_told = 2;
    const std::vector<MissingSide> sides = find_missing_sides(heap);
    if (sides.empty()) return;
    std::vector<std::string> sentences;
    for (size_t i = 0; i < std::min(sides.size(), most_told); i++) sentences.push_back(sides[i].sentence());
    if (sides.size() > most_told) sentences.emplace_back("`mi tiers --json` lists more.");
    if (!std::ranges::all_of(sides, &MissingSide::has_snapshot))
        sentences.emplace_back("To join snapshots, write FILE,FILE.");
    caveats.notes.push_back(joined(sentences, " "));
}

void add_missing_agents(const Heap& heap, Caveats& caveats) {
    const Snapshot& snapshot = heap.snapshot();
    if (heap.has_declarations() || snapshot.process.trigger == "exit" ||
        std::ranges::count(snapshot.gaps, Gap::Kind::unanswered, &Gap::kind) != 0)
        return;
    for (const HostedRuntime* runtime : hosted_runtimes()) {
        const auto is_its = [runtime](const Module& module) {
            return hosted_runtime_in(module.path) == runtime;
        };
        if (std::ranges::any_of(snapshot.modules, is_its)) caveats.notes.emplace_back(runtime->without_agent);
    }
}

void add_contested(const Heap& heap, Caveats& caveats) {
    const std::vector<Node>& containers = heap.typing().contested;
    if (containers.empty()) return;
    const std::string& type = heap.typing().view(containers[0]).name;
    const std::string subject =
        containers.size() == 1
            ? fmt::format("A container of type {} may free more than it is", type)
            : fmt::format("{} containers, such as one of type {}, may free more than they are",
                          with_commas(containers.size()), type);
    caveats.notes.push_back(
        subject +
        " said to retain. An unused slot keeps its old pointer, so some elements seem to be in two "
        "containers, and count as held jointly.");
}

// Shared memory is not frozen with the rest, so the program may have moved a pointer in it during the scan.
void add_changing_memory(const Heap& heap, Caveats& caveats) {
    bool has_pointers = false;
    for (Node node = heap.block_count(); !heap.island_heads().empty() && node < heap.first_root(); node++) {
        if (!heap.snapshot().mapping(node).shared) continue;
        heap.all_references().for_edges_from(
            node, [&](Edge, Node target) { has_pointers = has_pointers || heap.is_block(target); });
    }
    if (!has_pointers || heap.snapshot().process.is_from_core() || heap.snapshot().process.trigger == "exit")
        return;
    caveats.leaks_certain = false;
    caveats.notes.emplace_back(
        "The program keeps pointers in shared memory, which may have changed during the scan. It may hold "
        "objects that seem leaked.");
}

// GLib takes its slabs from memalign, aligned to their size. A preloaded program has none, since the library
// turns them off.
void add_glibs_slabs(const Snapshot& snapshot, Caveats& caveats) {
    constexpr uint64_t smallest = 512, largest = 8192, many = 64;
    const auto is_glib = [](const Module& module) {
        return base_name(module.path).starts_with("libglib-2.0.so");
    };
    if (!snapshot.is_from_outside() || std::ranges::none_of(snapshot.modules, is_glib)) return;
    uint64_t slabs = 0, like_slabs = 0;
    for (Node block = 0; block < snapshot.heap_block_count; block++) {
        const uint64_t chunk = snapshot.allocated_size(block);
        if (chunk < smallest || chunk > largest || !std::has_single_bit(chunk)) continue;
        like_slabs++;
        slabs += snapshot.objects.address[block] % chunk == 0 ? 1 : 0;
    }
    if (slabs < many || slabs < like_slabs / 4) return;
    caveats.notes.emplace_back(
        "GLib cuts small objects from shared slabs, so their holders are mixed up. Start the program with "
        "G_SLICE=always-malloc, or with `mi run`.");
}

void add_old_words(const Heap& heap, Caveats& caveats) {
    constexpr uint64_t many = 16, small_share = 100;
    const uint64_t count = heap.classified().shared_with_words;
    if (count < many || count * small_share < heap.block_count()) return;
    caveats.notes.emplace_back(
        "Many objects are held jointly by a typed pointer and an untyped word, which may be old. `mi size` "
        "tells how much more a holder may free than it is said to retain.");
}

}  // namespace

std::vector<std::string> Caveats::all_notes() const {
    std::vector<std::string> all = notes;
    if (!privacy.empty()) all.push_back(privacy);
    return all;
}

Caveats find_caveats(const Heap& heap) {
    Caveats caveats;
    for (const Gap& gap : heap.snapshot().gaps) {
        const std::string_view name = base_name(gap.name);
        std::string note;
        switch (gap.kind) {
            case Gap::Kind::sanitizer:
                caveats.heap_visible = false;
                note = fmt::format(
                    "The heap cannot be seen: the sanitizer {} serves it. Profile a build without it.", name);
                break;
            case Gap::Kind::other_heap:
                caveats.heap_whole = caveats.leaks_certain = false;
                caveats.heap_visible = caveats.heap_visible && !has_next_to_no_heap(heap);
                note = fmt::format(
                    "{} cannot be seen: {} serves it, because the program can call that allocator's own "
                    "functions. Its memory counts as mappings, and leaks in it are not found. Profile a "
                    "build that uses only malloc and new.",
                    caveats.heap_visible ? "Part of the heap" : "The heap", name);
                break;
            case Gap::Kind::own_allocator:
                caveats.heap_whole = false;
                caveats.heap_visible = caveats.heap_visible && !has_next_to_no_heap(heap);
                note = fmt::format(
                    "{} cannot be seen: {} has its own malloc. The memory that it serves counts as "
                    "mappings or static data. Profile a build that uses the system's malloc.",
                    caveats.heap_visible ? "Part of the heap" : "The heap", name);
                break;
            case Gap::Kind::unreadable:
                caveats.leaks_certain = false;
                note = fmt::format("{} of memory could not be read. It may hold objects that seem leaked.",
                                   human_bytes(gap.amount));
                break;
            case Gap::Kind::running_threads:
                caveats.leaks_certain = false;
                note = fmt::format("{} did not stop in time, and may hold objects that seem leaked.",
                                   counted(gap.amount, "thread"));
                break;
            case Gap::Kind::overrun:
                note = fmt::format(
                    "The program wrote past the end of {}. Until it is freed, such a block has no stack, "
                    "and counts with the size of its slot.",
                    counted(gap.amount, "block"));
                break;
            case Gap::Kind::unanswered:
                caveats.leaks_certain = false;
                note = fmt::format(
                    "{} did not answer in time, or gave up, so the snapshot was taken without its "
                    "preparation. Garbage may count as live or leaked, and objects that it describes are "
                    "missing.",
                    gap.amount == 1 ? "The runtime" : counted(gap.amount, "runtime"));
                break;
            case Gap::Kind::glibc:
                // Treating all thread results as held can hide a leak, but cannot cause a false one.
                caveats.leaks_certain = caveats.leaks_certain && gap.name == format::glibc_thread_results;
                note = fmt::format("The profiler does not know how the program's glibc {}",
                                   unknown_of_glibc(gap.name));
                break;
            case Gap::Kind::kernel:
                caveats.leaks_certain = false;
                // This gap can only cause false leaks, so the note is left out if there are no leaks.
                if (heap.island_heads().empty()) continue;
                note = fmt::format(
                    "The program uses {}, whose pointers only the kernel has. They may hold objects that "
                    "seem leaked.",
                    name);
                break;
            case Gap::Kind::sleeping_threads:
                caveats.leaks_certain = false;
                if (heap.island_heads().empty()) continue;
                note = fmt::format(
                    "{} could not be stopped without disturbing a system call. Registers that were not read "
                    "may hold objects that seem leaked.",
                    counted(gap.amount, "thread"));
                break;
            case Gap::Kind::inside_malloc:
                caveats.leaks_certain = false;
                if (heap.island_heads().empty()) continue;
                note = fmt::format(
                    "{} stopped inside malloc or free, so a block that is changing hands may seem leaked.",
                    counted(gap.amount, "thread"));
                break;
            case Gap::Kind::unwalked:
                caveats.heap_whole = caveats.leaks_certain = false;
                note = fmt::format(
                    "{} of glibc's heap could not be walked: it is missing, a header in it is overwritten, "
                    "or a thread was changing it. What can be read of it counts as mappings.",
                    human_bytes(gap.amount));
                if (heap.snapshot().process.is_from_core())
                    note += " A core lacks what /proc/PID/coredump_filter leaves out.";
                break;
            case Gap::Kind::broken_lists:
                caveats.leaks_certain = false;
                note = fmt::format(
                    "glibc's lists of arenas or of cached chunks are broken in {}, as after a double free or "
                    "a write to a freed block{}. Freed blocks may seem live or leaked.",
                    counted(gap.amount, "place"),
                    std::ranges::count(heap.snapshot().gaps, Gap::Kind::unwalked, &Gap::kind) != 0
                        ? ", or they lead into what could not be walked"
                        : "");
                break;
            case Gap::Kind::missing_module:
                caveats.leaks_certain = caveats.leaks_certain && !name.empty();
                note = name.empty()
                           ? "The loader's list of modules is damaged, so some variables are missing."
                           : fmt::format(
                                 "The file of {} was missing or had changed when the core was "
                                 "imported, so its classes have no names; see --sysroot.",
                                 name);
                break;
            case Gap::Kind::misuse:
                continue;
        }
        caveats.notes.push_back(note);
    }
    add_missing_sides(heap, caveats);
    add_contested(heap, caveats);
    add_old_words(heap, caveats);
    add_glibs_slabs(heap.snapshot(), caveats);
    add_changing_memory(heap, caveats);
    std::ranges::copy(heap.classified().unused_descriptions, std::back_inserter(caveats.notes));
    const Snapshot& snapshot = heap.snapshot();
    add_missing_agents(heap, caveats);
    if (snapshot.has_contents()) {
        caveats.privacy =
            heap.shows_values()
                ? "This snapshot holds the program's data, and is as secret as a core file."
                : "The snapshot holds the program's data; without --contents, none of it is in this output.";
    }
    caveats.leaks_certain = caveats.leaks_certain && caveats.heap_visible;
    caveats.has_stacks = !snapshot.is_from_outside();
    caveats.leaks_complete = !snapshot.is_from_outside() && !has_opaque_runtime(heap) &&
                             heap.classified().doubted.count(heap.block_count()) == 0 &&
                             lost_mappings(heap).count() == 0;
    return caveats;
}

}  // namespace mi
