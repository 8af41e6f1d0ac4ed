#include "raw_calls.h"

#include <array>

#include "ledger/page_settings.h"
#include "libc_results.h"
#include "seccomp.h"

using namespace mi;

extern "C" {

// The build binds jemalloc's calls to this. It makes them with its locks held, where no other interposer may
// run.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    return preload::to_libc(system::trap(number, a, b, c, d, e, f));
}

[[gnu::used]] constinit decltype(&__wrap_syscall) mi_next_syscall = __wrap_syscall;

[[gnu::used]] extern constexpr auto mi_call_is_watched = [] {
    std::array<bool, 512> is_watched{};
    for (size_t number = 0; number < is_watched.size(); number++)
        is_watched[number] = waits::interruption_of(static_cast<long>(number)) != waits::Interruption::none;
    is_watched[SYS_prctl] = is_watched[SYS_seccomp] = true;
    for (const long number : ledger::page_settings::changing_calls) is_watched[number] = true;
    return is_watched;
}();

[[gnu::used]] long mi_watched_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_prctl || number == SYS_seccomp) {
        preload::note_call_that_may_sandbox(number, a, b, c);
        return mi_next_syscall(number, a, b, c, d, e, f);
    }
    if (std::ranges::count(ledger::page_settings::changing_calls, number) != 0) {
        const long result = mi_next_syscall(number, a, b, c, d, e, f);
        const auto begin = static_cast<uintptr_t>(a);
        ledger::page_settings::note_call(number, {begin, begin + b}, c, result == 0);
        return result;
    }
    return preload::call_libc(
        {number, {a, b, c, d, e, f}}, [=] { return mi_next_syscall(number, a, b, c, d, e, f); }, nullptr,
        waits::Cancellation::is_deferred);
}

}  // extern "C"

void preload::pass_raw_calls_to(long (*next_syscall)(long, ...)) {
    mi_next_syscall = system::pointer_to<decltype(__wrap_syscall)>(reinterpret_cast<uintptr_t>(next_syscall));
}
