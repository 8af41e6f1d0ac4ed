// Calls that wait for time, a signal, a lock or an event.
#include <aio.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

#include <csignal>
#include <memory>

#include "../host.h"
#include "calls.h"

namespace {

using std::chrono::milliseconds;

// One timeout in each form that a call may want. None is a long one where a call needs one.
class Timeout {
public:
    explicit Timeout(milliseconds time)
        : is_given_(time.count() != 0), ms_(is_given_ ? time.count() : 3'600'000) {}

    int ms() const { return is_given_ ? static_cast<int>(ms_) : -1; }
    timespec* spec() { return is_given_ ? long_spec() : nullptr; }
    timespec* long_spec() { return &(spec_ = {ms_ / 1000, ms_ % 1000 * 1'000'000}); }
    timeval* value() { return is_given_ ? &(value_ = {ms_ / 1000, ms_ % 1000 * 1000}) : nullptr; }
    timespec* deadline(clockid_t clock) {
        clock_gettime(clock, &spec_);
        const long nanoseconds = spec_.tv_nsec + ms_ * 1'000'000;
        return &(spec_ = {spec_.tv_sec + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000});
    }

private:
    bool is_given_;
    long ms_;
    timespec spec_{};
    timeval value_{};
};

BlockingCall timed(const char* name, long (*wait)(Timeout&)) {
    return {name, [wait](milliseconds time) {
                return Blocking{[wait, time] {
                    Timeout timeout(time);
                    return wait(timeout);
                }};
            }};
}

BlockingCall endless(const char* name, long (*wait)()) {
    return {name, [wait](milliseconds /*time*/) { return Blocking{wait}; }, false};
}

long as_libc(int error) {
    errno = error;
    return error == 0 ? 0 : -1;
}

const sigset_t no_signals{};
epoll_event event;
int futex_word = 0;

sem_t* empty_semaphore() {
    static sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    return &semaphore;
}

long wait_for_aio(Timeout& timeout) {
    static int ends[2];
    static aiocb request{};
    REQUIRE(pipe(ends) == 0);
    request.aio_fildes = ends[0];
    request.aio_buf = &event;
    request.aio_nbytes = 1;
    REQUIRE(aio_read(&request) == 0);
    const aiocb* requests[] = {&request};
    return aio_suspend(requests, 1, timeout.spec());
}

long wait_for_kernel_aio(Timeout& timeout) {
    aio_context_t context = 0;
    io_event done{};
    return syscall(SYS_io_setup, 1, &context) != 0
               ? syscall(SYS_nanosleep, timeout.long_spec(), nullptr)
               : syscall(SYS_io_getevents, context, 1, 1, &done, timeout.spec());
}

// Containers often refuse io_uring. The case is then a sleep, with and without the library.
template <bool IsInline, int Submissions = 0>
long wait_for_ring(Timeout& timeout) {
    io_uring_params parameters{};
    const int ring = static_cast<int>(syscall(SYS_io_uring_setup, 1, &parameters));
    if (ring < 0) return nanosleep(timeout.long_spec(), nullptr);
    // The first entry is all zeroes, which asks for nothing and completes at once.
    void* queue = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    REQUIRE(queue != MAP_FAILED);
    static_cast<uint32_t*>(queue)[parameters.sq_off.tail / sizeof(uint32_t)] = Submissions;
    constexpr long flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, wanted = Submissions + 1;
    const long argument[] = {0, 0, word(timeout.spec())};
    return IsInline
               ? inline_call<SYS_io_uring_enter>(ring, Submissions, wanted, flags, word(argument),
                                                 sizeof argument)
               : syscall(SYS_io_uring_enter, ring, Submissions, wanted, flags, argument, sizeof argument);
}

long wait_for_lock() {
    const int file = memfd_create("lock", 0);
    REQUIRE(flock(file, LOCK_EX) == 0);
    return flock(open(("/proc/self/fd/" + std::to_string(file)).c_str(), O_RDWR), LOCK_EX);
}

long wait_for_child() {
    const pid_t child = _Fork();
    if (child != 0) return waitpid(child, nullptr, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() != 1) sleep(1);
    _exit(0);
}

long wait_for_writer() {
    const std::string name = "fifo-" + std::to_string(getpid());
    REQUIRE(mkfifo(name.c_str(), 0600) == 0);
    const int result = open(name.c_str(), O_RDONLY), error = errno;
    unlink(name.c_str());
    errno = error;
    return result;
}

// The parent removes the object when it drops the functions.
BlockingCall on_semaphore(const char* name, bool can_time_out) {
    const auto prepare = [can_time_out](milliseconds time) {
        const std::shared_ptr<int> set(new int(semget(IPC_PRIVATE, 1, 0600)), [](const int* id) {
            semctl(*id, 0, IPC_RMID);
            delete id;
        });
        return Blocking{[=] {
                            sembuf take{0, -1, 0};
                            return can_time_out ? semtimedop(*set, &take, 1, Timeout(time).spec())
                                                : semop(*set, &take, 1);
                        },
                        [set] { semctl(*set, 0, SETVAL, 1); }};
    };
    return {name, prepare, can_time_out};
}

Blocking on_queue(milliseconds /*time*/) {
    const std::shared_ptr<int> queue(new int(msgget(IPC_PRIVATE, 0600)), [](const int* id) {
        msgctl(*id, IPC_RMID, nullptr);
        delete id;
    });
    static long message[2] = {1, 0};
    return {[queue] { return msgrcv(*queue, message, sizeof(long), 0, 0); },
            [queue] { msgsnd(*queue, message, sizeof(long), 0); }};
}

}  // namespace

