// The build binds these imports of libunwind's to this file. libunwind runs inside malloc, in signal handlers
// and in the copy, where it must not allocate, take the profiler's locks or change what the program can see.
#include <sys/mman.h>

#include "system/kernel.h"

using namespace mi;

extern "C" {

// Only for its one address space, which is never destroyed.
void* unwind_calls_malloc(size_t size) { return system::map_pages(size); }
void* unwind_calls_calloc(size_t count, size_t size) { return system::map_pages(count * size); }

// For its pools of unwind rules.
void* unwind_calls_mmap(void* /*address*/, size_t size) {
    void* pages = system::map_pages(size);
    return pages != nullptr ? pages : MAP_FAILED;
}

// libunwind uses a pipe and mincore to check addresses on a real stack, which we never show it. The pipe
// would take two of the program's descriptor numbers, and a seccomp filter may kill for mincore.
int unwind_calls_pipe2() { return -1; }
int unwind_calls_mincore() { return 0; }

// Signals are already blocked while libunwind runs, and glibc's sigprocmask would unblock the control signal.
int unwind_calls_sigprocmask() { return 0; }

}  // extern "C"
