// Programs with their own use for signals, and waits that must not notice ours.
#include <fcntl.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <climits>
#include <csignal>

#include "host.h"

namespace {

std::atomic<int> handled{0};

void count_signal(int /*number*/) { handled++; }

// Each input line prints how often the handler has run, which must be on the main thread.
void alarms_for_main() {
    signal(SIGALRM, [](int /*number*/) {
        REQUIRE(gettid() == getpid());
        handled++;
    });
    // It makes a stop long.
    const std::vector<char> memory(32 << 20, 1);
    keep(memory.data());
    for (int count = 0; count < 8; count++) std::thread(pause).detach();
    // A thread that is stopped inside malloc is let run for a moment.
    std::thread([] {
        for (;;) free(keep(malloc(5000)));
    }).detach();
    for (say("ready"); read_line();) say(std::to_string(handled));
}

// Each input line prints how often its handler has run.
void own_handler() {
    REQUIRE(signal(SIGUSR1, count_signal) == SIG_DFL);
    for (say("ready"); read_line();) say(std::to_string(handled));
    REQUIRE(signal(SIGUSR1, SIG_IGN) == count_signal);
}

void handler_flags() {
    static char alternate[1 << 16];
    const stack_t stack{alternate, 0, sizeof alternate};
    sigaltstack(&stack, nullptr);
    struct sigaction action {
    }, seen{};
    action.sa_sigaction = [](int /*number*/, siginfo_t* info, void* /*context*/) {
        sigset_t mask;
        sigprocmask(SIG_BLOCK, nullptr, &mask);
        stack_t now{};
        sigaltstack(nullptr, &now);
        REQUIRE(info->si_value.sival_int == 9 && sigismember(&mask, SIGHUP) && !sigismember(&mask, SIGINT));
        REQUIRE(now.ss_flags == SS_ONSTACK);
        handled++;
    };
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
    sigaddset(&action.sa_mask, SIGHUP);
    REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0 && sigaction(SIGUSR1, nullptr, &seen) == 0);
    REQUIRE(seen.sa_sigaction == action.sa_sigaction && (seen.sa_flags & action.sa_flags) == action.sa_flags);
    sigqueue(getpid(), SIGUSR1, {.sival_int = 9});
    REQUIRE(handled == 1 && sigaction(SIGUSR1, nullptr, &seen) == 0 && seen.sa_handler == SIG_DFL);
    hold();
}

// Signals from itself, a child, a grandchild that is gone when they arrive, and a child that has exec'ed.
void family() {
    signal(SIGUSR1, count_signal);
    sigset_t trigger;
    sigemptyset(&trigger);
    sigaddset(&trigger, SIGUSR1);
    const pid_t self = getpid();
    raise(SIGUSR1);
    for (int generations = 1; generations <= 2; generations++) {
        sigprocmask(SIG_BLOCK, &trigger, nullptr);
        if (fork() == 0) {
            if (generations == 1 || fork() == 0) kill(self, SIGUSR1);
            wait(nullptr);
            _exit(0);
        }
        wait(nullptr);
        sigprocmask(SIG_UNBLOCK, &trigger, nullptr);
    }
    REQUIRE(system(("kill -USR1 " + std::to_string(self) + "; sleep 0.2").c_str()) == 0 && handled == 4);
    hold();
}

void all_blocked() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    const int signals = signalfd(-1, &all, SFD_NONBLOCK);
    const Background busy{churn};
    repeat([signals] {
        signalfd_siginfo info{};
        REQUIRE(read(signals, &info, sizeof info) < 0 || info.ssi_signo == SIGUSR1);
    });
}

constexpr int wait_ms = 60;
constexpr timespec wait_time{0, wait_ms * 1'000'000L};

timespec wait_deadline() {
    timespec time{};
    clock_gettime(CLOCK_REALTIME, &time);
    const long nanoseconds = time.tv_nsec + wait_time.tv_nsec;
    return {time.tv_sec + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
}

// Each is true if it has timed out.
bool (*const waits[])() = {
    [] { return nanosleep(&wait_time, nullptr) == 0; },
    [] { return poll(nullptr, 0, wait_ms) == 0; },
    [] { return ppoll(nullptr, 0, &wait_time, nullptr) == 0; },
    [] { return pselect(0, nullptr, nullptr, nullptr, &wait_time, nullptr) == 0; },
    [] {
        timeval time{0, wait_ms * 1000L};
        return select(0, nullptr, nullptr, nullptr, &time) == 0;
    },
    [] {
        const timespec deadline = wait_deadline();
        return clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, nullptr) == 0;
    },
    [] {
        static const int poller = epoll_create1(0);
        epoll_event event{};
        return epoll_wait(poller, &event, 1, wait_ms) == 0 &&
               epoll_pwait(poller, &event, 1, wait_ms, nullptr) == 0;
    },
    [] {
        sigset_t none;
        sigemptyset(&none);
        return sigtimedwait(&none, nullptr, &wait_time) < 0 && errno == EAGAIN;
    },
    [] {
        sem_t semaphore;
        sem_init(&semaphore, 0, 0);
        const timespec deadline = wait_deadline();
        return sem_timedwait(&semaphore, &deadline) < 0 && errno == ETIMEDOUT;
    },
};

