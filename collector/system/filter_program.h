// Runs a seccomp filter's classic BPF, to see what it would do with a call.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

namespace mi::system {

// Returns the filter's result, such as SECCOMP_RET_ALLOW. An invalid filter that runs past its end, which the
// kernel would refuse to install, also gives SECCOMP_RET_ALLOW.
uint32_t run_filter(std::span<const sock_filter> program, const seccomp_data& call);

}  // namespace mi::system
