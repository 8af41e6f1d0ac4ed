#include "outside/glibc_heap/heap_walk.h"

#include <map>

#include "outside/glibc_heap/chunk_chain.h"
#include "outside/glibc_heap/mapped_chunks.h"

namespace mi::glibc_heap {
namespace {

using Ending = ChunkChain::Ending;

class Walker {
public:
    Walker(const HeapImage& image, Range libc_data) : image_(image) {
        walk_.arenas = find_arenas(image, libc_data);
        accounted_.resize(walk_.arenas.all.size());
    }

    HeapWalk run() {
        const std::vector<Arena>& arenas = walk_.arenas.all;
        if (arenas.empty()) return walk_;
        walk_from_first_break();
        walk_other_arenas();
        search_other_memory();
        for (uint32_t index = 0; index < arenas.size(); index++) add_missing(index);
        sort_by_address();
        return std::move(walk_);
    }

private:
    // The free room at `address`: up to the end of its extent, or to the next range that has been walked.
    Range room_at(uintptr_t address) const {
        const auto next = taken_.upper_bound(address);
        if (next != taken_.end() && next->second.contains(address)) return {};
        const Range extent = image_.extent_at(address);
        return extent.within({address, next != taken_.end() ? next->second.begin : UINTPTR_MAX});
    }

    void take(Range range) {
        if (!range.empty()) taken_[range.end] = range;
    }

    void own(Range range) {
        if (!range.empty()) walk_.owned.push_back(range);
    }

    void walk_other_arenas() {
        std::vector<std::pair<ArenaHeap, uint32_t>> heaps;
        for (uint32_t index = 1; index < walk_.arenas.all.size(); index++) {
            for (const ArenaHeap& heap : heaps_of(image_, walk_.arenas.all[index]))
                heaps.emplace_back(heap, index);
        }
        std::ranges::sort(heaps, {}, [](const auto& each) { return each.first.whole.begin; });
        for (const auto& [heap, index] : heaps) {
            const Range room = room_at(heap.whole.begin).within(heap.whole),
                        chunks = heap.chunks.within(room);
            if (chunks.empty()) continue;
            walk_run(index, chunks);
            own({room.begin, chunks.begin});
            own({chunks.end, room.end});
            take(room);
            accounted_[index] += chunks.end - room.begin;
            walk_after_holes(index, {chunks.end, heap.chunks.end});
        }
    }

    // Continues the walk beyond holes in a heap. A core lacks what the program has marked with MADV_DONTDUMP,
    // and a block may contain a guard page.
    void walk_after_holes(uint32_t arena, Range rest) {
        if (rest.empty()) return;
        for (const Range extent : image_.extents()) {
            const Range room = extent.begin >= rest.begin ? room_at(extent.begin).within(rest) : Range{};
            if (room.empty()) continue;
            const uintptr_t first =
                ChunkChain(image_, room, walk_.arenas.all[arena].top, arena == 0).find_start(room.begin);
            const Range run{first, walk_run(arena, {first, room.end})};
            take(run);
            accounted_[arena] += run.size();
        }
    }

    // Up to the top chunk or to fenceposts. Returns where that ends.
    uintptr_t walk_run(uint32_t arena, Range bounds) {
        const ChunkChain chain(image_, bounds, walk_.arenas.all[arena].top, arena == 0);
        for (uintptr_t first = bounds.begin; first < bounds.end;) {
            const auto [ending, at] = chain.follow(first, walk_.blocks);
            if (ending == Ending::top) {
                const uintptr_t end = arena == 0 ? end_of_top(at, bounds) : bounds.end;
                walk_.stretches.push_back({{first, end}, arena, at});
                own({first, end});
                has_met_main_top_ = has_met_main_top_ || arena == 0;
                return end;
            }
            if (first < at) walk_.stretches.push_back({{first, at}, arena, 0});
            if (ending == Ending::fenceposts) {
                own({first, chain.end_of_fenceposts(at)});
                return chain.end_of_fenceposts(at);
            }
            // The last block ends in the first word of the chunk after it.
            if (first < at) own({first, at + word});
            first = chain.find_start(at + smallest_chunk);
            walk_.unwalked_bytes += first - at;
        }
        return bounds.end;
    }

    // A thread may have moved the break, and not yet have changed the top's size.
    uintptr_t end_of_top(uintptr_t top, Range bounds) const {
        const uintptr_t size = SizeField{image_.word(top + word)}.size();
        const bool is_plausible =
            size >= smallest_chunk && size <= bounds.end - top && (top + size) % system::page_size == 0;
        return is_plausible ? top + size : bounds.end;
    }

