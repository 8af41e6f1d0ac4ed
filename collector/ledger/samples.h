// Sums the samples by stack, in one "account" for each: how much the stack has allocated, how soon that was
// freed, and how much of it was live at the heap's peak. Nothing here takes a lock, so a thread may be
// stopped or forked anywhere.
#pragma once

#include <optional>

#include "format/estimate.h"
#include "unwind/stack_table.h"

namespace mi::ledger::samples {

// The allocations that a sample stands for.
struct Weight {
    static constexpr uint64_t one = 64;
    uint64_t count;  // in fixed point: `one` is a single allocation
    uint64_t bytes;
};

// At start-up.
void start();

// Returns whether the block was entered, and so must be passed to `remove` when it is freed.
bool add(uintptr_t block, unwind::StackId stack, Weight weight, uint64_t now);
// Does nothing for another block.
void remove(uintptr_t block);

// Estimates of the bytes that were ever allocated, and of the blocks that are live.
uint64_t allocated();
uint64_t live_blocks();

// The rest is for the copy. Each record's stack is an id of the stack table.
uint64_t midway();
uint32_t accounts_end();
std::optional<format::SampledRecord> read_account(uint32_t number);

template <class Visit>
void for_each_stack(Visit visit) {
    for (uint32_t number = 0; number < accounts_end(); number++) {
        if (const auto record = read_account(number)) visit(*record);
    }
}

}  // namespace mi::ledger::samples
