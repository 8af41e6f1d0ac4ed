// Keeps a stop from disturbing a thread's system call. The kernel repeats most calls by itself. Others fail
// with EINTR, forget their deadline, or return a short count. Those are mended by changing the thread's
// registers, and where that would not be exact, the thread is left asleep.
#pragma once

#include "arch/attach/spare_code.h"
#include "outside/attach/descriptors.h"
#include "outside/attach/sleep_clock.h"

namespace mi::attach {

// What /proc tells of a thread without stopping it.
struct Glance {
    std::optional<waits::Call> call;  // none while it runs
    uintptr_t sp = 0, pc = 0;
    std::optional<Sleep> sleep;  // only where it matters
    bool must_sleep_on = false;
};

class BlockedCalls {
public:
    BlockedCalls(const ProcessMemory& memory, const Descriptors& descriptors, SpareCode& code, Range libc,
                 bool has_filter)
        : memory_(memory), descriptors_(descriptors), code_(code), libc_(libc), has_filter_(has_filter) {}

    // Before a stop. Comparing clocks takes a moment for each processor.
    void prepare(const std::vector<pid_t>& threads);

    // After a transfer that was left asleep has turned out to be under way: from now on it is stopped.
    void insist() { insists_ = true; }

    Glance glance_at(pid_t thread);

    // For a thread that has stopped. False if its registers need no change.
    bool mend(pid_t thread, const Glance& before, Registers& registers);

private:
    enum class Harm : uint8_t {
        none,
        deadline,       // which is mended if the sleep's length is known
        grows_in_time,  // a short sleep is no worse than the stop itself
        certain,
    };

    Harm harm_of_stop(const waits::Call& call, uintptr_t pc) const;
    Harm harm_on_descriptor(const waits::Call& call) const;
    bool forgets_deadline(const waits::Call& call) const;
    std::optional<int64_t> timeout_of(const waits::Call& call) const;
    void shorten_timeout(Registers& registers, int64_t by) const;
    bool finish_transfer(Registers& registers);

    const ProcessMemory& memory_;
    const Descriptors& descriptors_;
    SpareCode& code_;
    Range libc_;
    bool has_filter_;  // which may forbid restart_syscall and poll
    bool insists_ = false;
    SleepClock clock_;
};

}  // namespace mi::attach
