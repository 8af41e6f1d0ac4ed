#include "ledger/growth.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

namespace mi::ledger::growth {
namespace {

int64_t step_size = 0;
int64_t batch_size = 0;
void (*at_mark)() = nullptr;
pthread_key_t exit_key;

alignas(64) constinit std::atomic<int64_t> total{0};
constinit std::atomic<int64_t> next_mark{0};

enum class Phase : uint8_t { new_thread, batching, ending };
constinit thread_local Phase phase = Phase::new_thread;
constinit thread_local int64_t batch = 0;

void flush() {
    const int64_t change = std::exchange(batch, 0);
    const int64_t size = total.fetch_add(change, std::memory_order_relaxed) + change;
    int64_t mark = next_mark.load(std::memory_order_relaxed);
    if (size >= mark && next_mark.compare_exchange_strong(mark, size - (size - mark) % step_size + step_size))
        at_mark();
}

void at_thread_exit(void* /*value*/) {
    phase = Phase::ending;
    flush();
}

}  // namespace

void watch(uint64_t step, void (*notify)()) {
    step_size = static_cast<int64_t>(step);
    batch_size = std::min<int64_t>(step_size / 64, 256 << 10);
    at_mark = notify;
    start_over();
    watched = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

void start_over() { next_mark = total + step_size; }

void count(int64_t change) {
    if (phase == Phase::new_thread) {
        phase = Phase::batching;
        pthread_setspecific(exit_key, &batch);
    }
    batch += change;
    if (std::abs(batch) >= batch_size || phase == Phase::ending) flush();
}

}  // namespace mi::ledger::growth
