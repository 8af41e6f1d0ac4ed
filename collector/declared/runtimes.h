// Runtimes that want to prepare for each snapshot, on a thread of their own.
//
//            poll                    prepare returns            the copy is made
//   idle ----------> preparing ------------------------> ready ------------------> idle
//                        | the copy is made     prepare returns
//                        +-----------------> late -----------------> idle
//
// Only a ready runtime's description goes into the snapshot: half of one would show false leaks.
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

    // Whether a snapshot waits, or does within `wait_ns`. A negative time has no end.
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

    // The side of the thread that serves a snapshot, in a signal handler.

    // In a hurry, the program may have destroyed its runtime, so only a thread that waits is asked.
    void ask(bool hurried);
    // Until when to wait for it; 0 if there is no need. A growing description extends the time.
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

    // These belong to the thread that is serving.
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
