#include "waits/timed_read.h"

#include <poll.h>

#include <algorithm>

#include "waits/current_wait.h"

namespace mi::waits {

long finish_timed_read(int terminal, const TerminalRule& rule, long result, Remainder& remainder,
                       Repeater& repeater) {
    const size_t goal = std::min(std::max<size_t>(rule.least, 1), remainder.total());
    const int64_t tick = system::coarse_tick();
    size_t done = 0;
    for (;;) {
        if (result > 0) {
            done += result;
            current_wait.began = system::now_ns();
        }
        current_wait.restarts = done == 0;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        const bool was_interrupted = (result > 0 || result == -EINTR) && current_wait.was_cut_short;
        if (done >= goal || !was_interrupted || current_wait.was_ended) break;

        pollfd input{terminal, POLLIN, 0};
        timespec left = system::as_timespec(
            std::max<int64_t>(current_wait.began + tick + rule.timeout - system::now_ns(), 0));
        const bool has_started = done > 0 || rule.least == 0;
        result = repeater.make(Call::of(SYS_ppoll, &input, 1, has_started ? &left : nullptr));
        if (result > 0) result = repeater.make(remainder.next_part(done, goal, false, 0));
    }
    return done > 0 ? static_cast<long>(done) : result;
}

}  // namespace mi::waits
