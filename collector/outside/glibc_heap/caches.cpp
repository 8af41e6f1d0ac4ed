#include "outside/glibc_heap/caches.h"

#include "format/schema.h"
#include "outside/glibc_heap/chunk.h"

namespace mi::glibc_heap {
namespace {

class Caches {
public:
    Caches(const HeapImage& image, const HeapWalk& walk) : image_(image), blocks_(walk.blocks) {
        uses.of_block.resize(blocks_.size());
    }

    // Fast bins link the chunks' headers.
    void follow_fast_bins(Range bins) {
        for (uintptr_t bin = bins.begin; bin < bins.end; bin += word)
            follow_list(image_.word(bin), header_size, Use::fast_bin);
    }

    // A thread's table has a count of two bytes for each bin, and then the heads of their lists. There are 64
    // bins, and 76 from glibc 2.42 on.
    void follow_if_table(uintptr_t address) {
        constexpr uint64_t count_size = 2, fewest_bins = 64, most_bins = 128;
        const auto index = unclaimed_block(address);
        if (!index) return;
        const uint64_t size = blocks_[*index].size();
        for (uint64_t bins = fewest_bins; bins <= most_bins; bins += word / count_size) {
            const Range heads{address + bins * count_size, address + bins * (count_size + word)};
            if (heads.end - address > size) return;
            if (size - (heads.end - address) > format::most_rounding(size) || !are_heads(heads)) continue;
            uses.of_block[*index] = Use::cache_table;
            for (uintptr_t head = heads.begin; head < heads.end; head += word)
                follow_list(image_.distant_word(head), 0, Use::thread_cache);
            return;
        }
    }

    Uses uses;

private:
    std::optional<size_t> unclaimed_block(uintptr_t address) const {
        const Range* found = std::ranges::lower_bound(blocks_, address, {}, &Range::begin);
        const size_t index = found - blocks_.begin();
        if (found == blocks_.end() || found->begin != address || uses.of_block[index] != Use::program)
            return std::nullopt;
        return index;
    }

    // A few may have been overwritten.
    bool are_heads(Range heads) const {
        constexpr int most_wrong = 4;
        int wrong = 0;
        for (uintptr_t at = heads.begin; at < heads.end; at += word) {
            const uintptr_t head = image_.distant_word(at);
            wrong += head == 0 || (head % chunk_alignment == 0 && !image_.extent_at(head).empty()) ? 0 : 1;
        }
        return wrong <= most_wrong;
    }

    // Each block is claimed only once, so the walk ends even if a double free has made the list circular.
    void follow_list(uintptr_t link, uintptr_t distance_to_block, Use use) {
        while (link != 0) {
            const uintptr_t block = link + distance_to_block;
            const auto index = unclaimed_block(block);
            if (!index) {
                uses.broken_lists++;
                return;
            }
            uses.of_block[*index] = use;
            link = revealed_link(block, image_.distant_word(block));
        }
    }

    const HeapImage& image_;
    const system::ScratchVector<Range>& blocks_;
};

}  // namespace

Uses find_uses(const HeapImage& image, const HeapWalk& walk, std::span<const Range> thread_locals) {
    Caches caches(image, walk);
    for (const Range data : thread_locals) {
        for (uintptr_t at = data.begin; at + word <= data.end; at += word)
            caches.follow_if_table(image.distant_word(at));
    }
    for (const Arena& arena : walk.arenas.all) caches.follow_fast_bins(arena.fast_bins);
    return std::move(caches.uses);
}

}  // namespace mi::glibc_heap
