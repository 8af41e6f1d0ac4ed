#include "control/service.h"

#include <sys/random.h>
#include <sys/wait.h>

#include "control/copy.h"
#include "control/limit_watch.h"
#include "control/memory_budget.h"
#include "control/preparation.h"
#include "control/protocol.h"
#include "control/settings.h"
#include "control/timer.h"
#include "control/watcher.h"
#include "freeze/fork_events.h"
#include "freeze/own_children.h"
#include "freeze/pause.h"
#include "ledger/blocks.h"

namespace mi::control {
namespace {

using system::call;

constexpr std::string_view trigger_names[] = {"peak",   "interval", "growth", "limit", "failure",
                                              "signal", "command",  "exit",   "hook"};

constinit std::atomic<pid_t> served_process{0};
constinit std::atomic<unsigned> pending{0};  // a bit for each Trigger
constinit std::atomic<bool> needs_service{false};
constinit std::atomic<bool> serving{false};
constinit std::atomic<bool> forking{false};
constinit std::atomic<pid_t> copy{0};
constinit std::atomic<bool> hurried{false};

// One labelled snapshot is under way at a time.
enum class Labelled : uint8_t { none, wanted, whole, failed };
constinit std::atomic<Labelled> labelled{Labelled::none};
constinit system::Text<format::longest_name> wanted_label;

// Used only by the thread that is serving.
constinit system::SideStack<64 << 10> serving_stack;
constinit Assignment assignment;
bool is_labelled = false;
uint64_t number_before = 0;  // of the last whole snapshot

enum class Locking { done, put_off, timed_out };

// Takes both locks, so that the copy finds the tables consistent. A forking thread holds them while it waits
// for libc's locks, one of which the code that we interrupted may hold. So the snapshot is put off until the
// fork is done.
Locking take_locks() {
    const int64_t deadline = system::now_ns() + 5 * system::second;
    for (bool has_first = false;; system::nap(50 * system::microsecond)) {
        has_first = has_first || unwind::learning_lock().try_lock();
        if (has_first && system::regions_lock().try_lock()) return Locking::done;
        const bool put_off = forking;
        if (put_off || system::now_ns() > deadline) {
            if (has_first) unwind::learning_lock().unlock();
            return put_off ? Locking::put_off : Locking::timed_out;
        }
    }
}

void release_locks() {
    system::regions_lock().unlock();
    unwind::learning_lock().unlock();
}

system::Range pages_of(const SnapshotLog* snapshot_log) {
    return {system::address_of(snapshot_log), system::page_up(system::address_of(snapshot_log + 1))};
}

SnapshotLog* new_snapshot_log() {
    auto* snapshot_log = static_cast<SnapshotLog*>(system::map_shared_pages(sizeof(SnapshotLog)));
    if (snapshot_log == nullptr) return nullptr;
    system::claim_region({pages_of(snapshot_log), system::Owner::profiler});
    snapshot_log->process = served_process;
    snapshot_log->run = system::now_ns(CLOCK_REALTIME);
    call(SYS_getrandom, &snapshot_log->run, sizeof snapshot_log->run, GRND_NONBLOCK);
    return snapshot_log;
}

// Keeps the stopped threads stopped until the copy ends. The time is limited, since a supervisor may take a
// longer silence for a hang.
void hold_until_copy_ends() {
    constexpr int64_t longest = 20 * system::second;
    CopyState& state = assignment.snapshot_log->copy;
    state.hold = CopyState::Hold::held;
    if (!hurried) {
        system::report(
            system::Message("the program stays stopped until the snapshot is written: ", state.reason_to_hold)
                .view());
    }
    if (!freeze::await_end_of_copy(copy, longest)) state.hold = CopyState::Hold::given_up;
}

// Returns false if a SIGSTOP has cut the pause short.
bool copy_stopped_process(system::Message& failure) {
    if (freeze::fork_would_wait(assignment.process)) {
        failure.set("the program's userfaultfd would hold up a fork; run it without libmi.so, and attach");
        return true;
    }
    const MemoryBudget budget(assignment.process);
    if (const auto reason = budget.reason_not_to_copy(assignment.process.headroom)) {
        failure = *reason;
        return true;
    }
    CopyState& state = *new (&assignment.snapshot_log->copy) CopyState{};
    if (const auto reason = budget.reason_to_keep_stopped(assignment.process.headroom)) {
        state.reason_to_hold = *reason;
        state.hold = CopyState::Hold::wanted;
    }
    number_before = assignment.snapshot_log->last_number;
    assignment.time_ns = system::now_ns(CLOCK_REALTIME);
    ledger::ages::before_copy();
    const pid_t started = freeze::make_copy([] { return watch_copy(assignment); }, control_signal);
    failure.set("cannot copy the process: ", system::describe_error(-started));
    if (started < 0) return started != -EINTR;
    ledger::ages::after_copy();
    copy = started;
    if (state.hold == CopyState::Hold::wanted) hold_until_copy_ends();
    return true;
}

void start_copy(const ucontext_t& context, system::Message& failure) {
    if (assignment.snapshot_log == nullptr) assignment.snapshot_log = new_snapshot_log();
    if (assignment.snapshot_log == nullptr) {
        failure.set("out of memory");
    } else {
        for (bool is_done = false; !is_done; system::release_all_scratch()) {
            is_done = !freeze::stop_world(context, control_signal, assignment.process, failure);
            if (is_done) continue;
            is_done = copy_stopped_process(failure);
            freeze::resume_world();
        }
    }
}

// Memory has become short while the copy runs.
void stop_for_copy(const ucontext_t& context) {
    const Locking locking = take_locks();
    if (locking == Locking::put_off) return;
    freeze::FrozenProcess process;
    system::Message unused;
    if (locking == Locking::done && freeze::stop_world(context, control_signal, process, unused)) {
        hold_until_copy_ends();
        freeze::resume_world();
    } else {
        assignment.snapshot_log->copy.hold = CopyState::Hold::given_up;
    }
    system::release_all_scratch();
    if (locking == Locking::done) release_locks();
}

bool copy_wants_program_stopped() {
    return copy != 0 && assignment.snapshot_log->copy.hold == CopyState::Hold::wanted;
}

// Returns the triggers that the snapshot serves.
unsigned take_requests(unsigned triggers) {
    using Wanted = Requests::Wanted;
    constexpr unsigned command = 1U << static_cast<int>(Trigger::command);
    assignment.has_contents = settings().contents;
    if (assignment.requests.take_queued(settings().contents ? Wanted::all : Wanted::plain)) {
        triggers |= command;
    } else if (triggers != command) {
        triggers &= ~command;
    } else if (assignment.requests.take_queued(Wanted::with_contents)) {
        assignment.has_contents = true;
    }
    if (has_queued_requests()) pending |= command;
    return triggers;
}

void take_snapshot(const ucontext_t& context) {
    const Locking locking = take_locks();
    if (locking == Locking::put_off) return;
    skip_ticks();
    const auto trigger = static_cast<Trigger>(std::bit_width(take_requests(pending.exchange(0)) | 1) - 1);
    is_labelled = trigger == Trigger::hook;
    assignment.trigger = trigger_names[static_cast<size_t>(trigger)];
    assignment.is_at_peak = trigger == Trigger::peak;
    assignment.is_for_shortage = trigger == Trigger::limit || trigger == Trigger::failure;
    assignment.label = is_labelled ? wanted_label.view() : "";
    system::Message failure("another thread is stuck in mmap or munmap");
    if (locking == Locking::done) {
        start_copy(context, failure);
        release_locks();
    }
    end_preparation();
    if (copy != 0) return;
    resume_ticks();
    report_failure(assignment, failure.view());
    if (is_labelled) labelled = Labelled::failed;
}

void reap_copy() {
    int status = 0;
    // It also fails if the program has reaped the copy itself, with __WALL.
    if (freeze::reap_own_child(copy, &status, __WCLONE | WNOHANG) == 0) return;
    const CopyState& state = assignment.snapshot_log->copy;
    if (status != 0 && state.scanner != 0) {
        // The watcher has failed. If the program adopts orphans, it has inherited the scanner, so reap that
        // too.
        siginfo_t unused{};
        if (call(SYS_waitid, P_PID, state.scanner, &unused, WEXITED | WNOHANG | WNOWAIT, nullptr) == 0)
            freeze::reap_own_child(state.scanner, nullptr, 0);
    }
    if (!state.failure.empty()) {
        print_failure(assignment, state.failure.view());
    } else if (status != 0 && !state.has_reported) {
        remove_draft(*assignment.snapshot_log);
        report_failure(assignment, describe_end_of_copy(status).view());
    }
    copy = 0;
    resume_ticks();
    if (is_labelled)
        labelled = assignment.snapshot_log->last_number != number_before ? Labelled::whole : Labelled::failed;
}

// Keeps serving while `condition` holds. A thread that waits here cannot call mi_hook_poll, so with
// `prepares` this runs the callbacks of that thread's runtimes.
template <class Condition>
void serve_while(Condition condition, bool prepares) {
    for (const int64_t start = system::now_ns(); condition();) {
        serve_now();
        for (declared::Runtime& runtime : declared::runtimes()) {
            if (prepares && runtime.is_callers() && runtime.prepare()) serve_prepared(runtime);
        }
        system::nap(std::min((system::now_ns() - start) / 8, 50 * system::millisecond));
    }
}

}  // namespace

void start_service(const std::optional<format::GapRecord>& blind_spot) {
    assignment.blind_spot = blind_spot;
    served_process = system::process_id();
}

void end_service() { served_process = 0; }

bool has_service_ended() { return served_process == 0; }

bool is_served_process() { return !has_service_ended() && system::process_id() == served_process; }

bool has_copy() { return copy != 0; }

void want_snapshot(Trigger trigger) {
    // An interval that is shorter than a snapshot takes must not make them run back to back.
    if (trigger == Trigger::interval && (copy != 0 || serving)) return;
    pending |= 1U << static_cast<int>(trigger);
}

void serve(const ucontext_t& context) {
    needs_service = true;
    while (needs_service && !serving.exchange(true)) {
        needs_service = false;
        serving_stack.run([&context] {
            if (copy != 0) reap_copy();
            if (copy_wants_program_stopped()) stop_for_copy(context);
            if (copy == 0) look_at_limit_if_due();
            if (copy == 0 && pending != 0 && are_runtimes_prepared(hurried)) take_snapshot(context);
        });
        serving = false;
    }
}

void serve_now() {
    if (is_served_process()) system::queue_signal(served_process, system::thread_id(), control_signal, 0);
}

// The thread that asked the runtime to prepare may still be serving. In that case it forks the copy, and we
// only wait.
void serve_prepared(const declared::Runtime& runtime) {
    serve_now();
    serve_while(
        [&runtime] {
            return runtime.is_ready() && is_served_process() &&
                   std::ranges::none_of(declared::runtimes(), &declared::Runtime::is_awaited);
        },
        false);
}

bool take_labelled_snapshot(std::string_view label) {
    if (!is_served_process()) return false;
    serve_while(
        [] {
            Labelled expected = Labelled::none;
            return !labelled.compare_exchange_strong(expected, Labelled::wanted);
        },
        true);
    wanted_label.set(label);
    want_snapshot(Trigger::hook);
    serve_while([] { return labelled == Labelled::wanted; }, true);
    return labelled.exchange(Labelled::none) == Labelled::whole;
}

// A thread that holds one of our locks must not wait. It can be recognised because it has all signals
// blocked.
bool can_await_snapshots() {
    system::SignalSet blocked = 0;
    call(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &blocked, sizeof blocked);
    return is_served_process() && (blocked & system::signal_bit(control_signal)) == 0;
}

void await_snapshots() {
    if (can_await_snapshots()) finish_snapshots(longest_wait);
}

void finish_snapshots(int64_t limit_ns) {
    const int64_t end = system::now_ns() + limit_ns;
    hurried = true;
    serve_while([end] { return (pending != 0 || serving || copy != 0) && system::now_ns() < end; }, false);
    hurried = false;
}

void before_fork() {
    unwind::learning_lock().lock();
    system::regions_lock().lock();
    forking = true;
}

void after_fork_in_parent() {
    forking = false;
    release_locks();
}

void after_fork_in_child() {
    if (!has_service_ended()) served_process = system::process_id();
    freeze::forget_own_children();
    pending = 0;
    copy = 0;
    serving = forking = hurried = false;
    labelled = Labelled::none;
    forget_preparation();
    assignment.requests.take_queued(Requests::Wanted::all);
    if (const SnapshotLog* parents = std::exchange(assignment.snapshot_log, nullptr)) {
        system::drop_regions(pages_of(parents));
        call(SYS_munmap, parents, sizeof(SnapshotLog));
    }
    release_locks();
}

void catch_up() {
    if ((pending != 0 && copy == 0) || copy_wants_program_stopped()) serve_now();
}

}  // namespace mi::control
