// The heap's size, in the bytes that the program has asked for, and its peak. Each thread counts on its own,
// and adds to the total once its balance has moved by a batch. So a thread that only replaces blocks never
// does.
#pragma once

#include <cstdint>

namespace mi::ledger::heap_size {

// The thread's balance is span / 2 - room. It is settled when `room` leaves the range from 0 to `span`.
struct Tally {
    int64_t room, span;
};
inline constinit thread_local Tally tally{};

void settle();

// Each returns false if the balance must be settled. Only the first has counted then.
[[gnu::always_inline]] inline bool add(uint64_t size) {
    return (tally.room -= static_cast<int64_t>(size)) >= 0;
}
[[gnu::always_inline]] inline bool try_to_remove(uint64_t size) {
    const int64_t room = tally.room + static_cast<int64_t>(size);
    if (room > tally.span) return false;
    tally.room = room;
    return true;
}

inline void change_by(int64_t bytes) {
    tally.room -= bytes;
    if (tally.room < 0 || tally.room > tally.span) settle();
}

// At start-up.
void start();
void after_fork_in_child();

// `watcher` is called with each change of the total: after a block has been recorded, or before one is freed.
using Watcher = void (*)(int64_t before, int64_t after);
void watch(Watcher watcher, int64_t largest_batch);
inline constexpr int64_t usual_largest_batch = 256 << 10;

int64_t total();

struct Peak {
    uint64_t size, time_ms;
};
Peak peak();
// How often the peak has risen.
uint64_t peak_number();

}  // namespace mi::ledger::heap_size
