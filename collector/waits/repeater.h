// Makes the further system calls that finish an interposed call after a snapshot has interrupted it.
#pragma once

#include <ucontext.h>

#include <optional>

#include "waits/call.h"

namespace mi::waits {

class Repeater {
public:
    explicit Repeater(bool is_cancellation_point) : is_cancellation_point_(is_cancellation_point) {}

    // Whether the last call's interruption is one that the program would not have had without us.
    // `may_be_idle` says that a wake-up without a handler interrupts this call. That happens when the kernel
    // wakes one thread for our signal, and another thread takes the signal first.
    bool was_interrupted_by_us(bool may_be_idle);

    // Returns -EINTR without blocking if a handler of the program's has run since the interposed call began.
    // The test and the system call act as one step; see leave_repeater.
    long make(const Call& call) const;

private:
    bool is_cancellation_point_;
    std::optional<bool> has_unwatched_handler_;
};

// The system call of make(). It returns -EINTR in place of the call if `*refused` is set.
extern "C" long mi_call_unless(const Call* call, const bool* refused);

// For a handler that has interrupted make() between its test and the end of its system call: makes it return
// -EINTR.
bool is_in_repeater(const ucontext_t& context);
void leave_repeater(ucontext_t& context);

// Whether the handler has interrupted the return of a count from the system call of make().
bool has_repeater_moved_data(const ucontext_t& context);

}  // namespace mi::waits
