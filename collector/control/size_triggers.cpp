#include "control/size_triggers.h"

#include "control/limit_watch.h"
#include "control/service.h"
#include "control/settings.h"
#include "ledger/heap_size.h"

namespace mi::control {
namespace {

namespace heap_size = ledger::heap_size;

constinit std::atomic<int64_t> growth_mark{0};
constinit std::atomic<int64_t> highest{0}, best_peak{0};
constinit std::atomic<pid_t> peak_taker{0};  // the thread that is taking the snapshot of a peak

void watch_growth(int64_t size) {
    const auto step = static_cast<int64_t>(settings().growth);
    int64_t mark = growth_mark.load(std::memory_order_relaxed);
    if (size < mark || !growth_mark.compare_exchange_strong(mark, size - (size - mark) % step + step)) return;
    want_snapshot(Trigger::growth);
    serve_now();
}

bool is_new_peak(int64_t size) {
    const int64_t best = best_peak.load();
    return size > best + best / 20;
}

// A peak is known only when the heap falls from it. So the snapshot comes just before the `free` that would
// take it 1% lower. Other threads that would lower it further wait until the process has been copied.
void watch_peak(int64_t before, int64_t size) {
    constexpr int64_t smallest = 1 << 20;
    int64_t peak = highest.load();
    while (std::max(before, size) > peak && !highest.compare_exchange_weak(peak, std::max(before, size))) {
    }
    peak = std::max(peak, before);
    if (size >= before || size >= peak - peak / 100 || peak < smallest || !is_new_peak(peak)) return;
    const pid_t self = system::thread_id();
    if (pid_t taker = 0; !peak_taker.compare_exchange_strong(taker, self)) {
        const int64_t end = system::now_ns() + longest_wait;
        while (taker != self && peak_taker != 0 && can_await_snapshots() && system::now_ns() < end)
            system::nap(200 * system::microsecond);
        return;
    }
    if (is_new_peak(highest)) {
        await_snapshots();
        want_snapshot(Trigger::peak);
        serve_now();
        best_peak = highest.load();
    }
    peak_taker = 0;
}

void on_change(int64_t before, int64_t size) {
    const system::ErrnoKept errno_kept;
    if (settings().growth != 0) watch_growth(size);
    if (settings().at_peak) watch_peak(before, size);
    if (settings().limit_percent != 0) note_heap_size_for_limit(size);
}

}  // namespace

void watch_heap_size() {
    if (settings().growth == 0 && !settings().at_peak && settings().limit_percent == 0) return;
    constexpr int64_t batches_in_step = 64;
    const auto step = static_cast<int64_t>(settings().growth);
    restart_size_triggers();
    best_peak = 0;
    heap_size::watch(on_change, step != 0 ? std::min(step / batches_in_step, heap_size::usual_largest_batch)
                                          : heap_size::usual_largest_batch);
}

void restart_size_triggers() {
    growth_mark = heap_size::total() + static_cast<int64_t>(settings().growth);
    highest = best_peak = heap_size::total();
    peak_taker = 0;
}

void want_peak_snapshot_at_exit() {
    if (settings().at_peak && (best_peak == 0 || is_new_peak(heap_size::total())))
        want_snapshot(Trigger::peak);
}

}  // namespace mi::control
