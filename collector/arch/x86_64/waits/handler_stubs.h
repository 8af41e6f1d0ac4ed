// The code that the kernel calls in place of the program's signal handlers; see waits/programs_handlers.h.
// Each stub passes its index to mi_enter_handler, and jumps to the function that this returns.
#pragma once

#include <cstddef>

extern "C" const char mi_handler_stubs[];  // NOLINT(bugprone-dynamic-static-initializers): it is assembly

namespace mi::waits {

inline constexpr size_t stub_count = 512, stub_size = 16;

}  // namespace mi::waits
