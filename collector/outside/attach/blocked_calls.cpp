#include "outside/attach/blocked_calls.h"

#include <climits>

#include "outside/attach/filters.h"
#include "outside/attach/rest_of_call.h"
#include "system/text.h"
#include "waits/ring_waits.h"
#include "waits/timeouts.h"

namespace mi::attach {
namespace {

using Form = waits::TimeoutArgument::Form;
using Kind = Channel::Kind;
using waits::Call;
using waits::Interruption;

constexpr int64_t short_sleep = 20 * system::millisecond;

uint64_t take_hexadecimal(std::string_view& text) {
    const std::string_view number = system::take_until(text, ' ');
    return system::leading_number(number.substr(std::min<size_t>(number.size(), 2)), 16);
}

bool has_restart_record(long number) {
    return number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_poll ||
           number == SYS_futex;
}

// Other clocks do not run at the pace of the scheduler's, with which we measure the sleep.
bool is_on_steady_clock(const Call& call) {
    return waits::clock_of(call) == CLOCK_MONOTONIC || waits::clock_of(call) == CLOCK_BOOTTIME;
}

// Whether the call may already have part of its result, to which no further call could add the rest.
bool gathers_results(const Call& call) {
    switch (call.number) {
        case SYS_recvmmsg:
            return call.integer(2) > 1 && (waits::message_flags(call) & MSG_WAITFORONE) == 0;
        case SYS_sendmmsg:
            return true;
        case SYS_recvmsg:
            return (waits::message_flags(call) & MSG_WAITALL) != 0;
        case SYS_io_getevents:
        case SYS_io_pgetevents:
            return call.arguments[1] > 1;
        default:
            return false;
    }
}

// A stop puts the thread's own signal mask back for a moment, which would let in what only the call blocks.
bool may_hold_back_signal(pid_t thread, const Call& call) {
    const bool takes_mask = call.number == SYS_ppoll || call.number == SYS_pselect6 ||
                            call.number == SYS_rt_sigsuspend || call.number == SYS_epoll_pwait ||
                            call.number == SYS_epoll_pwait2 || call.number == SYS_io_pgetevents ||
                            call.number == SYS_io_uring_enter;
    const Signals signals = takes_mask ? signals_of(thread) : Signals{};
    return ((signals.pending | signals.pending_for_process) & signals.blocked) != 0;
}

}  // namespace

void BlockedCalls::prepare(const std::vector<pid_t>& threads) { clock_.calibrate(threads); }

bool BlockedCalls::forgets_deadline(const Call& call) const {
    const waits::TimeoutArgument timeout = waits::timeout_argument(call);
    return timeout && !timeout.is_updated && (has_filter_ || !has_restart_record(call.number));
}

BlockedCalls::Risk BlockedCalls::risk_on_descriptor(const Call& call) const {
    const bool is_output = waits::is_output(call.number);
    const Channel channel = descriptors_.channel_of(call.integer(0), is_output);
    if (channel.kind == Kind::file) return {Harm::none};
    const bool may_have_timeout = channel.timeout || channel.kind == Kind::unknown;
    // A second connect fails in another way when its time is up.
    if (call.number == SYS_connect) return {may_have_timeout ? Harm::certain : Harm::none};
    if (channel.waits_for_more) return {Harm::certain};
    if (expects_to_poll_ && code_.has_room() && channel.timeout && channel.is_quiet_socket &&
        input_without_waiting(call))
        return {Harm::deadline, channel.timeout};
    const bool is_whole_or_nothing =
        channel.kind == Kind::packets ||
        (channel.kind == Kind::pipe && call.number == SYS_write && call.arguments[2] <= PIPE_BUF);
    const bool moves_in_parts = is_output || (waits::message_flags(call) & MSG_WAITALL) != 0;
    if (!moves_in_parts || is_whole_or_nothing) return {may_have_timeout ? Harm::grows_in_time : Harm::none};
    const bool is_mended_exactly = !has_filter_ && code_.has_room() && channel.kind != Kind::unknown;
    return {is_mended_exactly || insists_ ? Harm::grows_in_time : Harm::certain};
}

BlockedCalls::Risk BlockedCalls::risk_of_stop(const Call& call, uintptr_t pc) const {
    // A lingering close leaves no descriptor to wait on again.
    if (call.number == SYS_close || gathers_results(call)) return {Harm::certain};
    if (waits::interruption_of(call.number) == Interruption::of_descriptor) return risk_on_descriptor(call);
    if (call.number == SYS_io_uring_enter && (call.integer(1) > 0 || call.integer(2) > 1))
        return {Harm::grows_in_time};
    if (!forgets_deadline(call)) return {Harm::none};
    // Mending changes the timeout's argument register. That is safe in libc, whose wrappers do not use it
    // after the call.
    const auto timeout = libc_.contains(pc) && is_on_steady_clock(call) ? timeout_of(call) : std::nullopt;
    return {timeout ? Harm::deadline : Harm::grows_in_time, timeout};
}

Glance BlockedCalls::glance_at(pid_t thread) {
    const std::string text = read_thread_file(thread, "syscall");
    Glance glance;
    if (text.empty() || text[0] < '0' || text[0] > '9') return glance;
    std::string_view fields = text;
    Call& call = glance.call.emplace();
    call.number = static_cast<long>(system::leading_number(system::take_until(fields, ' ')));
    for (long& argument : call.arguments) argument = static_cast<long>(take_hexadecimal(fields));
    glance.sp = take_hexadecimal(fields);
    glance.pc = take_hexadecimal(fields);

    const auto [harm, timeout] =
        may_hold_back_signal(thread, call) ? Risk{Harm::certain} : risk_of_stop(call, glance.pc);
    if (harm == Harm::none) return glance;
    glance.timeout = timeout;
    const auto length = glance.sleep.emplace(clock_.sleep_of(thread)).length;
    const bool is_short = length && *length < short_sleep;
    // A sleep that seems longer than its timeout was measured on the wrong processor's clock.
    const bool is_known = timeout && length && *length < *timeout;
    glance.must_sleep_on = harm == Harm::certain || !(is_short || is_known);
    may_have_reset_timeout_ |= !glance.must_sleep_on && !is_known;
    return glance;
}

bool BlockedCalls::depends_on_filters(pid_t thread) {
    const auto call = expects_to_poll_ ? std::nullopt : glance_at(thread).call;
    return call && input_without_waiting(*call) && risk_on_descriptor(*call).harm == Harm::grows_in_time;
}

void BlockedCalls::learn_filters_from(pid_t thread) {
    expects_to_poll_ = std::ranges::all_of(std::array{SYS_recvfrom, SYS_recvmsg}, [&](long number) {
        return may_wait_in_poll(thread, *input_without_waiting(Call::of(number)));
    });
}

bool BlockedCalls::may_wait_in_poll(pid_t thread, const Call& input) const {
    const auto is_allowed = [&](const Call& call) {
        return filters_allow(thread, call, code_.site_of(call.number));
    };
    return !has_filter_ || (is_allowed(Call::of(SYS_ppoll, nullptr, 1)) && is_allowed(Call::of(SYS_fstat)) &&
                            is_allowed(input));
}

void BlockedCalls::outlast_short_sleeps() {
    if (std::exchange(may_have_reset_timeout_, false)) system::nap(short_sleep + system::millisecond);
}

std::optional<int64_t> BlockedCalls::timeout_of(const Call& call) const {
    const waits::TimeoutArgument timeout = waits::timeout_argument(call);
    if (timeout.form == Form::milliseconds) return waits::read_timeout(call);
    timespec time{};
    if (timeout.form != Form::timespec || !memory_.read(call.arguments[timeout.index], &time, sizeof time))
        return std::nullopt;
    Call with_own_copy = call;
    with_own_copy.arguments[timeout.index] = system::as_argument(&time);
    return waits::read_timeout(with_own_copy);
}

// The new timeout may be stored below the red zone. The kernel reads it as soon as the call restarts, and a
// signal handler that overwrites it before then also ends the call.
void BlockedCalls::shorten_timeout(pid_t thread, Registers& registers, int64_t left) {
    Call call = call_in(registers);
    if (const auto input = input_without_waiting(call)) {
        if (may_wait_in_poll(thread, *input))
            code_.divert(registers, TimedInput{*input, left, descriptors_.inode_of(call.integer(0))});
        return;
    }
    const waits::TimeoutArgument timeout = waits::timeout_argument(call);
    const timespec time = system::as_timespec(left);
    const uintptr_t place = SpareCode::place_for_data(registers, sizeof time);
    if (timeout.form == Form::milliseconds) {
        call.arguments[timeout.index] = (left + system::millisecond - 1) / system::millisecond;
    } else if (memory_.write_data(place, &time, sizeof time)) {
        call.arguments[timeout.index] = static_cast<long>(place);
    }
    set_arguments(registers, call);
}

bool BlockedCalls::finish_transfer(Registers& registers) {
    auto rest = rest_of_call(registers, memory_, descriptors_);
    if (rest && has_filter_) rest->poll_timeout_ms.reset();
    return rest && code_.divert(registers, *rest);
}

bool BlockedCalls::mend(pid_t thread, const Glance& before, Registers& registers) {
    if (!is_leaving_call(registers)) return false;
    const Call call = call_in(registers);
    const auto result = result_in(registers);
    // A call that a seccomp filter has trapped has not been made, and seems to have returned its own number.
    if (result == call.number && (signals_of(thread).pending & system::signal_bit(SIGSYS)) != 0) return false;
    if (result >= 0) return finish_transfer(registers);
    const bool has_failed = result == -EINTR && call.number != SYS_close &&
                            (call.number != SYS_futex || waits::is_futex_wait(call));
    const bool avoids_record =
        result == restart_by_record && has_filter_ && call.number != SYS_restart_syscall;
    if (!has_failed && !avoids_record && !(result == restart_unless_handled && forgets_deadline(call)))
        return false;

    set_result(registers, restart_unless_handled);
    // The stop itself counts as one more sleep. With any other count, the thread has woken since, and this is
    // not the wait that we measured.
    if (before.timeout && before.sleep->length && before.call->number == call.number &&
        SleepClock::count_sleeps(thread) == before.sleep->number + 1)
        shorten_timeout(thread, registers, std::max<int64_t>(*before.timeout - *before.sleep->length, 1));
    return true;
}

}  // namespace mi::attach
