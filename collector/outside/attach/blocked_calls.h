// Keeps a ptrace stop from disturbing a thread's system call. The kernel restarts most calls by itself.
// Others fail with EINTR, forget their deadline, or return a short count. We repair ("mend") those by
// changing the thread's registers. Where the repair would not be exact, the thread is not stopped at all, and
// is "left asleep".
#pragma once

#include "arch/attach/spare_code.h"
#include "outside/attach/descriptors.h"
#include "outside/attach/sleep_clock.h"

namespace mi::attach {

// What /proc tells of a thread without stopping it.
struct Glance {
    std::optional<waits::Call> call;  // none while it runs
    uintptr_t sp = 0, pc = 0;
    std::optional<Sleep> sleep;      // only where it matters
    std::optional<int64_t> timeout;  // only if we can shorten it
    bool must_sleep_on = false;
};

class BlockedCalls {
public:
    BlockedCalls(const ProcessMemory& memory, const Descriptors& descriptors, SpareCode& code, Range libc,
                 bool has_filter)
        : memory_(memory), descriptors_(descriptors), code_(code), libc_(libc), has_filter_(has_filter) {}

    // Call this before a stop. It calibrates the sleep clock, which takes a moment for each processor.
    void prepare(const std::vector<pid_t>& threads);

    // From now on, stops threads even in transfers that cannot be mended exactly. For when threads that were
    // left asleep keep waking during the snapshot.
    void insist() { insists_ = true; }

    // Whether the thread is in a wait for input that could be mended, if the seccomp filters were known to
    // allow that.
    bool depends_on_filters(pid_t thread);
    // Takes the filters of a stopped thread for those of all. Each thread's own are still checked before it
    // is mended.
    void learn_filters_from(pid_t thread);

    Glance glance_at(pid_t thread);

    // For a thread that has stopped. False if its registers need no change.
    bool mend(pid_t thread, const Glance& before, Registers& registers);

    Registers undiverted(const Registers& registers) const { return code_.undiverted(registers); }

    // Call this after each stop. If a call's timeout has started again, it waits until that sleep no longer
    // counts as short. Otherwise one snapshot after another could put the timeout off for ever.
    void outlast_short_sleeps();

private:
    enum class Harm : uint8_t {
        none,
        deadline,       // the call forgets its deadline; mended if we know how long it has slept
        grows_in_time,  // the error grows with the time slept, and is tolerable after a short sleep
        certain,
    };

    struct Risk {
        Harm harm;
        std::optional<int64_t> timeout = {};  // with Harm::deadline
    };

    Risk risk_of_stop(const waits::Call& call, uintptr_t pc) const;
    Risk risk_on_descriptor(const waits::Call& call) const;
    bool forgets_deadline(const waits::Call& call) const;
    std::optional<int64_t> timeout_of(const waits::Call& call) const;
    bool may_wait_in_poll(pid_t thread, const waits::Call& input) const;
    void shorten_timeout(pid_t thread, Registers& registers, int64_t left);
    bool finish_transfer(Registers& registers);

    const ProcessMemory& memory_;
    const Descriptors& descriptors_;
    SpareCode& code_;
    Range libc_;
    bool has_filter_;  // which may forbid restart_syscall and poll
    bool expects_to_poll_ = !has_filter_;
    bool insists_ = false;
    bool may_have_reset_timeout_ = false;
    SleepClock clock_;
};

}  // namespace mi::attach
