// Programs that check where and when their signals arrive, while they are sent snapshots.
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>

#include <csignal>

#include "host.h"

namespace {

std::atomic<pid_t> handling_thread{0};
std::atomic<int> value{0};

void install(int signal, int flags) {
    struct sigaction action {};
    action.sa_sigaction = [](int /*number*/, siginfo_t* info, void* /*context*/) {
        value = info->si_value.sival_int;
        handling_thread = gettid();
    };
    action.sa_flags = SA_SIGINFO | flags;
    REQUIRE(sigaction(signal, &action, nullptr) == 0);
}

bool is_paused(pid_t process) {
    char text[4096] = "";
    FILE* status = fopen(("/proc/" + std::to_string(process) + "/status").c_str(), "r");
    REQUIRE(fread(text, 1, sizeof text - 1, status) > 0 && fclose(status) == 0);
    return strstr(text, "SigBlk:\tffff") != nullptr;
}

// A child starts a snapshot, and calls `send` as soon as it sees the main thread in the profiler's handler.
void send_during_pause(
    const std::function<void()>& send, const std::function<void()>& meanwhile = [] {}) {
    const pid_t program = getpid();
    handling_thread = 0;
    const pid_t child = fork();
    if (child == 0) {
        kill(program, SIGUSR1);
        for (const double start = seconds_now(); !is_paused(program) && seconds_now() < start + 0.02;) {
        }
        send();
        _exit(0);
    }
    meanwhile();
    while (handling_thread == 0) usleep(1000);
    REQUIRE(handling_thread == program && waitpid(child, nullptr, 0) == child);
}

// The heap makes the pause last. The idle thread would take the signals meanwhile.
void to_the_main_thread() {
    memset(keep(malloc(50 << 20)), 1, 50 << 20);
    const Background idle{[] { usleep(10'000); }};
    usleep(20'000);
    const pid_t program = getpid();
    install(SIGRTMIN + 2, 0);
    timer_t timer{};
    sigevent event{};
    event.sigev_signo = SIGRTMIN + 2;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    for (int round = 1; round <= 10; round++) {
        send_during_pause([=] { sigqueue(program, SIGRTMIN + 2, {.sival_int = round}); });
        REQUIRE(value == round);
        install(SIGHUP, SA_RESETHAND);
        send_during_pause([=] { kill(program, SIGHUP); });
        REQUIRE(signal(SIGHUP, SIG_IGN) == SIG_DFL);
        send_during_pause([] {},
                          [&] {
                              const itimerspec soon{{}, {0, round * 300'000L}};
                              timer_settime(timer, 0, &soon, nullptr);
                          });
    }
}

// Only the call's own mask blocks the signal, which must wait until the call has returned.
template <class Wait>
void wait_with_signals_held(Wait wait) {
    const pid_t waiter = gettid();
    handling_thread = 0;
    std::atomic<bool> was_early{false};
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    std::thread sender([&] {
        for (char text[4096] = ""; strstr(text, "SigBlk:\t0000000000000001") == nullptr; usleep(1000)) {
            FILE* status = fopen(("/proc/self/task/" + std::to_string(waiter) + "/status").c_str(), "r");
            REQUIRE(fread(text, 1, sizeof text - 1, status) > 0 && fclose(status) == 0);
        }
        tgkill(getpid(), waiter, SIGHUP);
        usleep(100'000);
        was_early = handling_thread != 0;
        REQUIRE(write(ends[1], "x", 1) == 1);
    });
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGHUP);
    REQUIRE(wait(ends[0], &mask) == 1 && handling_thread == waiter);
    sender.join();
    sigprocmask(SIG_BLOCK, nullptr, &mask);
    REQUIRE(!was_early && sigismember(&mask, SIGHUP) == 0);
}

void wait_in_each_with_a_mask() {
    wait_with_signals_held([](int file, const sigset_t* mask) {
        pollfd input{file, POLLIN, 0};
        return ppoll(&input, 1, nullptr, mask);
    });
    wait_with_signals_held([](int file, const sigset_t* mask) {
        epoll_event event{EPOLLIN, {}};
        const int poller = epoll_create1(0);
        epoll_ctl(poller, EPOLL_CTL_ADD, file, &event);
        return epoll_pwait(poller, &event, 1, 1'000'000, mask);
    });
}

void held_by_a_mask() {
    install(SIGHUP, 0);
    wait_in_each_with_a_mask();
    std::thread(wait_in_each_with_a_mask).join();
}

}  // namespace

int main(int /*count*/, char** words) {
    return run_scenario(words, {SCENARIO(to_the_main_thread), SCENARIO(held_by_a_mask)});
}
