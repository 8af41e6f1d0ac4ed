// The next definitions of the functions that we interpose: mostly glibc's.
#pragma once

#include <aio.h>
#include <fcntl.h>
#include <malloc.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <threads.h>
#include <unistd.h>
#include <wordexp.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#define MI_EXPORT [[gnu::visibility("default")]]

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
extern "C" {
// What _FORTIFY_SOURCE calls.
int __poll_chk(pollfd*, nfds_t, int, size_t);
int __ppoll_chk(pollfd*, nfds_t, const timespec*, const sigset_t*, size_t);
ssize_t __read_chk(int, void*, size_t, size_t);
ssize_t __pread_chk(int, void*, size_t, off_t, size_t);
ssize_t __pread64_chk(int, void*, size_t, off_t, size_t);
ssize_t __recv_chk(int, void*, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void*, size_t, size_t, int, sockaddr*, socklen_t*);
// Since glibc 2.39.
int pidfd_spawn(int*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, char* const*,
                char* const*);
int pidfd_spawnp(int*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, char* const*,
                 char* const*);
}
// NOLINTEND(bugprone-reserved-identifier)

// clang-format off
// These two lists keep the program from noticing a snapshot.
#define MI_NEXT_WAITS(EACH) \
    EACH(sleep) EACH(usleep) EACH(nanosleep) EACH(clock_nanosleep) EACH(thrd_sleep) EACH(pause) \
    EACH(poll) EACH(ppoll) EACH(__poll_chk) EACH(__ppoll_chk) EACH(select) EACH(pselect) \
    EACH(epoll_wait) EACH(epoll_pwait) EACH(epoll_pwait2) EACH(sigsuspend) EACH(sigwaitinfo) EACH(sigtimedwait) \
    EACH(msgrcv) EACH(msgsnd) EACH(semop) EACH(semtimedop) EACH(sem_timedwait) EACH(sem_clockwait) \
    EACH(aio_suspend) EACH(aio_suspend64) EACH(gai_suspend) EACH(getrandom) EACH(tcdrain) EACH(syscall) \
    EACH(read) EACH(readv) EACH(preadv2) EACH(preadv64v2) EACH(recv) EACH(recvfrom) EACH(recvmsg) EACH(recvmmsg) \
    EACH(__read_chk) EACH(__recv_chk) EACH(__recvfrom_chk) EACH(accept) EACH(accept4) EACH(connect) \
    EACH(write) EACH(writev) EACH(pwritev2) EACH(pwritev64v2) EACH(send) EACH(sendto) EACH(sendmsg) EACH(sendmmsg) \
    EACH(sendfile) EACH(sendfile64) EACH(splice) EACH(copy_file_range) EACH(setsockopt) EACH(close) \
    EACH(pread) EACH(pread64) EACH(preadv) EACH(preadv64) EACH(__pread_chk) EACH(__pread64_chk) \
    EACH(pwrite) EACH(pwrite64) EACH(pwritev) EACH(pwritev64)

#define MI_NEXT_SIGNALS(EACH) \
    EACH(sigaction) EACH(signal) EACH(sysv_signal) \
    EACH(posix_spawn) EACH(posix_spawnp) EACH(pidfd_spawn) EACH(pidfd_spawnp) EACH(system) EACH(popen) EACH(wordexp)

#define MI_NEXT_FUNCTIONS(EACH) \
    EACH(free) EACH(realloc) EACH(malloc_usable_size) \
    EACH(mmap) EACH(mmap64) EACH(munmap) EACH(mremap) \
    EACH(mprotect) EACH(pkey_mprotect) EACH(madvise) EACH(mlock) EACH(mlock2) \
    EACH(setrlimit) EACH(setrlimit64) EACH(prlimit) EACH(prlimit64) \
    EACH(kill) EACH(killpg) EACH(sigqueue) \
    MI_NEXT_WAITS(EACH) MI_NEXT_SIGNALS(EACH) \
    EACH(pthread_create) EACH(thrd_create) EACH(prctl) EACH(sigaltstack) EACH(getenv) \
    EACH(wait3) EACH(wait4) EACH(waitpid) EACH(waitid) EACH(getrusage) EACH(times) \
    EACH(_exit) EACH(execve) EACH(execveat) EACH(fexecve) EACH(execvpe)
// clang-format on

namespace mi::preload {

struct Next {
#define MI_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
    MI_NEXT_FUNCTIONS(MI_DECLARE)
#undef MI_DECLARE
};

namespace detail {
inline constinit Next functions{};
void look_up_functions();
}  // namespace detail

// The first call, at start-up, looks them all up: dlsym is not safe in a signal handler or after vfork.
inline const Next& next() {
    if (detail::functions.execvpe == nullptr) [[unlikely]]
        detail::look_up_functions();
    return detail::functions;
}

}  // namespace mi::preload
