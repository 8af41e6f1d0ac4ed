// Tracks the heap's size, in bytes requested, and its peak. Each thread keeps its own balance, and adds it to
// the shared total ("settles" it) only when it has moved by a batch of bytes. So a thread that frees as much
// as it allocates never touches the total.
#pragma once

#include <cstdint>

namespace mi::ledger::heap_size {

// The thread's balance is span / 2 - room. It is settled when `room` leaves the range from 0 to `span`.
struct Tally {
    int64_t room, span;
};
inline constinit thread_local Tally tally{};

void settle();

// Both return false if the balance must be settled. In that case `add` has counted the bytes, and
// `try_to_remove` has not.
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
