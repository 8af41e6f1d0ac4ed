// Between libc's way of reporting a failure, -1 and errno, and the kernel's, a negative error number.
#pragma once

#include "waits/interposed.h"

namespace mi::preload {

inline long from_libc(long result) { return result == -1 ? -errno : result; }

inline long to_libc(long result) {
    if (!system::failed(result)) return result;
    errno = static_cast<int>(-result);
    return -1;
}

// For a function of libc that reports through errno; see waits::make_call.
template <class FirstTry>
[[gnu::always_inline]] inline long call_libc(const waits::Call& call, FirstTry first_try,
                                             const sigset_t* mask = nullptr,
                                             waits::Cancellation cancellation = waits::Cancellation::acts) {
    return to_libc(waits::make_call(call, mask, cancellation, [&] { return from_libc(first_try()); }));
}

}  // namespace mi::preload
