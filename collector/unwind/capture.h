// Captures the calling thread's stack from inside an interposed function.
#pragma once

#include "unwind/stack_table.h"
#include "unwind/stack_walker.h"

namespace mi::unwind {

// At start-up. From here on, a thread's walker is used again after the thread has ended.
void recycle_walkers_at_thread_exit();

// While this lives, the thread's allocations get profilers_stack.
class ProfilerAtWork {
public:
    ProfilerAtWork();
    ~ProfilerAtWork();
    ProfilerAtWork(const ProfilerAtWork&) = delete;
    ProfilerAtWork& operator=(const ProfilerAtWork&) = delete;
};

// Marks the calling thread's allocations with overhead_stack for as long as `round` equals `value`.
void count_as_overhead(const std::atomic<uint32_t>& round, uint32_t value);

namespace detail {
// Null before the thread's first call, after its end, and while the walker is in use.
inline constinit thread_local StackWalker* idle_walker = nullptr;
StackId capture_without_walker(Caller caller);
}  // namespace detail

// Returns the id of the caller's stack. For a counted stack (see counted_frames.h) this also takes a
// reference, which keeps the id valid until end_use is called.
[[gnu::always_inline]] inline StackId capture(Caller caller) {
    StackWalker* walker = detail::idle_walker;
    if (walker == nullptr) [[unlikely]]
        return detail::capture_without_walker(caller);
    detail::idle_walker = nullptr;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const StackId stack = walker->capture(caller);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    detail::idle_walker = walker;
    return stack;
}

}  // namespace mi::unwind
