// There is no floating point here, since a program may trap on inexact results.
#include "ledger/sampler.h"

#include <bit>
#include <utility>

#include "ledger/ages.h"
#include "ledger/heap_size.h"
#include "ledger/samples.h"

namespace mi::ledger::sampler {
namespace {

struct Thread {
    uint64_t random;
    int64_t spacing;      // the distance between points is one to two times this
    int64_t beyond_look;  // from the next look to the next point
    int64_t between_looks;
    uint64_t last_look;
};
constinit thread_local Thread thread{};
constinit std::atomic<uint64_t> seeds{0};

// SplitMix64.
int64_t random_below(int64_t power_of_two) {
    uint64_t bits = thread.random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return static_cast<int64_t>(bits ^ bits >> 31) & (power_of_two - 1);
}

int64_t draw_distance() { return thread.spacing + random_below(thread.spacing); }

// Draws the distance to a thread's first point as if sampling had been running all along. Otherwise threads
// that allocate little would never be sampled.
int64_t draw_first_distance() {
    for (;;) {
        if (const int64_t distance = random_below(2 * thread.spacing); distance < draw_distance())
            return distance;
    }
}

// Dense while the process has allocated little, and sparser as the heap grows, which bounds the live samples.
int64_t wanted_spacing() {
    constexpr uint64_t parts = 4096, densest = 4 << 10, usual = 128 << 10, sparsest = 1 << 30;
    const uint64_t most = std::clamp(heap_size::peak().size / parts, usual, sparsest);
    return static_cast<int64_t>(
        std::bit_floor(std::clamp(samples::allocated() / (parts / 2), densest, most)));
}

// Sets the countdown to the next `look`. A thread that allocates slowly checks the clock more often, up to
// every allocation, or its blocks would seem older than they are.
void plan_next_look(uint64_t now, int64_t to_point) {
    constexpr int64_t longest = 32 << 10;
    const bool is_slow = now - std::exchange(thread.last_look, now) > ages::tick_length(now) / 2;
    thread.between_looks =
        is_slow ? thread.between_looks / 16 : std::min(2 * thread.between_looks + extra_length, longest);
    until_look = std::min(thread.between_looks, to_point);
    thread.beyond_look = to_point - until_look;
}

}  // namespace

bool look(uintptr_t block, uint64_t size, unwind::StackId stack) {
    const uint64_t now = ages::look();
    if (thread.spacing == 0) {
        thread.random = ++seeds << 32 ^ block;
        thread.spacing = wanted_spacing();
        thread.beyond_look = draw_first_distance();
    }
    const int64_t length = static_cast<int64_t>(size) + extra_length;
    int64_t to_point = until_look + thread.beyond_look;
    samples::Weight weight{};
    if (length >= 2 * thread.spacing) {
        // It is sure to cover a point, so it stands only for itself.
        weight = {samples::Weight::one, size};
        to_point += length;
    } else if (to_point < 0) {
        uint64_t covered = 0;
        for (; to_point < 0; to_point += draw_distance()) covered += thread.spacing * 3 / 2;
        weight = {covered * samples::Weight::one / length, covered * size / length};
    }
    const bool is_sample = weight.count != 0 && samples::add(block, stack, weight, now);
    if (const int64_t wanted = weight.count != 0 ? wanted_spacing() : 0; wanted > thread.spacing) {
        thread.spacing = wanted;
        to_point = draw_first_distance();
    }
    plan_next_look(now, to_point);
    return is_sample;
}

}  // namespace mi::ledger::sampler
