#include "control/sandbox.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "arch/system/abi.h"
#include "control/lifecycle.h"
#include "control/protocol.h"
#include "freeze/stopping_order.h"
#include "scan/memory.h"
#include "system/filter_program.h"
#include "system/kernel.h"

namespace mi::control {
namespace {

struct Needed {
    std::string_view name;
    int number;
    uint64_t arguments[4] = {};  // those that filters tend to look at
};

#define MI_NEEDS(name, ...)                \
    Needed {                               \
#name, SYS_##name, { __VA_ARGS__ } \
    }
constexpr uint64_t as_child = CLONE_UNTRACED, as_helper = as_child | CLONE_VM | CLONE_CHILD_CLEARTID;

// What the program's own threads do for a snapshot. If the helper or the copy is killed, only that snapshot
// fails.
// clang-format off
constexpr Needed needed_calls[] = {
    MI_NEEDS(clone, as_helper | CLONE_FILES), MI_NEEDS(clone, as_helper), MI_NEEDS(clone, as_child | control_signal),
    MI_NEEDS(wait4), MI_NEEDS(waitid), MI_NEEDS(getpid), MI_NEEDS(gettid), MI_NEEDS(geteuid),
    MI_NEEDS(rt_sigreturn), MI_NEEDS(rt_sigprocmask), MI_NEEDS(rt_sigaction), MI_NEEDS(rt_sigpending),
    MI_NEEDS(rt_tgsigqueueinfo), MI_NEEDS(restart_syscall), MI_NEEDS(ppoll), MI_NEEDS(clock_gettime, CLOCK_MONOTONIC),
    MI_NEEDS(clock_getres, CLOCK_MONOTONIC_COARSE), MI_NEEDS(futex, 0, FUTEX_WAIT), MI_NEEDS(futex, 0, FUTEX_WAKE),
    MI_NEEDS(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS), MI_NEEDS(munmap),
    MI_NEEDS(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE),
    MI_NEEDS(prctl, PR_GET_SECCOMP), MI_NEEDS(prlimit64), MI_NEEDS(getrandom), MI_NEEDS(newfstatat), MI_NEEDS(fstat),
    MI_NEEDS(readlinkat), MI_NEEDS(openat, 0, 0, O_RDWR), MI_NEEDS(read), MI_NEEDS(write, 2), MI_NEEDS(writev),
    MI_NEEDS(timer_settime), MI_NEEDS(close), MI_NEEDS(fcntl, 0, F_GETFL), MI_NEEDS(getsockopt, 0, SOL_SOCKET, SO_RCVTIMEO),
    MI_NEEDS(ioctl, 0, TCGETS), MI_NEEDS(lseek), MI_NEEDS(pread64), MI_NEEDS(fcntl, 0, F_GET_SEALS),
};
// clang-format on

// A trap kills too, since our handlers block its signal.
bool is_fatal(uint32_t result) {
    const uint32_t action = result & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
           action == SECCOMP_RET_TRAP;
}

template <class T>
bool can_read(const T* first, size_t count) {
    const uintptr_t begin = system::address_of(first), end = begin + count * sizeof(T);
    for (uintptr_t page = system::page_down(begin); page < end; page += system::page_size) {
        if (!system::is_readable(page)) return false;
    }
    return true;
}

}  // namespace

void before_seccomp_filter(const sock_fprog* filter) {
    // Libraries pass null to see whether the kernel has a feature.
    if (filter == nullptr || !can_read(filter, 1) || !can_read(filter->filter, filter->len)) return;
    const auto kills_for = [filter](const Needed& needed) {
        seccomp_data call{needed.number, system::seccomp_architecture, system::address_of(needed_calls), {}};
        std::ranges::copy(needed.arguments, call.args);
        return is_fatal(system::run_filter({filter->filter, filter->len}, call));
    };
    for (const Needed& needed : needed_calls) {
        if (kills_for(needed)) return stop_taking_snapshots(needed.name);
    }
    const auto cpu_clock = static_cast<uint64_t>(freeze::cpu_clock_of(system::thread_id()));
    if (kills_for(MI_NEEDS(clock_gettime, cpu_clock))) freeze::may_read_cpu_clocks = false;
    if (kills_for(MI_NEEDS(ioctl, 0, scan::pagemap_scan_request))) scan::may_scan_pagemap = false;
}

void before_strict_seccomp() { stop_taking_snapshots("clone"); }

}  // namespace mi::control