void wait_in_each() {
    for (const auto wait : waits) {
        const double start = seconds_now();
        REQUIRE(wait());
        REQUIRE(seconds_now() - start >= wait_ms / 1000.0 - 0.001);
    }
}

// Ends by itself, to show that no wait is put off for ever by one snapshot after another.
void waiting_alone() { wait_in_each(); }

void waiting_on_threads() {
    const Background waiters{wait_in_each, wait_in_each};
    wait_in_each();
}

// Each wait has a thread, and may end only when the input does, which raises SIGALRM.
void wait_for_ever_in(std::initializer_list<std::function<bool()>> endless) {
    signal(SIGALRM, count_signal);
    static std::atomic<bool> ending;
    std::vector<std::thread> threads;
    static std::atomic<size_t> returned;
    for (const auto& wait : endless) {
        threads.emplace_back([&wait] {
            REQUIRE(wait() && errno == EINTR && ending);
            returned++;
        });
    }
    sigset_t trigger;
    sigemptyset(&trigger);
    sigaddset(&trigger, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &trigger, nullptr);
    hold();
    for (ending = true; returned < threads.size(); usleep(1000)) {
        for (std::thread& thread : threads) pthread_kill(thread.native_handle(), SIGALRM);
    }
    for (std::thread& thread : threads) thread.join();
}

void waiting_for_ever() {
    wait_for_ever_in({[] { return pause() < 0; }, [] { return sleep(1000) > 0; },
                      [] { return poll(nullptr, 0, -1) < 0; },
                      [] { return select(0, nullptr, nullptr, nullptr, nullptr) < 0; },
                      [] {
                          sigset_t none;
                          sigemptyset(&none);
                          return sigsuspend(&none) < 0;
                      }});
}

void waiting_on_sockets() {
    int ends[2];
    const timeval long_time{1000, 0};
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    for (const int end : ends)
        REQUIRE(setsockopt(end, SOL_SOCKET, SO_RCVTIMEO, &long_time, sizeof long_time) == 0);
    char byte = 0;
    wait_for_ever_in(
        {[&] { return recv(ends[0], &byte, 1, 0) < 0; }, [&] { return read(ends[1], &byte, 1) < 0; }});
}

// After a shutdown, poll reports input on a datagram socket, but only a call that would wait returns.
void woken_by_shutdown() {
    int ends[2];
    const timeval long_time{1000, 0};
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 &&
            setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &long_time, sizeof long_time) == 0);
    const std::jthread receiver([&ends] {
        char byte = 0;
        REQUIRE(recv(ends[0], &byte, 1, 0) == 0);
    });
    hold();
    REQUIRE(shutdown(ends[0], SHUT_RD) == 0);
}

// As when a snapshot's copy ends while the profiler's handler runs.
void queue_control_signal_behind_trigger() {
    constexpr int control_signal = 33;
    const uint64_t mask = uint64_t{1} << (control_signal - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, nullptr, sizeof mask);
    sigqueue(getpid(), control_signal, {});
    raise(SIGUSR1);
}

// Each wait lets in only SIGALRM, so SIGUSR1 arrives just as that signal's handler has ended the wait.
void woken_under_a_mask() {
    signal(SIGALRM, [](int /*number*/) { queue_control_signal_behind_trigger(); });
    sigset_t only_alarm, others;
    sigemptyset(&only_alarm);
    sigaddset(&only_alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &only_alarm, nullptr);
    sigfillset(&others);
    sigdelset(&others, SIGALRM);
    const int poller = epoll_create1(0);
    epoll_event event{};
    const std::function<int()> masked_waits[] = {
        [&] { return ppoll(nullptr, 0, nullptr, &others); },
        [&] { return pselect(0, nullptr, nullptr, nullptr, nullptr, &others); },
        [&] { return epoll_pwait(poller, &event, 1, -1, &others); }, [&] { return sigsuspend(&others); }};
    for (const auto& wait : masked_waits) {
        raise(SIGALRM);
        REQUIRE(wait() < 0 && errno == EINTR);
    }
    hold();
}

