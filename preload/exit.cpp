// Interposers for the functions that end the process without running exit handlers.
#include "control/lifecycle.h"
#include "next.h"

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
extern "C" {

MI_EXPORT void _exit(int status) {
    mi::control::before_immediate_exit();
    mi::preload::next()._exit(status);
    __builtin_unreachable();
}

MI_EXPORT void _Exit(int status) noexcept { _exit(status); }

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
