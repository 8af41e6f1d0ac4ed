#include "questions/summary/fragmentation.h"

#include <fmt/core.h>

#include "format/schema.h"
#include "questions/summary/causes.h"
#include "questions/summary/suspects.h"
#include "support/text.h"

namespace mi {
namespace {

// glibc starts with both thresholds at this. It raises them whenever a larger mapped block is freed, unless
// one of them is set.
constexpr uint64_t usual_threshold = 128 << 10;
constexpr uint64_t header_size = 16, largest_heap = 64 << 20;

// What lies between the blocks in the arenas.
struct Holes {
    std::map<KindId, Amount> pins;  // the blocks beside holes, with the free bytes in their pages
    uint64_t all = 0;
    uint64_t of_large_blocks = 0;  // those that a block near the mmap threshold could have left
};

Holes find_holes(const Snapshot& snapshot, Names& names) {
    const Objects& objects = snapshot.objects;
    const uint64_t threshold = snapshot.malloc_settings.mmap_threshold;
    Holes holes;
    Node before = none, last_counted = none;
    const auto add_pin = [&](Node block, uint64_t bytes) {
        holes.pins[names.kind_of(block)] += {std::exchange(last_counted, block) != block ? 1U : 0U, bytes};
    };
    for (Node block = 0; block < snapshot.heap_block_count; block++) {
        if (format::has_own_mapping(objects.size[block])) continue;
        const Node previous = std::exchange(before, block);
        if (previous == none) continue;
        const uint64_t begin = objects.address[previous] + objects.size[previous] + header_size / 2,
                       end = objects.address[block];
        const bool starts_another_heap = end % largest_heap < page_size && begin < end - end % largest_heap;
        if (end <= begin || end - begin >= largest_heap || starts_another_heap) continue;
        const uint64_t size = end - begin, in_first_page = page_size - begin % page_size;
        const uint64_t at_edges = std::min(size, in_first_page + end % page_size);
        const uint64_t share = at_edges == size ? size / 2 : in_first_page;
        add_pin(previous, share);
        add_pin(block, at_edges - share);
        holes.all += size;
        if (size >= std::max(threshold / 2, usual_threshold)) holes.of_large_blocks += size;
    }
    return holes;
}

// Empty if no setting would help much.
std::string advice_on(const Snapshot& snapshot, const Holes& holes, uint64_t kept) {
    const MallocSettings& settings = snapshot.malloc_settings;
    std::vector<Arena> arenas = snapshot.arenas;
    // A thread's cache is small, so this much is in fast bins.
    if (sum_of(arenas).cached >= kept / 2 && holes.all <= kept / 2)
        return "Most of it is in fast bins, where small chunks are not merged. With "
               "GLIBC_TUNABLES=glibc.malloc.mxfast=0, glibc would merge and return them as they are freed.";
    const uint64_t at_tops = sum_of(arenas).top;
    if (at_tops >= kept / 3 && settings.trim_threshold > usual_threshold) {
        return fmt::format(
            "{} of it lies at the {}, below glibc's trim threshold of {}; MALLOC_TRIM_THRESHOLD_={} would "
            "return that as it is freed.",
            human_bytes(at_tops), arenas.size() > 1 ? "ends of the arenas" : "end of the heap",
            human_bytes(settings.trim_threshold), usual_threshold);
    }
    if (settings.mmap_threshold > usual_threshold && holes.of_large_blocks >= std::max(holes.all, kept) / 2) {
        return fmt::format(
            "glibc's mmap threshold has risen to {}. If the holes are from large blocks, "
            "MALLOC_MMAP_THRESHOLD_={} would return each when it is freed.",
            human_bytes(settings.mmap_threshold), usual_threshold);
    }
    constexpr size_t advised = 2;
    std::ranges::sort(arenas, std::greater(), kept_by);
    const uint64_t in_others =
        arenas.size() > advised ? kept_by(sum_of(std::span(arenas).subspan(advised))) : 0;
    if (in_others < kept / 4) return "";
    return fmt::format(
        "The free memory is spread over {}, and a thread reuses only its own. If the threads need it at "
        "different times, MALLOC_ARENA_MAX={} would let them share it, but they would wait longer for "
        "malloc's locks.",
        counted(arenas.size(), "arena"), advised);
}

}  // namespace

Arena sum_of(std::span<const Arena> arenas) {
    Arena sum;
    for (const Arena& each : arenas) {
        for (const auto part : {&Arena::threads, &Arena::used, &Arena::cached, &Arena::free, &Arena::returned,
                                &Arena::trimmable, &Arena::top})
            sum.*part += each.*part;
    }
    return sum;
}

std::vector<std::string> explain_fragmentation(const Heap& heap, Names& names) {
    const Snapshot& snapshot = heap.snapshot();
    const Arena sum = sum_of(snapshot.arenas);
    const uint64_t kept = kept_by(sum);
    std::vector<std::string> sentences{fmt::format(
        "glibc keeps {} of free memory, {} of the process; malloc_trim(0) would return {}.",
        human_bytes(kept), share(kept, snapshot.resident.total),
        sum.trimmable == 0 ? "none of it"
                           : (sum.trimmable < kept / 2 ? "only " : "") + human_bytes(sum.trimmable))};

    uint64_t unpinned = sum.trimmable;
    for (const Arena& arena : snapshot.arenas) unpinned += arena.is_main ? 0 : arena.top;
    const uint64_t pinned = kept - std::min(kept, unpinned);
    const Holes holes = find_holes(snapshot, names);
    if (pinned >= kept / 100 && !holes.pins.empty()) {
        const auto& [kind, amount] =
            *std::ranges::max_element(holes.pins, {}, [](const auto& each) { return each.second.size; });
        sentences.push_back(fmt::format("{} shares its pages with live blocks, above all {}.",
                                        human_bytes(pinned),
                                        counted_kind(amount.count, names.kind_name(kind), false)));
    }
    if (const std::string advice = advice_on(snapshot, holes, kept); !advice.empty())
        sentences.push_back(advice);
    return sentences;
}

}  // namespace mi
