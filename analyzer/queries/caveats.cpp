#include "queries/caveats.h"

#include <fmt/core.h>

#include "support/text.h"

namespace mi {
namespace {

// The loader and libc allocate a little through the profiler even when the program has its own malloc.
bool has_next_to_no_heap(const Heap& heap) {
    const Amount seen = heap.amount(Bits(heap.node_count(), true));
    return seen.count < 100 || seen.size < heap.snapshot().resident.mappings / 100;
}

}  // namespace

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
            case Gap::Kind::own_allocator:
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
                    "The program wrote past the end of {}. Such a block has no stack, and counts "
                    "with the size of its slot.",
                    counted(gap.amount, "block"));
                break;
        }
        caveats.notes.push_back(note);
    }
    caveats.leaks_certain = caveats.leaks_certain && caveats.heap_visible;
    return caveats;
}

}  // namespace mi
