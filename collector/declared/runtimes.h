// Runtimes that have registered to prepare for each snapshot, on one of their own threads. Each goes through
// these phases:
//
//            poll                    prepare returns            the copy is made
//   idle ----------> preparing ------------------------> ready ------------------> idle
//                        | the copy is made     prepare returns
//                        +-----------------> late -----------------> idle
//
// Only the description of a ready runtime goes into the snapshot, since a partial one would show false leaks.
#pragma once

#include <span>

#include "declared/description.h"
#include "declared/quick_lock.h"

namespace mi::declared {

class Runtime {
public:
    using Callback = void (*)(void*);
    struct Registration {
        Callback prepare = nullptr, wake = nullptr;
        void* context = nullptr;
        int64_t patience_ns = 0;
    };

    // The program's side.

    // A handle, or 0 if there is no room.
    static uint32_t enter(const Registration& registration);
    // Null unless it is registered.
    static Runtime* find(uint32_t handle);
    // Waits for a callback on another thread, within its patience.
    void leave();

    // Returns whether a snapshot is waiting for this runtime, after waiting up to `wait_ns` for one. A
    // negative time means no limit.
    bool wait_until_asked(int64_t wait_ns);
    // Runs the callback if a snapshot waits for it, and tells whether it did.
    bool prepare();
    void describe(const Description::Entry& entry);
    void count_as_overhead();
    void give_up();

    bool is_ready() const { return phase_ == Phase::ready; }
    bool is_awaited() const { return handle_ != 0 && (is_asked_ != 0 || phase_ == Phase::preparing); }

    // Whether the calling thread is the last that registered or polled.
    bool is_callers() const;
    static bool is_caller_preparing() { return caller_is_preparing; }

    // For the thread that takes a snapshot, in a signal handler.

    // Asks the runtime to prepare. `hurried` means that the program is about to exit or exec. It may have
    // destroyed its runtime by then, so the runtime is asked only if a thread is waiting in mi_hook_poll.
    void ask(bool hurried);
    // The time until which the snapshot should wait for this runtime, or 0 if it need not wait. The deadline
    // is extended as long as the description grows.
    int64_t deadline(bool hurried);
    void end_round();

    // For the copy.
    bool has_failed_to_answer() const { return is_expected_ && handle_ != 0 && phase_ != Phase::ready; }
    const Description* description() const { return phase_ == Phase::ready ? &description_ : nullptr; }

    QuickLock& lock() { return lock_; }
    // In a child of fork, where the other threads are gone.
    void after_fork();

private:
    enum class Phase : uint8_t { idle, preparing, ready, late };
    static inline constinit thread_local bool caller_is_preparing = false;

    void unregister();

    Registration registration_;
    std::atomic<uint32_t> handle_{0};
    std::atomic<bool> is_taken_{false};
    std::atomic<uintptr_t> thread_{0};
    std::atomic<int> is_asked_{0};  // a futex; also set to wake the waiters of a runtime that has left
    std::atomic<int> waiters_{0}, wakers_{0};
    std::atomic<Phase> phase_{Phase::idle};
    std::atomic<uint32_t> callbacks_ended_{0};
    QuickLock lock_;  // of the description
    Description description_;
    bool is_whole_ = false;

    // Used only by the thread that takes the snapshot.
    bool is_expected_ = false;
    int64_t deadline_ = 0;
    uint64_t entries_seen_ = 0;
};

std::span<Runtime> runtimes();

// For the copy: calls `action(entry)` for each entry of that kind, in the descriptions that are whole.
template <class Action>
void for_each_described(Description::Kind kind, Action action) {
    for (const Runtime& runtime : runtimes()) {
        if (runtime.description() != nullptr) runtime.description()->for_each(kind, action);
    }
}

}  // namespace mi::declared
