#include "ledger/heap_size.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "ledger/ages.h"

namespace mi::ledger::heap_size {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

int64_t batch_limit = usual_largest_batch;
Watcher on_change = nullptr;
pthread_key_t exit_key;
bool has_key = false;
constinit std::atomic<int64_t> threads{0};

alignas(64) constinit std::atomic<int64_t> sum{0};
constinit std::atomic<int64_t> highest{0};
constinit std::atomic<uint64_t> time_of_highest{0}, rises{0};

enum class Phase : uint8_t { new_thread, batching, ending };
constinit thread_local Phase phase = Phase::new_thread;

void at_thread_exit(void* /*value*/) {
    phase = Phase::ending;
    threads--;
    settle();
}

// Sizes the batch so that the unsettled balances of all threads stay below 1% of the peak, unless the peak is
// small.
int64_t next_batch() {
    constexpr int64_t smallest = 16 << 10, parts = 128;
    const int64_t share = highest.load(relaxed) / parts / std::max<int64_t>(threads.load(relaxed), 1);
    return phase == Phase::batching ? std::min(std::max(share, smallest), batch_limit) : 0;
}

void raise_peak(int64_t size, uint64_t now) {
    for (int64_t before = highest.load(relaxed); size > before;) {
        if (!highest.compare_exchange_weak(before, size, relaxed)) continue;
        time_of_highest.store(now, relaxed);
        rises.fetch_add(1, relaxed);
        return;
    }
}

}  // namespace

void settle() {
    if (phase == Phase::new_thread && has_key) {
        phase = Phase::batching;
        threads++;
        pthread_setspecific(exit_key, &tally);
    }
    const int64_t change = tally.span / 2 - tally.room, batch = next_batch();
    tally = {batch, 2 * batch};
    const int64_t size = sum.fetch_add(change, relaxed) + change;
    const uint64_t now = ages::look();
    raise_peak(size, now);
    ages::note_size(std::max<int64_t>(size, 0));
    if (on_change != nullptr) on_change(size - change, size);
}

void start() { has_key = pthread_key_create(&exit_key, at_thread_exit) == 0; }

void after_fork_in_child() { threads = phase == Phase::batching ? 1 : 0; }

void watch(Watcher watcher, int64_t largest_batch) {
    on_change = watcher;
    batch_limit = largest_batch;
}

int64_t total() { return sum.load(relaxed); }

Peak peak() { return {static_cast<uint64_t>(highest.load(relaxed)), time_of_highest.load(relaxed)}; }

uint64_t peak_number() { return rises.load(relaxed); }

}  // namespace mi::ledger::heap_size