std::vector<BlockingCall> sleeping_calls() {
    using T = Timeout&;
    return {
        endless("sleep", [] { return sleep(3600) > 3000 ? -1L : 0L; }),
        timed("usleep", [](T t) -> long { return usleep(t.ms() > 0 ? t.ms() * 1000 : 2'000'000'000); }),
        timed("nanosleep", [](T t) -> long { return nanosleep(t.long_spec(), t.long_spec()); }),
        timed("clock_nanosleep",
              [](T t) { return as_libc(clock_nanosleep(CLOCK_BOOTTIME, 0, t.long_spec(), nullptr)); }),
        timed("clock_nanosleep until",
              [](T t) {
                  return as_libc(
                      clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, t.deadline(CLOCK_REALTIME), nullptr));
              }),
        timed("thrd_sleep",
              [](T t) { return as_libc(thrd_sleep(t.long_spec(), nullptr) == -1 ? EINTR : 0); }),
        endless("pause", []() -> long { return pause(); }),
        endless("sigsuspend", []() -> long { return sigsuspend(&no_signals); }),
        endless("sigwaitinfo", []() -> long { return sigwaitinfo(&no_signals, nullptr); }),
        timed("sigtimedwait", [](T t) -> long { return sigtimedwait(&no_signals, nullptr, t.spec()); }),
        timed("poll", [](T t) -> long { return poll(nullptr, 0, t.ms()); }),
        timed("ppoll", [](T t) -> long { return ppoll(nullptr, 0, t.spec(), &no_signals); }),
        timed("select", [](T t) -> long { return select(0, nullptr, nullptr, nullptr, t.value()); }),
        timed("pselect",
              [](T t) -> long { return pselect(0, nullptr, nullptr, nullptr, t.spec(), &no_signals); }),
        timed("epoll_wait", [](T t) -> long { return epoll_wait(epoll_create1(0), &event, 1, t.ms()); }),
        timed("epoll_pwait",
              [](T t) -> long { return epoll_pwait(epoll_create1(0), &event, 1, t.ms(), &no_signals); }),
        endless("sem_wait", []() -> long { return sem_wait(empty_semaphore()); }),
        timed("sem_timedwait",
              [](T t) -> long { return sem_timedwait(empty_semaphore(), t.deadline(CLOCK_REALTIME)); }),
        timed("sem_clockwait",
              [](T t) -> long {
                  return sem_clockwait(empty_semaphore(), CLOCK_MONOTONIC, t.deadline(CLOCK_MONOTONIC));
              }),
        timed("aio_suspend", wait_for_aio),
        on_semaphore("semop", false),
        on_semaphore("semtimedop", true),
        {"msgrcv", on_queue, false},
        endless("flock", wait_for_lock),
        endless("waitpid", wait_for_child),
        endless("open", wait_for_writer),
        timed("poll found by dlsym",
              [](T t) -> long {
                  void* libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
                  return reinterpret_cast<decltype(&poll)>(dlsym(libc, "poll"))(nullptr, 0, t.ms());
              }),
        timed("syscall nanosleep", [](T t) { return syscall(SYS_nanosleep, t.long_spec(), nullptr); }),
        timed("syscall select",
              [](T t) { return syscall(SYS_select, 0, nullptr, nullptr, nullptr, t.value()); }),
        timed("syscall epoll_wait",
              [](T t) { return syscall(SYS_epoll_wait, epoll_create1(0), &event, 1, t.ms()); }),
        timed("syscall futex",
              [](T t) { return syscall(SYS_futex, &futex_word, FUTEX_WAIT_PRIVATE, 0, t.spec()); }),
        timed("syscall io_getevents", wait_for_kernel_aio),
        timed("syscall io_uring_enter", wait_for_ring<false>),
        endless("inline pause", [] { return inline_call<SYS_pause>(0); }),
        timed("inline nanosleep", [](T t) { return inline_call<SYS_nanosleep>(word(t.long_spec())); }),
        timed("inline ppoll", [](T t) { return inline_call<SYS_ppoll>(0, 0, word(t.spec())); }),
        timed("inline futex",
              [](T t) {
                  return inline_call<SYS_futex>(word(&futex_word), FUTEX_WAIT_PRIVATE, 0, word(t.spec()));
              }),
        timed("inline epoll_wait",
              [](T t) { return inline_call<SYS_epoll_wait>(epoll_create1(0), word(&event), 1, t.ms()); }),
        timed("inline io_uring_enter", wait_for_ring<true>),
        timed("syscall io_uring_enter that submits", wait_for_ring<false, 1>),
        timed("inline io_uring_enter that submits", wait_for_ring<true, 1>),
    };
}
