#include "waits/repeater.h"

#include <pthread.h>

#include "waits/current_wait.h"
#include "waits/programs_handlers.h"

namespace mi::waits {

bool Repeater::was_interrupted_by_us(bool may_be_idle) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (current_wait.was_ended) return false;
    if (current_wait.was_cut_short) return true;
    if (!current_wait.was_disturbed && !(may_be_idle && may_be_woken_idly())) return false;
    if (!has_unwatched_handler_) has_unwatched_handler_ = has_unwatched_handler_among(system::all_signals);
    return !*has_unwatched_handler_;
}

long Repeater::make(const Call& call) const {
    current_wait.resumer = Resumer::interposer;
    current_wait.was_disturbed = current_wait.was_cut_short = false;
    int cancel_type = 0;
    // NOLINTNEXTLINE(bugprone-*): only around a system call, as glibc's own cancellation points have done
    if (is_cancellation_point_) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &cancel_type);
    const long result = mi_call_unless(&call, &current_wait.was_ended);
    if (is_cancellation_point_) pthread_setcanceltype(cancel_type, nullptr);
    return result;
}

}  // namespace mi::waits
