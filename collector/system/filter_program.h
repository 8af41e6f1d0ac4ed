// Runs a seccomp filter's classic BPF, to see what it would do with a call.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

namespace mi::system {

// The filter's result, such as SECCOMP_RET_ALLOW. That is also the answer for a program that the kernel would
// refuse.
uint32_t run_filter(std::span<const sock_filter> program, const seccomp_data& call);

}  // namespace mi::system
