#include "outside/attach/sleep_clock.h"

#include <sched.h>

#include "outside/attach/process_files.h"
#include "system/text.h"

namespace mi::attach {

// "se.exec_start    :    893907.729348" is in milliseconds, with six decimals.
std::optional<int64_t> SleepClock::last_run_of(pid_t thread) {
    const std::string text = read_thread_file(thread, "sched");
    const size_t line = text.find("\nse.exec_start");
    if (line == std::string::npos) return std::nullopt;
    std::string_view value = std::string_view(text).substr(text.find(':', line) + 1);
    const auto milliseconds = static_cast<int64_t>(system::leading_number(system::take_until(value, '.')));
    if (milliseconds == 0) return std::nullopt;
    return milliseconds * system::millisecond + static_cast<int64_t>(system::leading_number(value));
}

uint64_t SleepClock::count_sleeps(pid_t thread) {
    return system::leading_number(
        system::status_field(read_thread_file(thread, "status"), "voluntary_ctxt_switches"));
}

std::optional<int64_t> SleepClock::lag_of(pid_t thread) {
    constexpr int processor_field = 39;
    const uint64_t processor = stat_field(thread, processor_field);
    const auto [entry, is_new] = lags_.try_emplace(processor);
    cpu_set_t usual{}, one{};
    if (!is_new || processor >= CPU_SETSIZE || sched_getaffinity(0, sizeof usual, &usual) != 0)
        return entry->second;
    CPU_SET(processor, &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) return std::nullopt;
    // Asking for its own CPU time makes the kernel note when this thread last ran.
    system::now_ns(CLOCK_THREAD_CPUTIME_ID);
    if (const auto own = last_run_of(system::thread_id())) entry->second = system::now_ns() - *own;
    sched_setaffinity(0, sizeof usual, &usual);
    return entry->second;
}

void SleepClock::calibrate(const std::vector<pid_t>& threads) {
    lags_.clear();
    for (const pid_t thread : threads) lag_of(thread);
}

Sleep SleepClock::sleep_of(pid_t thread) {
    const auto lag = lag_of(thread);
    Sleep sleep{std::nullopt, count_sleeps(thread)};
    const int64_t now = system::now_ns();
    // NTP may slow CLOCK_MONOTONIC down by 0.05%.
    if (const auto last_run = lag ? last_run_of(thread) : std::nullopt)
        sleep.length = std::max<int64_t>(now - *lag - *last_run, 0) / 1000 * 999;
    return sleep;
}

}  // namespace mi::attach
