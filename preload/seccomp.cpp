// The two ways in which a program installs a seccomp filter. The second is through `syscall`; see
// raw_calls.cpp.
#include "seccomp.h"

#include <linux/seccomp.h>

#include <cstdarg>

#include "control/sandbox.h"
#include "ledger/zeroing.h"
#include "next.h"
#include "system/kernel.h"

using namespace mi;

void preload::note_call_that_may_sandbox(long number, long a, long b, long c) {
    const auto operation = static_cast<int>(a);
    const bool is_prctl = number == SYS_prctl && operation == PR_SET_SECCOMP;
    if (!is_prctl && number != SYS_seccomp) return;
    ledger::stop_counting_faults();
    const system::ErrnoKept errno_kept;
    const auto second = static_cast<int>(b);
    if (is_prctl ? second == SECCOMP_MODE_FILTER : operation == SECCOMP_SET_MODE_FILTER)
        control::before_seccomp_filter(system::pointer_to<const sock_fprog>(c));
    if (is_prctl ? second == SECCOMP_MODE_STRICT : operation == SECCOMP_SET_MODE_STRICT && second == 0)
        control::before_strict_seccomp();
}

// Like glibc, this always reads four more arguments, however many were passed.
extern "C" MI_EXPORT int prctl(int option, ...) noexcept {
    va_list rest;
    va_start(rest, option);
    const long a = va_arg(rest, long), b = va_arg(rest, long), c = va_arg(rest, long), d = va_arg(rest, long);
    va_end(rest);
    preload::note_call_that_may_sandbox(SYS_prctl, option, a, b);
    return preload::next().prctl(option, a, b, c, d);
}