    uintptr_t first_break() const {
        if (walk_.arenas.parameters) return walk_.arenas.parameters->first_break;
        const Arena& main = walk_.arenas.all[0];
        const Range extent = image_.extent_at(main.top);
        if (main.top % chunk_alignment != 0 || extent.empty()) return 0;
        return main.is_contiguous ? end_of_top(main.top, extent) - main.system_bytes : 0;
    }

    // A program that calls sbrk itself leaves its own memory between two runs.
    void walk_from_first_break() {
        const Arena& main = walk_.arenas.all[0];
        Range rest = room_at(aligned_for_chunk(first_break()));
        while (!rest.empty() && !has_met_main_top_) {
            const uintptr_t end = walk_run(0, rest);
            const bool may_go_on = !has_met_main_top_ && (main.is_contiguous || rest.contains(main.top));
            const uintptr_t next = may_go_on ? ChunkChain(image_, rest, main.top, true).find_start(end) : end;
            take({rest.begin, end});
            accounted_[0] += next - rest.begin;
            if (!may_go_on) return;
            rest.begin = next;
        }
        if (!has_met_main_top_ && main.is_contiguous && rest.end != 0)
            walk_after_holes(0, {rest.end, image_.extent_at(main.top).end});
    }

    // Searches for what glibc does not list: chunks with their own mapping, and the runs that the main arena
    // mapped when sbrk failed. Each starts at a page boundary.
    void search_other_memory() {
        const Arena& main = walk_.arenas.all[0];
        const auto& parameters = walk_.arenas.parameters;
        uint64_t mapped = 0;
        const auto lacks_mapped = [&] { return !parameters || mapped < parameters->mapped_bytes; };
        const auto lacks_runs = [&] { return !main.is_contiguous && accounted_[0] < main.system_bytes; };
        for_each_unwalked_page(
            [&] { return lacks_mapped() || lacks_runs(); },
            [&](Range room) {
                if (const auto chunk = lacks_mapped() ? mapped_chunk_in(image_, room) : std::nullopt) {
                    walk_.blocks.push_back(chunk->block);
                    own(chunk->mapping);
                    take(chunk->mapping);
                    mapped += chunk->mapping.size();
                } else if (lacks_runs() && starts_run_of_main_arena(room)) {
                    const Range run{room.begin, walk_run(0, room)};
                    take(run);
                    accounted_[0] += run.size();
                }
            });
        if (parameters && lacks_mapped()) walk_.unwalked_bytes += parameters->mapped_bytes - mapped;
    }

    // Calls `visit(room)` with the room from each written page on.
    template <class IsWanted, class Visit>
    void for_each_unwalked_page(IsWanted is_wanted, Visit visit) const {
        for (const Range extent : image_.extents()) {
            for (uintptr_t at = extent.begin; at < extent.end && is_wanted();) {
                const Range room = room_at(at);
                image_.for_each_run(room, Pages::written, [&](Range run) {
                    for (uintptr_t page = system::page_up(run.begin); page < run.end && is_wanted();
                         page += system::page_size) {
                        if (const Range rest = room_at(page); rest.size() >= system::page_size) visit(rest);
                    }
                });
                at = room.empty() ? taken_.upper_bound(at)->second.end : room.end;
            }
        }
    }

    bool starts_run_of_main_arena(Range room) const {
        return image_.distant_word(room.begin) == 0 &&
               SizeField{image_.distant_word(room.begin + word)}.is_previous_in_use() &&
               ChunkChain(image_, room, walk_.arenas.all[0].top, true).is_convincing(room.begin);
    }

    // Counts what the walk missed of an arena. A page of difference is allowed, since the arena's total
    // includes rounding and the padding before its first chunk.
    void add_missing(uint32_t index) {
        const uint64_t expected = walk_.arenas.all[index].system_bytes;
        if (expected > accounted_[index] + system::page_size && expected >> system::address_bits == 0)
            walk_.unwalked_bytes += expected - accounted_[index];
    }

    // Most blocks have been found in order.
    void sort_by_address() {
        std::ranges::sort(walk_.stretches, {}, [](const Stretch& each) { return each.range.begin; });
        Range* const rest = std::ranges::is_sorted_until(walk_.blocks, {}, &Range::begin);
        std::ranges::sort(rest, walk_.blocks.end(), {}, &Range::begin);
        std::ranges::inplace_merge(walk_.blocks, rest, {}, &Range::begin);
    }

    const HeapImage& image_;
    HeapWalk walk_;
    std::map<uintptr_t, Range> taken_;  // by their ends
    std::vector<uint64_t> accounted_;   // by arena: the part of its memory that has been found
    bool has_met_main_top_ = false;
};

}  // namespace

HeapWalk walk_heap(const HeapImage& image, Range libc_data) { return Walker(image, libc_data).run(); }

}  // namespace mi::glibc_heap
