// Allocators that compete with ours. All of this runs at start-up.
#pragma once

#include <link.h>

namespace mi::preload {

// The module whose malloc the program calls.
const link_map& malloc_provider();

// The module with a sanitizer's allocator, or null.
const link_map* sanitizer_runtime();

// A sanitizer's library must be loaded before ours, or it aborts the program. None of the program's code has
// run yet, so this execs it again with the sanitizer first in LD_PRELOAD. In the new process, the same call
// restores the variable.
void let_sanitizer_go_first(const link_map& runtime, char** arguments, char** environment);

// Makes glibc's symbol table name our allocation functions. A library that is opened with RTLD_DEEPBIND
// binds to whatever that table says, and would hand our blocks to glibc's free.
void redirect_glibc_allocator(const link_map& libc);

}  // namespace mi::preload
