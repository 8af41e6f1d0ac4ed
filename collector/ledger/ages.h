// A coarse clock that dates blocks, and records the heap's size at each tick. A tick lasts 1/256 of the
// process's age, so a year takes 4,300 of them. No thread drives the clock: threads that allocate check the
// time now and then. Times are milliseconds since the library started.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

namespace mi::ledger::ages {

// The birth that new blocks get. It advances with each tick and each snapshot.
inline constinit std::atomic<uint32_t> epoch{0};

constexpr uint64_t tick_length(uint64_t now) { return std::max<uint64_t>(now / 256, 10); }

// At start-up.
void start();

// Starts a tick if one is due, and returns the time.
uint64_t look();
void note_size(uint64_t size);

// Called around the fork of a snapshot, while all threads are stopped. They start a new epoch, so a block
// that reuses an address after the snapshot has a later birth than the block that the snapshot saw there.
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
