#include "waits/interposed.h"

#include <linux/aio_abi.h>

#include "waits/descriptors.h"
#include "waits/ring_waits.h"

namespace mi::waits {
namespace {

// Advances `call` past the `count` units of work that it has done. Returns whether it would have gone on to
// do more.
bool advance(Call& call, long count) {
    long* arguments = call.arguments;
    switch (call.number) {
        case SYS_getrandom:
            arguments[0] += count;
            return (arguments[1] -= count) > 0;
        case SYS_copy_file_range:
            arguments[4] = static_cast<long>(std::min<size_t>(arguments[4], most_in_one_call));
            return (arguments[4] -= count) > 0;
        case SYS_io_getevents:
        case SYS_io_pgetevents:
            arguments[2] -= count;
            arguments[3] += count * static_cast<long>(sizeof(io_event));
            return (arguments[1] -= count) > 0;
        case SYS_io_uring_enter: {
            const bool may_wait = may_have_left_ring_wait(call, count);
            arguments[1] = 0;
            return may_wait;
        }
        default:
            return false;
    }
}

bool is_unfinished(Call& call, long result) {
    if (result > 0) return advance(call, result);
    return current_wait.was_disturbed && may_have_left_ring_wait(call, result);
}

// After an idle wake-up, io_uring_enter returns 0 if it has some of the wanted completions, just as it does
// when it has them all.
bool may_be_idle_return(const Call& call, long result) {
    return result == 0 && !current_wait.was_disturbed && may_have_left_ring_wait(call, result) &&
           call.integer(2) > 1;
}

// Where a sleep reports the time that it had left.
timespec* remainder_of(const Call& call) {
    if (call.number == SYS_nanosleep) return call.pointer<timespec>(1);
    return call.number == SYS_clock_nanosleep ? call.pointer<timespec>(3) : nullptr;
}

long finish_wait(Call call, long result, const Start& start, Repeater& repeater) {
    const bool is_partial = is_unfinished(call, result);
    if (result >= 0 && !is_partial) return result;

    const bool may_be_idle = is_partial || interruption_of(call.number) == Interruption::by_any_wake_up;
    const auto timeout = timeout_argument(call).is_updated ? start.timeout : read_timeout(call);
    ShorterTimeout shorter;
    long done = is_partial ? result : 0;
    bool is_in_doubt = false;
    while (repeater.was_interrupted_by_us(may_be_idle)) {
        if (timeout) {
            const int64_t left = std::max<int64_t>(start.time + *timeout - system::now_ns(clock_of(call)), 0);
            shorter.apply(call, left);
            if (timespec* remainder = remainder_of(call)) *remainder = system::as_timespec(left);
        }
        result = repeater.make(call);
        if (result > 0) done += result;
        // One more try settles it: a call that was satisfied returns again at once.
        is_in_doubt = !is_in_doubt && may_be_idle_return(call, result);
        if (result != -EINTR && !is_in_doubt && !is_unfinished(call, result)) break;
    }
    return done > 0 ? done : result;
}

}  // namespace

long detail::finish(const Call& call, long result, const Start& start, Cancellation cancellation) {
    if (current_wait.was_ended) return result;
    Repeater repeater(cancellation == Cancellation::acts);
    return interruption_of(call.number) == Interruption::of_descriptor
               ? finish_on_descriptor(call, result, start, repeater)
               : finish_wait(call, result, start, repeater);
}

}  // namespace mi::waits
