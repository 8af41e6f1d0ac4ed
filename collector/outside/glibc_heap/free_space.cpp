// malloc_trim first merges the chunks in fast bins with their free neighbours. Then it discards the whole
// pages inside each free chunk. Of the top chunks, it shortens only the main arena's. See mtrim in
// malloc/malloc.c.
#include "outside/glibc_heap/free_space.h"

#include "outside/glibc_heap/chunk.h"

namespace mi::glibc_heap {
namespace {

// A free chunk starts with its header and four links.
constexpr uintptr_t kept_of_free_chunk = header_size + 4 * word;

class Measurer {
public:
    Measurer(const HeapImage& image, format::ArenaRecord& arena) : image_(image), arena_(arena) {}

    void measure(const Stretch& stretch, std::span<const Range> blocks, const Use* uses) {
        uintptr_t done = stretch.range.begin, merged_from = done;
        for (const Range block : blocks) {
            const Range chunk{block.begin - header_size, block.end - word};
            const Use use = *uses++;
            add_free({done, chunk.begin});
            done = chunk.end;
            (use == Use::program ? arena_.used : arena_.cached) += chunk.size();
            if (use == Use::fast_bin) continue;
            arena_.trimmable += in_whole_pages({merged_from, chunk.begin});
            merged_from = chunk.end;
        }
        add_free({done, stretch.range.end});
        const uint64_t at_end = in_whole_pages({merged_from, stretch.range.end});
        if (stretch.top == 0 || stretch.arena == 0) arena_.trimmable += at_end;
        if (stretch.top != 0) arena_.top += in_whole_pages({stretch.top, stretch.range.end});
    }

private:
    uint64_t resident_in(Range range) const {
        uint64_t bytes = 0;
        if (!range.empty())
            image_.for_each_run(range, Pages::resident, [&bytes](Range run) { bytes += run.size(); });
        return bytes;
    }

    uint64_t in_whole_pages(Range chunk) const {
        return resident_in({system::page_up(chunk.begin + kept_of_free_chunk), system::page_down(chunk.end)});
    }

    void add_free(Range range) {
        const uint64_t resident = resident_in(range);
        arena_.free += resident;
        arena_.returned += range.size() - resident;
    }

    const HeapImage& image_;
    format::ArenaRecord& arena_;
};

}  // namespace

std::vector<format::ArenaRecord> measure_arenas(const HeapImage& image, const HeapWalk& walk,
                                                const Uses& uses) {
    constexpr uint64_t most_threads = 1 << 22;
    std::vector<format::ArenaRecord> arenas;
    for (const Arena& arena : walk.arenas.all) arenas.push_back({std::min(arena.threads, most_threads)});
    for (const Stretch& stretch : walk.stretches) {
        const Range* first = std::ranges::lower_bound(walk.blocks, stretch.range.begin, {}, &Range::begin);
        const Range* end = std::ranges::lower_bound(walk.blocks, stretch.range.end, {}, &Range::begin);
        Measurer(image, arenas[stretch.arena])
            .measure(stretch, {first, end}, uses.of_block.data() + (first - walk.blocks.begin()));
    }
    return arenas;
}

}  // namespace mi::glibc_heap
