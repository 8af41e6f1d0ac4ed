/* Another preloaded library. Its wrappers work only after its constructor has run, and those of libc
   allocate, as libfaketime's do. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include <dlfcn.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef WRAP_MALLOC
static void* (*next_malloc)(size_t);

__attribute__((constructor)) static void start(void) { *(void**)&next_malloc = dlsym(RTLD_NEXT, "malloc"); }

void* malloc(size_t size) { return next_malloc(size); }
#else
static int (*next_clock_gettime)(clockid_t, struct timespec*);
static long (*next_sysconf)(int);
static int (*next_munmap)(void*, size_t);
static int (*next_poll)(struct pollfd*, nfds_t, int);

__attribute__((constructor)) static void start(void) {
    *(void**)&next_poll = dlsym(RTLD_NEXT, "poll");
    *(void**)&next_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    *(void**)&next_sysconf = dlsym(RTLD_NEXT, "sysconf");
    *(void**)&next_munmap = dlsym(RTLD_NEXT, "munmap");
}

int clock_gettime(clockid_t clock, struct timespec* time) {
    void* volatile note = malloc(1 << 20);
    free(note);
    return next_clock_gettime(clock, time);
}

long sysconf(int name) { return next_sysconf(name); }

/* An hour passes in 360 ms. */
int poll(struct pollfd* files, nfds_t count, int timeout_ms) {
    return next_poll(files, count, timeout_ms > 0 ? timeout_ms / 10000 : timeout_ms);
}

void* g_unmapped;

int munmap(void* begin, size_t size) {
    if (!g_unmapped) g_unmapped = malloc(size + (64 << 20));
    return next_munmap(begin, size);
}
#endif
