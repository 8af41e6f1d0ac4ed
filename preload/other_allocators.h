// Allocators that compete with ours. All of this runs at start-up.
#pragma once

#include <link.h>

namespace mi::preload {

// The module whose malloc the program calls.
const link_map& malloc_provider();

// The module with a sanitizer's allocator, or null.
const link_map* sanitizer_runtime();

// A sanitizer's library must come before ours, or it aborts the program. As nothing of the program has run
// yet, this starts it again in that order; the second time, it puts LD_PRELOAD back as it was.
void let_sanitizer_go_first(const link_map& runtime, char** arguments, char** environment);

// Makes glibc's symbol table name our allocation functions. A library that is opened with RTLD_DEEPBIND
// binds to whatever that table says, and would hand our blocks to glibc's free.
void redirect_glibc_allocator(const link_map& libc);

}  // namespace mi::preload