void errno_and_registers() {
    const auto watch = [] {
        volatile int* error = &errno;
        *error = EILSEQ;
        double sum = 0;
        for (int i = 0; i < 10000; i++) sum += *error;
        churn();
        REQUIRE(*error == EILSEQ && sum == 10000.0 * EILSEQ);
    };
    const Background watcher{watch};
    repeat(watch);
}

void time_out_on_a_socket() {
    int ends[2];
    const timeval timeout{0, 300'000};
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
        REQUIRE(setsockopt(ends[0], SOL_SOCKET, option, &timeout, sizeof timeout) == 0);
        char byte = 0;
        double start = 0;
        ssize_t result = 0;
        do {
            start = seconds_now();
            result = option == SO_RCVTIMEO ? recv(ends[0], &byte, 1, 0) : write(ends[0], &byte, 1);
        } while (result == 1);
        REQUIRE(errno == EAGAIN && seconds_now() - start >= 0.29);
    }
}

// The last thread is cancelled in its wait, which unwinds its stack from wherever the wait was resumed.
void timing_out_on_sockets() {
    time_out_on_a_socket();
    static bool was_unwound = false;
    std::thread cancelled([] {
        struct Witness {
            ~Witness() { was_unwound = true; }
        } witness;
        int ends[2];
        const timeval timeout{1000, 0};
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
                setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
        char byte = 0;
        REQUIRE(read(ends[0], &byte, 1) == 1);
    });
    std::thread(time_out_on_a_socket).join();
    pthread_cancel(cancelled.native_handle());
    cancelled.join();
    REQUIRE(was_unwound);
}

// For a wrapper that makes time pass quickly.
void waiting_for_an_hour() { REQUIRE(poll(nullptr, 0, 3'600'000) == 0); }

// The kernel's view, as a runtime that installs its handlers itself has it.
struct KernelAction {
    void (*handler)(int, siginfo_t*, void*);
    unsigned long flags;
    void (*restorer)();
    uint64_t mask;
};

// A handler that was read past libc is called as the previous one, and put back through libc.
void chained_handlers() {
    static KernelAction first{};
    signal(SIGHUP, count_signal);
    REQUIRE(syscall(SYS_rt_sigaction, SIGHUP, nullptr, &first, sizeof first.mask) == 0);
    REQUIRE(signal(SIGHUP, [](int number) { first.handler(number, nullptr, nullptr), handled += 10; }) ==
            count_signal);
    REQUIRE(raise(SIGHUP) == 0 && handled == 11);
    struct sigaction action {};
    action.sa_sigaction = first.handler;
    REQUIRE(sigaction(SIGHUP, &action, nullptr) == 0 && raise(SIGHUP) == 0 && handled == 12);
    REQUIRE(sigaction(SIGHUP, nullptr, &action) == 0 && (action.sa_flags & SA_SIGINFO) == 0);
    hold();
}

void count_alarms_past_libc() {
    KernelAction action{};
    signal(SIGHUP, count_signal);
    REQUIRE(syscall(SYS_rt_sigaction, SIGHUP, nullptr, &action, sizeof action.mask) == 0);
    action.handler = [](int /*number*/, siginfo_t* /*info*/, void* /*context*/) { handled++; };
    action.flags &= ~SA_RESTART;
    REQUIRE(syscall(SYS_rt_sigaction, SIGALRM, &action, nullptr, sizeof action.mask) == 0);
}

// The kernel repeats this read after each snapshot. The signal that comes later must end it.
void reading_until_an_alarm() {
    count_alarms_past_libc();
    int ends[2];
    char byte = 0;
    REQUIRE(pipe(ends) == 0);
    say("ready");
    REQUIRE(read(ends[0], &byte, 1) < 0 && errno == EINTR && handled == 1);
}

// Each takes long enough for snapshots to come in between.
void copying_files() {
    constexpr ssize_t size = 100 << 20;
    const int source = memfd_create("source", 0), target = memfd_create("target", 0);
    REQUIRE(ftruncate(source, size) == 0);
    const int device = open("/dev/urandom", O_RDONLY);
    std::vector<char> bytes(size / 5);
    for (int round = 0; round < 3; round++) {
        off_t sent = 0, copied = 0;
        REQUIRE(ftruncate(target, 0) == 0 && lseek(target, 0, SEEK_SET) == 0);
        REQUIRE(sendfile(target, source, &sent, INT32_MAX) == size && sent == size);
        REQUIRE(ftruncate(target, 0) == 0 && lseek(target, 0, SEEK_SET) == 0);
        REQUIRE(copy_file_range(source, &copied, target, nullptr, SSIZE_MAX, 0) == size && copied == size);
        REQUIRE(pread(device, bytes.data(), bytes.size(), 0) == size / 5);
    }
}

