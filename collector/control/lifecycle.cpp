#include "control/lifecycle.h"

#include <pthread.h>

#include <cstdlib>

#include "control/control_signal.h"
#include "control/limit_watch.h"
#include "control/protocol.h"
#include "control/senders.h"
#include "control/service.h"
#include "control/settings.h"
#include "control/size_triggers.h"
#include "control/timer.h"
#include "control/trigger_signal.h"
#include "declared/forks.h"
#include "ledger/heap_size.h"
#include "ledger/jemalloc.h"
#include "system/message.h"
#include "waits/main_thread.h"

namespace mi::control {
namespace {

// jemalloc may start at any time, so the forking thread notes whether it has taken its locks.
constinit thread_local ledger::jemalloc::ForkHandlers allocator{};

// jemalloc maps memory while it holds its locks, so they are taken before ours. Like glibc, we skip the
// allocator's locks if there is only one thread, since it may be forking in a signal handler that interrupted
// malloc.
void prepare_fork() {
    declared::before_fork();
    allocator =
        __libc_single_threaded != 0 ? ledger::jemalloc::ForkHandlers{} : ledger::jemalloc::fork_handlers();
    if (allocator.before != nullptr) allocator.before();
    before_fork();
}

void resume_parent() {
    after_fork_in_parent();
    if (allocator.in_parent != nullptr) allocator.in_parent();
    declared::after_fork_in_parent();
    catch_up();
}

void start_child() {
    after_fork_in_child();
    if (allocator.in_child != nullptr) allocator.in_child();
    declared::after_fork_in_child();
    ledger::heap_size::after_fork_in_child();
    restart_size_triggers();
    restart_limit_watch();
    waits::forget_disturbances();
    reset_trigger_after_fork();
    if (!has_service_ended()) start_timer();
}

// Waits for the snapshots at exit: in a container, the copy would be killed when process 1 ends.
void finish_at_exit(int /*status*/, void* /*argument*/) {
    if (!is_served_process()) return;
    stop_timer();
    want_peak_snapshot_at_exit();
    if (settings().at_peak) finish_snapshots(3600 * system::second);
    if (settings().at_exit) want_snapshot(Trigger::exit);
    finish_snapshots(3600 * system::second);
}

}  // namespace

void start(char** environment, const std::optional<format::GapRecord>& blind_spot) {
    read_settings(environment);
    start_service(blind_spot);
    // These are registered before any of the program's handlers, so they run closest to the fork and last at
    // exit. The program's fork handlers may therefore allocate, and what its destructors free is not in the
    // snapshot.
    pthread_atfork(prepare_fork, resume_parent, start_child);
    if (settings().at_exit || settings().at_peak || settings().limit_percent != 0)
        on_exit(finish_at_exit, nullptr);

    if (settings().signal != 0) start_record_of_senders();
    take_control_signal();
    take_trigger_signal();
    start_timer();
    start_limit_watch();
    watch_heap_size();
}

void before_immediate_exit() {
    if (!settings().at_peak || !can_await_snapshots()) return;
    want_peak_snapshot_at_exit();
    await_snapshots();
}

void stop_taking_snapshots(std::string_view call) {
    if (!is_served_process()) return;
    stop_timer();
    give_trigger_back();
    finish_snapshots(10 * system::second);
    give_control_signal_back();
    end_service();
    waits::forget_disturbances();
    if (settings().at_exit || settings().at_peak || settings().limit_percent != 0 ||
        settings().interval_ms != 0 || settings().growth != 0) {
        system::report(system::Message("no more snapshots of ", settings().program,
                                       ": it installs a seccomp filter that would kill it for ", call)
                           .view());
    }
}

LeavingByExec::LeavingByExec() : is_served_(is_served_process()) {
    if (is_served_) {
        stop_timer();
        finish_snapshots(10 * system::second);
        system::set_signal_action(control_signal, system::SignalAction::ignoring());
    }
}

LeavingByExec::~LeavingByExec() {
    const system::ErrnoKept errno_kept;
    if (is_served_) {
        take_control_signal();
        start_timer();
        serve_now();
    }
}

}  // namespace mi::control
