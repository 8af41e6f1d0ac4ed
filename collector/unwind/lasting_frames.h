// Stack frames that are kept until the process ends, as a tree that grows from the outermost frame inwards.
//
// New frames are stored as a "run", in which each frame is the callee of the one before. So a frame needs one
// cell and no link, and only the run has a header:
//
//   [sibling] [sibling] [caller] [site] [site] [site] ...
//
// Any other callee of a frame starts a new run. The runs that branch off four neighbouring cells form a
// binary tree, keyed by the bits of their sites, so finding one of an interpreter loop's hundreds of callees
// takes a few steps. Each link is set once, by compare-and-swap, so there is no lock and no resizing.
#pragma once

#include <atomic>
#include <cstdint>

#include "system/chunked_table.h"
#include "unwind/rule_cache.h"
#include "unwind/stack_id.h"

namespace mi::unwind {

class LastingFrames {
public:
    // Returns the frame for a call at `site_at(0)` under `caller`. If that frame is new, it is stored as one
    // run with its callees, `site_at(1)` to `site_at(count - 1)`. Returns no_stack if their ids would reach
    // `limit`.
    template <class SiteAt>
    [[gnu::always_inline]] StackId extend(StackId caller, uint32_t count, SiteAt site_at, StackId limit) {
        const SiteId site = site_at(0);
        if (caller != no_stack && cell(caller + 1) == (site | site_flag)) return caller + 1;
        Cell* link = caller == no_stack ? &outermost_ : &branches_[caller / cells_per_tree];
        for (uint32_t bits = site ^ caller;; bits >>= 1) {
            StackId run = link->load(std::memory_order_acquire);
            if (run == no_stack && (run = add(*link, caller, count, site_at, limit)) == no_stack)
                return no_stack;
            if (cell(run) == (site | site_flag) && cell(run - 1) == caller) return run;
            link = &cells_[run - header_cells + (bits & 1)];
        }
    }

    StackId extend(StackId caller, SiteId site, StackId limit) {
        return extend(
            caller, 1, [site](uint32_t) { return site; }, limit);
    }

    // All ids are below this.
    StackId end() const { return std::min(end_.load(), first_counted_stack); }
    bool has(StackId id) const { return id < end() && cells_.has(id) && is_frame(id); }
    SiteId site_of(StackId id) const { return cell(id) & ~site_flag; }
    // Lower than `id`.
    StackId caller_of(StackId id) const { return is_frame(id - 1) ? id - 1 : cell(id - 1); }

private:
    using Cell = std::atomic<uint32_t>;
    static constexpr uint32_t site_flag = 1U << 31, header_cells = 3, cells_per_tree = 4,
                              chunk_cells = 1 << 17;

    uint32_t cell(StackId id) const { return cells_[id].load(std::memory_order_relaxed); }
    bool is_frame(StackId id) const { return (cell(id) & site_flag) != 0; }

    // The id of the first frame of a run with room for `count`, or no_stack.
    StackId reserve(uint32_t count, StackId limit);

    // Returns what `link` holds afterwards, which may be another thread's run.
    template <class SiteAt>
    [[gnu::noinline]] StackId add(Cell& link, StackId caller, uint32_t count, SiteAt site_at, StackId limit) {
        const StackId run = reserve(count, limit);
        if (run == no_stack) return no_stack;
        cells_[run - 1].store(caller, std::memory_order_relaxed);
        for (uint32_t index = 0; index < count; index++)
            cells_[run + index].store(site_at(index) | site_flag, std::memory_order_relaxed);
        StackId present = no_stack;
        return link.compare_exchange_strong(present, run) ? run : present;
    }

    system::ChunkedTable<Cell, first_counted_stack, chunk_cells> cells_;
    system::ChunkedTable<Cell, first_counted_stack / cells_per_tree + 1, chunk_cells> branches_;
    Cell outermost_{no_stack};
    alignas(64) std::atomic<StackId> end_{0};
};

}  // namespace mi::unwind
