// Finds a block's id from an address. Blocks are numbered in address order, so the number of live bits up to
// an address (its "rank") identifies the last block that starts at or before it. That is a stored count for
// all earlier pages, plus the bits in the address's own page.
#pragma once

#include "ledger/live_map.h"
#include "system/kernel.h"
#include "system/scratch.h"

namespace mi::scan {

class BlockRanks {
    using Leaf = ledger::Leaf;

public:
    // Adds a block that the ledger has not recorded. Only its start matters here, so any slot size will do.
    static void note_start(uintptr_t block) {
        Leaf* leaf = ledger::live_map.provide(block);
        if (leaf == nullptr) system::exit_process(system::exit_out_of_memory);
        leaf->set_slot_class(block, 1);
        leaf->mark_live(block);
    }

    // Computes the counts from the blocks that are live now. For each page in which a block starts, calls
    // `visit(page, total)` with the number of blocks up to the page's end.
    template <class Visit>
    void count(Visit visit) {
        if (leaves_.empty()) make_room_for_counts();
        uint32_t total = 0;
        leaves_.resize(0);
        ledger::live_map.for_each_leaf([&](const Leaf& leaf, uintptr_t first) {
            uint32_t* counts = before_page_[first >> Leaf::bits];
            for (uintptr_t page = first; page < first + Leaf::span; page += system::page_size) {
                *counts++ = total;
                // Reading the bits of a page that never had a block would only cause a fault.
                if (leaf.slot_size(page) == 0) continue;
                const uint32_t own = in_page_up_to(leaf, page + system::page_size - 1);
                if (own != 0) visit(page, total += own);
            }
            leaves_.push_back({first, total});
        });
    }

    // The blocks that start at or before `address`. `leaf` is the live map's for it, or null if there is
    // none.
    [[gnu::always_inline]] size_t up_to(const Leaf* leaf, uintptr_t address) const {
        if (leaf != nullptr) [[likely]]
            return before_page_[address >> Leaf::bits][Leaf::page_index(address)] +
                   in_page_up_to(*leaf, address);
        const Counted* after = std::ranges::upper_bound(leaves_, address, {}, &Counted::first_address);
        return after != leaves_.begin() ? after[-1].blocks_up_to_end : 0;
    }

    void prefetch(uintptr_t address) const {
        const Leaf* leaf = ledger::live_map.find(address);
        if (leaf == nullptr) return;
        __builtin_prefetch(&leaf->live[Leaf::word_index(address)]);
        __builtin_prefetch(&before_page_[address >> Leaf::bits][Leaf::page_index(address)]);
    }

private:
    struct Counted {
        uintptr_t first_address;
        uint32_t blocks_up_to_end;
    };

    // One table for all leaves, since scratch memory comes in a limited number of pieces.
    void make_room_for_counts() {
        size_t leaves = 0;
        ledger::live_map.for_each_leaf([&leaves](const Leaf&, uintptr_t) { leaves++; });
        auto* counts = system::scratch_array<uint32_t>(leaves * Leaf::pages);
        ledger::live_map.for_each_leaf([&](const Leaf&, uintptr_t first) {
            before_page_[first >> Leaf::bits] = counts;
            counts += Leaf::pages;
        });
    }

    // Without a branch: which word an address falls in cannot be predicted.
    [[gnu::always_inline]] static uint32_t in_page_up_to(const Leaf& leaf, uintptr_t address) {
        const size_t last = Leaf::word_index(address), first = last - last % Leaf::words_per_page;
        const auto bits = [&leaf](size_t word) { return leaf.live[word].load(std::memory_order_relaxed); };
        uint32_t count = std::popcount(bits(last) & (2 * Leaf::bit(address) - 1));
#pragma GCC unroll 4
        for (size_t word = 0; word < Leaf::words_per_page - 1; word++)
            count += std::popcount(bits(first + word) & -uint64_t{first + word < last});
        return count;
    }

    system::ScratchVector<Counted> leaves_;
    uint32_t** before_page_ = system::scratch_array<uint32_t*>(ledger::LiveMap::leaf_count);
};

}  // namespace mi::scan
