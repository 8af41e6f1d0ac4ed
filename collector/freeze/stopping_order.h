// Stopping and resuming thousands of threads takes tens of milliseconds, and most of them sleep. So those
// that have used the least CPU time are stopped first and resumed last, and the busy ones stand still only
// briefly.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <span>

namespace mi::freeze {

// Threads are not split into waves smaller than this. A single wave is stopped in any order.
inline constexpr size_t smallest_wave = 32;

// Threads are stopped in waves, each of which has the quieter half of those that are left.
constexpr size_t size_of_wave(size_t left) { return left < 2 * smallest_wave ? left : left / 2; }

struct TimedThread {
    int64_t cpu_time;
    pid_t id;
};

// The kernel's id for a thread's CPU clock, as pthread_getcpuclockid gives it.
constexpr clockid_t cpu_clock_of(pid_t thread) {
    constexpr unsigned of_one_thread = 4, by_the_scheduler = 2;
    return static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | of_one_thread | by_the_scheduler);
}

// False once the program has installed a seccomp filter that would kill for it.
inline constinit std::atomic<bool> may_read_cpu_clocks{true};

// Must run on one of the program's threads, since the kernel shows a thread's CPU clock only within its
// process.
using ReadCpuTimes = void (*)(std::span<TimedThread> threads);
void read_cpu_times(std::span<TimedThread> threads);

// For the helper. The main thread comes last, since a signal for the process goes elsewhere while it is held.
void sort_busiest_last(std::span<pid_t> threads, pid_t main_thread, ReadCpuTimes read);

}  // namespace mi::freeze