// Its signal comes right behind a snapshot's, and must end the wait.
void handler_past_libc() {
    count_alarms_past_libc();
    sigset_t both, none;
    sigemptyset(&none);
    both = none;
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGALRM);
    sigprocmask(SIG_BLOCK, &both, nullptr);
    raise(SIGALRM);
    REQUIRE(sigsuspend(&none) < 0 && handled == 1);
    raise(SIGUSR1);
    raise(SIGALRM);
    REQUIRE(ppoll(nullptr, 0, nullptr, &none) < 0 && handled == 2);
    hold();
}

// Each shell sends itself the signal, and survives only if it has inherited that it is ignored.
void ignoring_the_trigger() {
    signal(SIGUSR1, SIG_IGN);
    unsetenv("LD_PRELOAD");
    const char* survives = "kill -USR1 $$";
    REQUIRE(system(survives) == 0 && pclose(popen(survives, "r")) == 0);
    const char* words[] = {"sh", "-c", survives, nullptr};
    for (const auto spawn : {posix_spawn, posix_spawnp}) {
        pid_t child = 0;
        int status = -1;
        REQUIRE(spawn(&child, "/bin/sh", nullptr, nullptr, const_cast<char**>(words), environ) == 0);
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    hold();
}

// Its parent stops it at ever other moments of a snapshot, and must hear of each stop.
void stopped_during_snapshots() {
    const pid_t child = fork();
    if (child == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        memset(keep(malloc(100 << 20)), 1, 100 << 20);
        const Background threads{churn, pause, pause};
        raise(SIGSTOP);
        for (;;) pause();
    }
    int status = 0;
    for (int round = 0; round < 150; round++) {
        REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        kill(-child, SIGCONT);
        usleep(round % 2 == 0 ? 20'000 : 0);
        kill(child, SIGUSR1);
        usleep(round % 30 * 100);
        kill(round % 3 == 0 ? -child : child, round % 4 == 0 ? SIGTSTP : SIGSTOP);
    }
    REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    kill(-child, SIGKILL);
}

// Its timeouts end although snapshots come more often. Its registers stay as they were.
void time_out_inline() {
    const int poller = epoll_create1(0);
    epoll_event event{};
    const double start = seconds_now();
    long result = SYS_epoll_wait, count = 1;
    register long timeout asm("r10") = wait_ms;
    double kept = start;
    asm volatile("mov $232, %%eax; syscall"
                 : "+a"(result), "+d"(count), "+r"(timeout), "+x"(kept)
                 : "D"(poller), "S"(&event)
                 : "rcx", "r11", "memory");
    REQUIRE(result == 0 && count == 1 && timeout == wait_ms && kept == start);
    REQUIRE(seconds_now() - start >= wait_ms / 1000.0 - 0.001);
}

void time_out_inline_on_both_stacks() {
    time_out_inline();
    ucontext_t own, coroutine;
    std::vector<char> stack(32 << 10);
    getcontext(&coroutine);
    coroutine.uc_stack = {stack.data(), 0, stack.size()};
    coroutine.uc_link = &own;
    makecontext(&coroutine, time_out_inline, 0);
    swapcontext(&own, &coroutine);
}

void timing_out_inline() {
    time_out_inline_on_both_stacks();
    std::thread(time_out_inline_on_both_stacks).join();
}

void writing_short() {
    const Background other_thread{churn};
    int ends[2];
    const std::string data(1 << 20, 'd');
    REQUIRE(pipe2(ends, O_NONBLOCK) == 0);
    const ssize_t written = write(ends[1], data.data(), data.size());
    REQUIRE(written > 0 && static_cast<size_t>(written) < data.size());
}

}  // namespace

int main(int /*count*/, char** words) {
    REQUIRE(errno == 0);
    return run_scenario(words, {SCENARIO(own_handler),
                                SCENARIO(handler_flags),
                                SCENARIO(family),
                                SCENARIO(all_blocked),
                                SCENARIO(waiting_alone),
                                SCENARIO(waiting_on_threads),
                                SCENARIO(waiting_for_ever),
                                SCENARIO(waiting_on_sockets),
                                SCENARIO(woken_by_shutdown),
                                SCENARIO(timing_out_on_sockets),
                                SCENARIO(woken_under_a_mask),
                                SCENARIO(errno_and_registers),
                                SCENARIO(chained_handlers),
                                SCENARIO(handler_past_libc),
                                SCENARIO(ignoring_the_trigger),
                                SCENARIO(stopped_during_snapshots),
                                SCENARIO(writing_short),
                                SCENARIO(waiting_for_an_hour),
                                SCENARIO(reading_until_an_alarm),
                                SCENARIO(copying_files),
                                SCENARIO(timing_out_inline),
                                SCENARIO(alarms_for_main)});
}
