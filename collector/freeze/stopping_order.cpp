#include "freeze/stopping_order.h"

#include "system/kernel.h"
#include "system/scratch.h"

namespace mi::freeze {

void read_cpu_times(std::span<TimedThread> threads) {
    for (TimedThread& thread : threads) {
        if (may_read_cpu_clocks) thread.cpu_time = system::now_ns(cpu_clock_of(thread.id));
    }
}

void sort_busiest_last(std::span<pid_t> threads, pid_t main_thread, ReadCpuTimes read) {
    if (size_of_wave(threads.size()) == threads.size()) return;
    const std::span timed(system::scratch_array<TimedThread>(threads.size()), threads.size());
    std::ranges::transform(threads, timed.begin(), [](pid_t id) { return TimedThread{0, id}; });
    read(timed);
    std::ranges::sort(timed, {}, [main_thread](const TimedThread& thread) {
        return thread.id == main_thread ? INT64_MAX : thread.cpu_time;
    });
    std::ranges::transform(timed, threads.begin(), &TimedThread::id);
}

}  // namespace mi::freeze
