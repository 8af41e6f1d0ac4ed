// A thread cannot trace its siblings, and must not open files in the program's descriptor table. So a helper
// process that shares the program's memory stops the threads. It then waits while the "serving" thread, the
// one that takes the snapshot, forks the copy. The helper has no exit signal and is reaped before the pause
// ends, so the program never notices it.
#include "freeze/pause.h"

#include <linux/close_range.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "freeze/holes.h"
#include "freeze/kernel_holdings.h"
#include "freeze/own_children.h"
#include "freeze/ptrace_stopper.h"
#include "freeze/signal_stopper.h"
#include "system/file.h"
#include "system/seccomp.h"
#include "waits/idle_wake_ups.h"

namespace mi::freeze {
namespace {

using system::call;
using system::File;
using system::millisecond;

struct Method {
    bool ptrace;
    // Sharing the descriptor table keeps the helper from holding duplicates of the program's files while the
    // program's threads still run. Leaving the table afterwards needs Linux 5.9.
    bool shares_descriptors;
};
constexpr Method methods[] = {{true, true}, {false, true}, {false, false}};

// A thread may be unable to stop until a stopped one releases a lock, so the first tries give up early.
constexpr int64_t patiences[] = {20 * millisecond, 100 * millisecond, 500 * millisecond};

enum Phase : int { helper_gone, stopping, timing, stopped, resuming };
enum HelperExit : int { exit_refused = 10, exit_no_proc, exit_program_stopped };

struct Job {
    Method method;
    int64_t patience;
    int park_signal;
    pid_t serving_thread;
    const ucontext_t* context;
    FrozenProcess* process;
    std::span<TimedThread> to_time = {};
} job;

constinit std::atomic<int> phase{helper_gone};
pid_t helper = 0;

// The state of the copy, in a page that the helper, the program and the copy share. The copy is valid only if
// it was forked before the helper gave up and released the threads, so whichever of the two changes `awaited`
// first decides.
enum Handover : int { awaited, abandoned, copied, has_let_go };
std::atomic<int>* handover = nullptr;

bool settle_handover(Handover outcome) {
    int expected = awaited;
    return handover->compare_exchange_strong(expected, outcome);
}

// The names are read now, since a thread may have ended or been renamed by the time the copy needs them.
void read_thread_names(FrozenProcess& process) {
    const File tasks =
        File::open(system::Text<32>("/proc/", process.id, "/task").c_str(), O_RDONLY | O_DIRECTORY);
    const auto read_name = [&](pid_t thread) {
        char buffer[32];
        std::string_view name =
            File::open(system::Text<32>(thread, "/comm").c_str(), O_RDONLY, tasks.descriptor()).read(buffer);
        if (name.ends_with('\n')) name.remove_suffix(1);
        process.names.push_back({thread, system::Text<16>(name)});
    };
    if (process.threads.size() == thread_count(process.id)) {
        for (const ThreadState& thread : process.threads) read_name(thread.id);
    } else {
        tasks.for_each_entry([&](std::string_view entry) {
            if (const auto thread = static_cast<pid_t>(system::leading_number(entry))) read_name(thread);
        });
    }
    std::ranges::sort(process.names, {}, &ThreadName::thread);
}

void describe_process(FrozenProcess& process) {
    ThreadState& serving = process.add_thread(job.serving_thread);
    serving.thread_pointer = system::thread_pointer();
    read_signal_context(*job.context, serving);
    read_thread_names(process);
    read_timer_values(process.id, process);
    process.headroom = system::measure_headroom();
    // The helper shares the program's memory, so its own /proc files describe that. The program's are empty
    // once its main thread has ended.
    process.status = File::open("/proc/self/status").read_into_scratch();
    process.maps = File::open("/proc/self/maps").read_into_scratch();
}

bool is_serving_thread_stopped() {
    char buffer[512];
    const system::Text<64> path("/proc/", job.process->id, "/task/", job.serving_thread, "/stat");
    return File::open(path.c_str()).read(buffer).find(") T ") != std::string_view::npos;
}

// Waits for the serving thread to end the pause, and returns false if a SIGSTOP stops that thread first. A
// traced thread joins such a stop only once it is detached, and the program's parent is notified only when
// all threads have stopped. So the helper must release its tracees rather than keep waiting.
bool await_end_of_pause() {
    const timespec patience = system::as_timespec(5 * millisecond);
    while (phase == stopped) {
        call(SYS_futex, &phase, FUTEX_WAIT, stopped, job.method.ptrace ? &patience : nullptr);
        if (phase != stopped || !job.method.ptrace || !is_serving_thread_stopped()) continue;
        settle_handover(abandoned);
        return false;
    }
    return true;
}

void have_serving_thread_time(std::span<TimedThread> threads) {
    job.to_time = threads;
    phase = timing;
    system::wake(phase);
    while (phase == timing) system::wait_while(phase, timing);
}

// For the serving thread, until the helper has stopped the others or has gone.
void assist_helper() {
    for (int now = phase; now == stopping || now == timing; now = phase) {
        if (now == stopping) {
            system::wait_while(phase, stopping);
            continue;
        }
        read_cpu_times(job.to_time);
        if (phase.compare_exchange_strong(now, stopping)) system::wake(phase);
    }
}

// Shares the serving thread's thread-local data, errno included, so it makes only raw system calls.
int helper_main(void* /*argument*/) {
    FrozenProcess& process = *job.process;
    note_own_child(system::process_id());
    call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (call(SYS_getppid) != process.id) return exit_no_proc;
    name_self_and_forbid_core_file();
    // A SIGSTOP for the program's process group must not leave its threads traced.
    if (job.method.ptrace) call(SYS_setpgid, 0, 0);
    if (!job.method.shares_descriptors) system::close_descriptors_from(0);
    const auto leave_descriptors = [] {
        return !job.method.shares_descriptors || call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0;
    };

    PtraceStopper by_ptrace;
    SignalStopper by_signal(process.id, job.park_signal);
    Stopper& stopper = job.method.ptrace ? static_cast<Stopper&>(by_ptrace) : by_signal;
    const StopResult result = stop_threads(stopper, job.serving_thread, job.patience, leave_descriptors,
                                           have_serving_thread_time, process);
    int status = result == StopResult::refused ? exit_refused : exit_no_proc;
    if (result == StopResult::stopped) {
        describe_process(process);
        phase = stopped;
        system::wake(phase);
        status = await_end_of_pause() ? 0 : exit_program_stopped;
    }
    by_ptrace.release(process.id);
    return status;
}

pid_t start_process(int (*function)(void*), int flags, void* argument) {
    auto* stack = static_cast<char*>(system::try_map_scratch(copy_stack_size));
    if (stack == nullptr) return -ENOMEM;
    const pid_t child = __clone(function, stack + copy_stack_size, flags | CLONE_UNTRACED, argument, nullptr,
                                nullptr, &phase);
    return child > 0 ? child : -errno;
}

// Returns the helper's wait status.
int end_pause() {
    waits::known_threads = job.process->threads.size() + job.process->running_threads;
    int expected = stopped;
    if (phase.compare_exchange_strong(expected, resuming)) system::wake(phase);
    int status = 0;
    reap_own_child(helper, &status, __WCLONE);
    release_parked_threads();
    return status;
}

// Returns 0 with the world stopped, or a negative error number, or the helper's wait status.
int try_to_stop() {
    *job.process = {};
    job.process->id = system::process_id();
    phase = stopping;
    waits::known_threads = 0;
    *handover = awaited;
    if (!job.method.ptrace) open_parking();
    // The kernel sets `phase` to helper_gone when the helper ends, however it does.
    helper = start_process(
        helper_main, CLONE_VM | CLONE_CHILD_CLEARTID | (job.method.shares_descriptors ? CLONE_FILES : 0),
        nullptr);
    if (helper < 0) {
        release_parked_threads();
        return helper;
    }
    assist_helper();
    if (phase == stopped) return 0;
    const int status = end_pause();
    return status != 0 ? status : W_EXITCODE(exit_refused, 0);
}

// True after an unshare or setns of the PID namespace. The first child there becomes the namespace's init,
// and if that were ours, its exit would make every later fork of the program fail.
bool children_go_to_another_namespace() {
    char own[32] = "", childrens[32] = "";
    struct stat link {};
    constexpr const char* for_children = "/proc/thread-self/ns/pid_for_children";
    if (call(SYS_newfstatat, AT_FDCWD, for_children, &link, AT_SYMLINK_NOFOLLOW) != 0) return false;
    call(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/ns/pid", own, sizeof own - 1);
    call(SYS_readlinkat, AT_FDCWD, for_children, childrens, sizeof childrens - 1);
    return std::string_view(own) != childrens;
}

int copy_main(void* work) {
    if (!settle_handover(copied)) return 0;
    name_self_and_forbid_core_file();
    fill_holes(*job.process);
    read_descriptors(*job.process);
    system::close_descriptors_from(0);
    call(SYS_chdir, "/");
    return (*static_cast<int (**)()>(work))();
}

bool has_ended(pid_t copy) {
    siginfo_t end{};
    return call(SYS_waitid, P_PID, copy, &end, WEXITED | WNOHANG | WNOWAIT | __WCLONE, nullptr) != 0 ||
           end.si_pid != 0;
}

template <class Condition>
bool await_copy(pid_t copy, int64_t patience, Condition is_done) {
    for (const int64_t start = system::now_ns(); !is_done() && !has_ended(copy);) {
        const int64_t waited = system::now_ns() - start;
        if (waited > patience) return false;
        system::nap(std::clamp(waited / 16, 20 * system::microsecond, 2 * millisecond));
    }
    return true;
}

bool try_each_method(system::Message& failure) {
    // Skip ptrace under a seccomp filter. The filter may kill the helper for it, and before Linux 5.16 that
    // kills every process that shares the memory.
    const Method* method = methods + (system::is_under_filter() ? 1 : 0);
    const int64_t* patience = patiences;
    while (method != std::end(methods)) {
        job.method = *method;
        job.patience = *patience;
        const int result = try_to_stop();
        if (result == 0) {
            if (job.process->running_threads == 0 || ++patience == std::end(patiences)) return true;
            end_pause();
            system::nap(millisecond);
        } else if (result < 0) {
            failure.set("cannot start a process: ", system::describe_error(-result));
            return false;
        } else if (result == W_EXITCODE(exit_program_stopped, 0)) {
            // A SIGSTOP interrupted the pause. The program is running again by now, so try the same method
            // again.
        } else if (result == W_EXITCODE(exit_no_proc, 0)) {
            failure.set(
                "/proc is not mounted where the program runs, or does not list its threads",
                system::is_under_filter() ? ", or a seccomp filter refuses what a snapshot needs" : "");
            return false;
        } else {
            failure.set(result == W_EXITCODE(system::exit_out_of_memory, 0) ? "out of memory"
                                                                            : "cannot stop the threads");
            method++;
        }
        system::release_all_scratch();
    }
    return false;
}

}  // namespace

bool stop_world(const ucontext_t& context, int park_signal, FrozenProcess& process,
                system::Message& failure) {
    if (children_go_to_another_namespace()) {
        failure.set("the program starts its children in another PID namespace");
        return false;
    }
    job = {{}, 0, park_signal, system::thread_id(), &context, &process};
    handover = static_cast<std::atomic<int>*>(system::map_shared_pages(system::page_size));
    if (handover == nullptr) {
        failure.set("out of memory");
        return false;
    }
    if (try_each_method(failure)) return true;
    call(SYS_munmap, handover, system::page_size);
    return false;
}

void name_self_and_forbid_core_file() {
    call(SYS_prctl, PR_SET_NAME, process_name);
    // The kernel takes a limit of 1 to mean no core even where cores go to a pipe.
    const rlimit no_core{1, 1};
    call(SYS_prlimit64, 0, RLIMIT_CORE, &no_core, nullptr);
}

void resume_world() {
    end_pause();
    call(SYS_munmap, handover, system::page_size);
}

pid_t make_copy(int (*work)(), int exit_signal) {
    const pid_t copy = start_process(copy_main, exit_signal, &work);
    if (copy < 0) return copy;
    note_own_child(copy);
    // When the program closes a file, its peer and epoll must see that, which a duplicate in the copy would
    // prevent. So the threads stay stopped until the copy has closed all files.
    await_copy(copy, 5 * system::second, [] { return *handover == has_let_go; });
    if (*handover != abandoned) return copy;
    reap_own_child(copy, nullptr, __WCLONE);
    return -EINTR;
}

void let_program_resume() {
    *handover = has_let_go;
    call(SYS_munmap, handover, system::page_size);
}

bool await_end_of_copy(pid_t copy, int64_t patience) {
    return await_copy(copy, patience, [] { return false; });
}

}  // namespace mi::freeze
