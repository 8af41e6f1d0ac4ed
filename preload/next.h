// The definitions that ours stand in front of: mostly glibc's.
#pragma once

#include <malloc.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#define MI_EXPORT [[gnu::visibility("default")]]

// clang-format off
#define MI_NEXT_FUNCTIONS(EACH) \
    EACH(free) EACH(realloc) EACH(malloc_usable_size) \
    EACH(mmap) EACH(mmap64) EACH(munmap) EACH(mremap) \
    EACH(sigaction) EACH(signal) EACH(sysv_signal) EACH(kill) EACH(killpg) EACH(sigqueue) \
    EACH(epoll_wait) EACH(epoll_pwait) EACH(epoll_pwait2) EACH(sigtimedwait) EACH(semtimedop) \
    EACH(pthread_create) \
    EACH(execve) EACH(execveat) EACH(fexecve) EACH(execvpe)
// clang-format on

namespace mi::preload {

struct Next {
#define MI_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
    MI_NEXT_FUNCTIONS(MI_DECLARE)
#undef MI_DECLARE
};

// The first call, at start-up, looks them all up: dlsym is not safe in a signal handler or after vfork.
const Next& next();

}  // namespace mi::preload
