// Calls across tiers, counted by method, stack and direction.
#pragma once

#include "declared/keys.h"
#include "declared/names.h"
#include "declared/table.h"
#include "unwind/stack_table.h"

namespace mi::declared {

struct Call {
    std::atomic<uint64_t> count;  // 0 while the record is unused
    NameId method, from, to;      // the ends are tiers
    unwind::StackId stack;
    uint32_t next;

    uint64_t hash() const { return scattered(scattered(uint64_t{method} << 32 | stack) + from) + to; }
};

inline constinit Table<Call> call_table;

// What other processes call this one.
inline constinit std::atomic<NameId> own_process{0};

// With no other thread running.
template <class Action>
void for_each_call(Action action) {
    for (uint32_t number = 1; number < call_table.end(); number++) {
        if (call_table.has(number) && call_table[number].count != 0) action(call_table[number]);
    }
}

void count_call(Key from, Key to, NameId method, unwind::StackId stack);

}  // namespace mi::declared
