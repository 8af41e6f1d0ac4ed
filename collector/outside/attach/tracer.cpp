#include "outside/attach/tracer.h"

#include <sys/ptrace.h>

namespace mi::attach {
namespace {

using State = TracedThread::State;
using system::call;

constexpr int64_t patience = 500 * system::millisecond;

void continue_to_halt(pid_t thread, int signal) {
    call(SYS_ptrace, PTRACE_INTERRUPT, thread, nullptr, nullptr);
    call(SYS_ptrace, PTRACE_CONT, thread, nullptr, signal);
}

// Whether a signal to the process is pending that this thread would take.
bool has_signal_to_take(pid_t thread) {
    const Signals signals = signals_of(thread);
    return (signals.pending_for_process & ~signals.blocked) != 0;
}

// The kernel offers a signal to the main thread first, and programs count on that, for example to end a wait
// with alarm(). But a pending signal goes to whichever thread resumes first, so the main one gets a head
// start.
void release_ahead(pid_t main) {
    constexpr int64_t longest = 50 * system::millisecond;
    const auto last_run = SleepClock::last_run_of(main);
    call(SYS_ptrace, PTRACE_DETACH, main, nullptr, 0);
    for (const int64_t start = system::now_ns(); system::now_ns() - start < longest;
         system::nap(20 * system::microsecond)) {
        if ((!last_run || SleepClock::last_run_of(main) != last_run) && !has_signal_to_take(main)) return;
    }
}

}  // namespace

bool Tracer::ask(pid_t thread) {
    const Glance glance = calls_.glance_at(thread);
    if (!glance.must_sleep_on) {
        if (!events_.seize(thread)) return false;
        call(SYS_ptrace, PTRACE_INTERRUPT, thread, nullptr, nullptr);
    }
    threads_[thread] = {glance.must_sleep_on ? State::asleep : State::awaited, glance};
    return true;
}

void Tracer::note_stop(pid_t id, TracedThread& thread) {
    Registers registers{};
    thread.registers = {};
    thread.registers.id = id;
    if (call(SYS_ptrace, PTRACE_GETREGS, id, nullptr, &registers) != 0) return;
    thread.is_in_call = is_in_call(registers);
    const Registers programs_own = calls_.undiverted(registers);
    // A thread in a group stop is not mended: SIGSTOP has interrupted its call, as it would have without us.
    const bool is_mended = thread.state == State::stopped && calls_.mend(id, thread.glance, registers);
    freeze::read_traced_thread(thread.registers);
    freeze::read_general_registers(programs_own, thread.registers);
    if (is_mended) call(SYS_ptrace, PTRACE_SETREGS, id, nullptr, &registers);
}

void Tracer::collect() {
    std::erase_if(threads_, [this](auto& entry) {
        const pid_t id = entry.first;
        auto& thread = const_cast<TracedThread&>(entry.second);
        const auto status = thread.state == State::awaited ? events_.take(id) : std::nullopt;
        if (!status) return false;
        const Stop stop(*status);
        if (stop.kind == Stop::Kind::for_signal) continue_to_halt(id, stop.signal);
        if (stop.kind != Stop::Kind::halted && stop.kind != Stop::Kind::with_group)
            return stop.kind == Stop::Kind::ended;
        thread.state = stop.kind == Stop::Kind::halted ? State::stopped : State::stopped_with_group;
        note_stop(id, thread);
        return false;
    });
}

// The kernel does not report the exit of the main thread while other threads live, so this also checks /proc.
void Tracer::await_stops(bool is_cancellable) {
    const auto is_awaited = [](const auto& each) {
        return each.second.state == State::awaited && !each.second.is_overdue;
    };
    int64_t last_progress = system::now_ns();
    for (ptrdiff_t before = PTRDIFF_MAX;; events_.wait(system::millisecond)) {
        collect();
        const ptrdiff_t awaited = std::ranges::count_if(threads_, is_awaited);
        if (awaited < std::exchange(before, awaited)) last_progress = system::now_ns();
        const int64_t idle = system::now_ns() - last_progress;
        if (idle > patience) {
            for (auto& [id, thread] : threads_) thread.is_overdue = true;
        }
        if (awaited == 0 || idle > patience || (is_cancellable && events_.is_cancelled())) return;
        if (idle > 2 * system::millisecond)
            std::erase_if(threads_, [&](const auto& each) {
                return is_awaited(each) && !runs_program_code(each.first);
            });
    }
}

// Lets those of these threads that are inside `code` run until they have left it. In the middle of malloc,
// the heap is inconsistent.
void Tracer::let_leave(const MallocCode& code, std::vector<pid_t> inside) {
    constexpr int most_rounds = 32;
    for (int round = 0; round < most_rounds; round++) {
        std::erase_if(inside, [&](pid_t id) {
            const auto found = threads_.find(id);
            return found == threads_.end() || !found->second.is_in_malloc(code);
        });
        for (const pid_t id : inside) {
            threads_[id] = {};
            call(SYS_ptrace, PTRACE_CONT, id, nullptr, 0);
        }
        if (inside.empty()) return;
        system::nap(20 * system::microsecond);
        for (const pid_t id : inside) call(SYS_ptrace, PTRACE_INTERRUPT, id, nullptr, nullptr);
        await_stops();
    }
}

bool Tracer::ask_patiently(pid_t thread) {
    constexpr int most_tries = 20, most_tries_if_traced = 1000;
    // Another mi-scan may have it for a moment, to reap its copy.
    for (int tries = 0, limit = most_tries; !ask(thread); tries++) {
        if (tries >= limit || !runs_program_code(thread)) return false;
        if (tracer_of(thread) != 0) limit = most_tries_if_traced;
        system::nap(system::millisecond);
        collect();
    }
    return true;
}

// While the main thread is stopped, a thread that runs gets the signals that were meant for it. So the main
// one is stopped after the others have left malloc. Later passes find the threads that have just started.
pid_t Tracer::stop_all(const MallocCode& malloc) {
    constexpr int most_passes = 1000;
    const auto new_threads = [this] {
        std::vector<pid_t> found = threads_with_main_last(process_);
        std::erase_if(found, [this](pid_t id) { return threads_.contains(id) || !runs_program_code(id); });
        return found;
    };
    std::vector<pid_t> wanted = new_threads();
    calls_.prepare(wanted);
    if (wanted.size() > 1) std::erase(wanted, process_);
    for (int pass = 0; pass < most_passes && !wanted.empty(); pass++, wanted = new_threads()) {
        for (size_t count = 0; const pid_t thread : wanted) {
            if (!ask_patiently(thread) && runs_program_code(thread)) return thread;
            // Few calls are then unmended at any moment, in case mi-scan is killed.
            if (++count % 16 == 0) collect();
        }
        await_stops();
        let_leave(malloc, wanted);
    }
    return 0;
}

bool Tracer::stop_one(pid_t thread) {
    if (threads_.contains(thread) || !runs_program_code(thread) || !ask(thread)) return false;
    await_stops(false);
    return threads_.contains(thread) && threads_[thread].state >= State::stopped;
}

bool Tracer::has_woken(pid_t thread) const {
    const std::string call = read_thread_file(thread, "syscall");
    return call.empty() || call.starts_with("running") ||
           SleepClock::count_sleeps(thread) != threads_.at(thread).glance.sleep->number;
}

bool Tracer::let_main_sleep_on() {
    constexpr int64_t longest = 50 * system::millisecond;
    const auto main = threads_.find(process_);
    if (main == threads_.end() || main->second.state != State::stopped || !main->second.glance.call ||
        !main->second.is_in_call ||
        std::ranges::none_of(threads_, [](const auto& each) { return each.second.state == State::asleep; }))
        return true;
    const uint64_t next_sleep = SleepClock::count_sleeps(process_) + 1;
    call(SYS_ptrace, PTRACE_DETACH, process_, nullptr, 0);
    TracedThread& thread = main->second;
    thread.state = State::asleep;
    thread.glance.sleep = {std::nullopt, next_sleep};
    for (const int64_t start = system::now_ns(); has_woken(process_); system::nap(20 * system::microsecond)) {
        if (SleepClock::count_sleeps(process_) > next_sleep || system::now_ns() - start > longest)
            return false;
    }
    const Glance now = calls_.glance_at(process_);
    return sp_in(calls_.undiverted(registers_with(now.pc, now.sp))) == thread.registers.sp();
}

bool Tracer::halt_again(pid_t thread, int signal) {
    for (;;) {
        continue_to_halt(thread, signal);
        const Stop stop(events_.await(thread));
        if (stop.kind == Stop::Kind::ended) threads_.erase(thread);
        if (stop.kind == Stop::Kind::ended || stop.kind == Stop::Kind::with_group) return false;
        if (stop.kind == Stop::Kind::halted) return true;
        signal = stop.kind == Stop::Kind::for_signal ? stop.signal : 0;
    }
}

void Tracer::release() {
    collect();
    if (const auto main = threads_.find(process_);
        threads_.size() > 1 && main != threads_.end() && main->second.state == State::stopped) {
        release_ahead(process_);
        threads_.erase(main);
    }
    std::erase_if(threads_, [](const auto& each) {
        if (each.second.state >= State::stopped) call(SYS_ptrace, PTRACE_DETACH, each.first, nullptr, 0);
        return each.second.state != State::awaited;
    });
}

}  // namespace mi::attach
