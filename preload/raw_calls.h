// syscall(), through which Rust, libaio and many lock libraries wait.
#pragma once

namespace mi::preload {

// At start-up. Until then, calls go straight to the kernel.
void pass_raw_calls_to(long (*next_syscall)(long, ...));

}  // namespace mi::preload
