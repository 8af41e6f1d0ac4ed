#include "declared/runtimes.h"

#include <linux/futex.h>

#include <mutex>
#include <utility>

#include "declared/misuse.h"
#include "unwind/capture.h"

namespace mi::declared {
namespace {

constexpr uint32_t most_runtimes = 8;
constinit Runtime all[most_runtimes];
constinit std::atomic<uint32_t> registrations{0};

}  // namespace

std::span<Runtime> runtimes() { return all; }

uint32_t Runtime::enter(const Registration& registration) {
    for (Runtime& runtime : all) {
        if (runtime.phase_ != Phase::idle || runtime.waiters_ != 0 || runtime.is_taken_.exchange(true))
            continue;
        runtime.registration_ = registration;
        runtime.thread_ = system::thread_pointer();
        runtime.is_asked_ = 0;
        return runtime.handle_ = ++registrations * most_runtimes + static_cast<uint32_t>(&runtime - all);
    }
    return 0;
}

Runtime* Runtime::find(uint32_t handle) {
    Runtime& runtime = all[handle % most_runtimes];
    return handle != 0 && runtime.handle_.load(std::memory_order_acquire) == handle ? &runtime : nullptr;
}

void Runtime::leave() {
    const int64_t deadline = system::now_ns() + std::max(registration_.patience_ns, system::second);
    const uint32_t ended = callbacks_ended_;
    unregister();
    while (!caller_is_preparing && (phase_ == Phase::preparing || phase_ == Phase::late) &&
           callbacks_ended_ == ended && system::now_ns() < deadline)
        system::nap(100 * system::microsecond);
}

void Runtime::unregister() {
    if (handle_.exchange(0) == 0) return;
    while (wakers_ != 0) system::nap(50 * system::microsecond);
    is_asked_ = 1;
    system::wake(is_asked_);
    is_taken_ = false;
}

bool Runtime::is_callers() const {
    return handle_ != 0 && thread_.load(std::memory_order_relaxed) == system::thread_pointer();
}

bool Runtime::wait_until_asked(int64_t wait_ns) {
    if (!is_callers()) thread_.store(system::thread_pointer(), std::memory_order_relaxed);
    if (wait_ns == 0) return is_asked_.load(std::memory_order_acquire) != 0;
    const timespec end = system::as_timespec(system::now_ns() + wait_ns);
    waiters_++;
    while (is_asked_ == 0 && handle_ != 0 &&
           system::call(SYS_futex, &is_asked_, FUTEX_WAIT_BITSET, 0, wait_ns < 0 ? nullptr : &end, nullptr,
                        FUTEX_BITSET_MATCH_ANY) != -ETIMEDOUT) {
    }
    waiters_--;
    return is_asked_ != 0;
}

bool Runtime::prepare() {
    const Registration registration = registration_;
    Phase expected = Phase::idle;
    if (is_asked_ == 0 || handle_ == 0 || !phase_.compare_exchange_strong(expected, Phase::preparing))
        return false;
    if (handle_ == 0 || is_asked_.exchange(0) == 0) {
        phase_ = Phase::idle;
        return false;
    }
    is_whole_ = true;
    const bool was_preparing = std::exchange(caller_is_preparing, true);
    registration.prepare(registration.context);
    caller_is_preparing = was_preparing;
    callbacks_ended_++;

    const Visit visit;
    const std::lock_guard guard(lock_);
    expected = Phase::preparing;
    if (!is_whole_ || !phase_.compare_exchange_strong(expected, Phase::ready)) {
        description_.clear();
        phase_ = Phase::idle;
    }
    return true;
}

void Runtime::describe(const Description::Entry& entry) {
    const std::lock_guard guard(lock_);
    const Phase phase = phase_.load(std::memory_order_relaxed);
    if (phase == Phase::late || (phase == Phase::preparing && !is_whole_)) return;
    if (phase != Phase::preparing) return count(Misuse::bad_call);
    is_whole_ = description_.append(entry);
    if (!is_whole_) count(Misuse::no_room);
}

void Runtime::count_as_overhead() {
    const uint32_t before = callbacks_ended_;
    if (phase_ != Phase::preparing && phase_ != Phase::late) return count(Misuse::bad_call);
    unwind::count_as_overhead(callbacks_ended_, before);
}

void Runtime::give_up() {
    const std::lock_guard guard(lock_);
    is_whole_ = false;
}

void Runtime::ask(bool hurried) {
    wakers_++;
    is_expected_ = handle_ != 0;
    if (is_expected_ && (!hurried || waiters_ != 0)) {
        deadline_ = system::now_ns() + registration_.patience_ns;
        entries_seen_ = 0;
        is_asked_ = 1;
        system::wake(is_asked_);
        if (registration_.wake != nullptr && !hurried) registration_.wake(registration_.context);
    }
    wakers_--;
}

int64_t Runtime::deadline(bool hurried) {
    // Read the phase last: the runtime's thread leaves `idle` before it clears is_asked_, so we see at least
    // one of the two.
    const bool is_asked = is_asked_ != 0;
    const Phase phase = phase_;
    const bool will_answer = phase == Phase::preparing || (is_asked && (!hurried || waiters_ != 0));
    if (!is_expected_ || handle_ == 0 || phase == Phase::ready || !will_answer) return 0;
    const int64_t now = system::now_ns();
    if (phase == Phase::preparing &&
        std::exchange(entries_seen_, description_.entry_count()) < description_.entry_count())
        deadline_ = now + registration_.patience_ns;
    return now < deadline_ ? deadline_ : 0;
}

void Runtime::end_round() {
    is_expected_ = false;
    deadline_ = 0;
    if (handle_ != 0) is_asked_ = 0;
    Phase phase = Phase::preparing;
    if (phase_.compare_exchange_strong(phase, Phase::late) || phase != Phase::ready) return;
    description_.clear();
    phase_ = Phase::idle;
}

void Runtime::after_fork() {
    waiters_ = wakers_ = 0;
    const bool is_ours = is_callers();
    if (!is_ours) unregister();
    end_round();
    if (phase_ == Phase::late && !(is_ours && caller_is_preparing)) {
        description_.clear();
        phase_ = Phase::idle;
    }
}

}  // namespace mi::declared
