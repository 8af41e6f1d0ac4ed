// Makes the further system calls that finish an interposed call after a snapshot has interrupted it.
#pragma once

#include <ucontext.h>

#include <optional>

#include "waits/call.h"

namespace mi::waits {

class Repeater {
public:
    explicit Repeater(bool is_cancellation_point) : is_cancellation_point_(is_cancellation_point) {}

    // Whether the last call was interrupted only because of a snapshot. Set `may_be_idle` if the call is one
    // that a wake-up interrupts even when no handler runs; see idle_wake_ups.h.
    bool was_interrupted_by_us(bool may_be_idle);

    // Makes the call, or returns -EINTR without blocking if one of the program's handlers has ended the
    // interposed call. The test and the system call are atomic with respect to signal handlers; see
    // leave_repeater.
    long make(const Call& call) const;

private:
    bool is_cancellation_point_;
    std::optional<bool> has_unwatched_handler_;
};

// The system call of make(). It returns -EINTR in place of the call if `*refused` is set.
extern "C" long mi_call_unless(const Call* call, const bool* refused);

// For a signal handler: is_in_repeater tells whether it interrupted make() between the test and the end of
// the system call, and leave_repeater then makes make() return -EINTR.
bool is_in_repeater(const ucontext_t& context);
void leave_repeater(ucontext_t& context);

// Whether the handler interrupted make() just as its system call had returned a positive count.
bool has_repeater_moved_data(const ucontext_t& context);

}  // namespace mi::waits
