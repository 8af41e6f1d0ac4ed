// Each worker lists the blocks in a run of pages, at the position in the list that the count of live bits
// gives. A block that is not the program's must be dropped, which shifts the ids of all later ones. So the
// few runs with such a block, or with a damaged one, are finished by one thread, which then closes the gaps.
#include "scan/heap_blocks.h"

#include "system/workers.h"

namespace mi::scan {
namespace {

using ledger::live_map;

class Listing {
public:
    explicit Listing(StackMarks& used_stacks) : used_stacks_(used_stacks) {}

    HeapBlocks run(BlockRanks& ranks) {
        ranks.count([this](uintptr_t page, uint32_t end) { add_page(page, end); });
        const size_t live = runs_.empty() ? 0 : runs_.back().end;
        blocks_.programs.resize(live);
        system::share_out(runs_.size(), [this](size_t index) {
            list_slots(runs_[index]);
            measure_ordinary(runs_[index]);
        });
        for (const Run& each : runs_) settle(each);
        blocks_.programs.resize(settled_);
        if (settled_ != live) ranks.count([](uintptr_t, uint32_t) {});
        return blocks_;
    }

private:
    // Within one leaf.
    struct Run {
        Range pages;
        uint32_t first, end;
        uint32_t measured_end = 0;  // from here on, the list still has whole slots
        uint64_t largest = 0;
    };

    void add_page(uintptr_t page, uint32_t end) {
        constexpr uint32_t blocks_per_run = 1 << 13;
        if (runs_.empty() || runs_.back().end - runs_.back().first >= blocks_per_run ||
            live_map.find(page) != live_map.find(runs_.back().pages.begin)) {
            runs_.push_back({{page, page}, runs_.empty() ? 0 : runs_.back().end, end});
        }
        runs_.back().pages.end = page + system::page_size;
        runs_.back().end = end;
    }

    void list_slots(const Run& run) {
        const ledger::Leaf& leaf = *live_map.find(run.pages.begin);
        Range* next = &blocks_.programs[run.first];
        for (uintptr_t page = run.pages.begin; page < run.pages.end; page += system::page_size) {
            const size_t slot = leaf.slot_size(page);
            leaf.for_each_in_page(page, [&](uintptr_t block) { *next++ = {block, block + slot}; });
        }
    }

    void prefetch_trailer_after(uint32_t index, const Run& run) const {
        constexpr uint32_t distance = 128;
        if (index + distance < run.end)
            __builtin_prefetch(
                system::pointer_to(blocks_.programs[index + distance].end - format::trailer_size));
    }

    void measure_ordinary(Run& run) {
        uint64_t largest = 0;
        uint32_t index = run.first;
        for (; index < run.end; index++) {
            prefetch_trailer_after(index, run);
            Range& block = blocks_.programs[index];
            bool overrun = false;
            const ledger::Record record = record_of(block.begin, block.size(), &overrun);
            if (overrun || record.stack >= unwind::overhead_stack) break;
            block.end = block.begin + record.size;
            largest = std::max(largest, record.size);
            used_stacks_.mark(record.stack);
        }
        run.measured_end = index;
        run.largest = largest;
    }

    void settle(const Run& run) {
        Range* list = blocks_.programs.begin();
        if (settled_ != run.first) std::copy(list + run.first, list + run.measured_end, list + settled_);
        settled_ += run.measured_end - run.first;
        blocks_.largest = std::max(blocks_.largest, run.largest);
        for (uint32_t index = run.measured_end; index < run.end; index++) {
            prefetch_trailer_after(index, run);
            settle_slot(list[index]);
        }
    }

    void settle_slot(Range slot) {
        bool overrun = false;
        const ledger::Record record = record_of(slot.begin, slot.size(), &overrun);
        const Range block{slot.begin, slot.begin + record.size};
        if (record.stack >= unwind::overhead_stack) {
            live_map.find(block.begin)->mark_dead(block.begin);
            (record.stack == unwind::overhead_stack ? blocks_.overhead : blocks_.profilers).push_back(block);
            return;
        }
        if (overrun) blocks_.unsized.push_back(settled_);
        blocks_.largest = std::max(blocks_.largest, record.size);
        blocks_.programs[settled_++] = block;
        used_stacks_.mark(record.stack);
    }

    StackMarks& used_stacks_;
    ScratchVector<Run> runs_;
    HeapBlocks blocks_;
    uint32_t settled_ = 0;
};

}  // namespace

HeapBlocks list_heap_blocks(BlockRanks& ranks, StackMarks& used_stacks) {
    return Listing(used_stacks).run(ranks);
}

}  // namespace mi::scan
