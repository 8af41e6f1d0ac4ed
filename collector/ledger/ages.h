// A clock for blocks' births, and the heap's size at each of its ticks. A tick lasts a 256th of the process's
// age, so a year takes 4,300 of them. No thread drives it: those that allocate look at the time now and then.
// Times are milliseconds since the library started.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

namespace mi::ledger::ages {

// The birth of new blocks. It counts ticks and snapshots.
inline constinit std::atomic<uint32_t> epoch{0};

constexpr uint64_t tick_length(uint64_t now) { return std::max<uint64_t>(now / 256, 10); }

// At start-up.
void start();

// Starts a tick if one is due, and returns the time.
uint64_t look();
void note_size(uint64_t size);

// While all threads are stopped. A block that takes another's address after a snapshot has a later birth.
void before_copy();
void after_copy();

// The rest is for the copy.
struct Moment {
    std::atomic<uint64_t> time, highest, last;
};
std::span<const Moment> moments();
// When each epoch began. Empty once births have wrapped around.
std::span<const std::atomic<uint64_t>> beginnings();
uint64_t time_of_copy();

}  // namespace mi::ledger::ages
