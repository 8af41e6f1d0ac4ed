// A thread cannot trace its siblings, and must not open files in the program's descriptor table. So a helper
// process that shares the program's memory stops the threads, and waits while the serving thread makes the
// copy. The helper has no exit signal and is reaped before the pause ends; the program never hears of it.
#include "freeze/pause.h"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "freeze/ptrace_stopper.h"
#include "freeze/signal_stopper.h"
#include "system/file.h"
#include "system/seccomp.h"

namespace mi::freeze {
namespace {

using system::call;
using system::File;
using system::millisecond;

struct Method {
    bool ptrace;
    // The helper then holds none of the program's files while its threads run. It needs Linux 5.9.
    bool shares_descriptors;
};
constexpr Method methods[] = {{true, true}, {false, true}, {false, false}};

// A thread may be unable to stop until a stopped one releases a lock, so the first tries give up early.
constexpr int64_t patiences[] = {20 * millisecond, 100 * millisecond, 500 * millisecond};

enum Phase : int { helper_gone, stopping, stopped, resuming };
enum HelperExit : int { exit_refused = 10, exit_no_proc };

struct Job {
    Method method;
    int64_t patience;
    int park_signal;
    pid_t serving_thread;
    const ucontext_t* context;
    FrozenProcess* process;
} job;

constinit std::atomic<int> phase{helper_gone};
pid_t helper = 0;

void name_self_and_forbid_core_file() {
    call(SYS_prctl, PR_SET_NAME, process_name);
    // The kernel takes a limit of 1 to mean no core even where cores go to a pipe.
    const rlimit no_core{1, 1};
    call(SYS_prlimit64, 0, RLIMIT_CORE, &no_core, nullptr);
}

// By the time that the copy needs a name, its thread may have ended or taken another.
void read_thread_names(FrozenProcess& process) {
    const File tasks =
        File::open(system::Text<32>("/proc/", process.id, "/task").c_str(), O_RDONLY | O_DIRECTORY);
    tasks.for_each_entry([&](std::string_view entry) {
        const auto thread = static_cast<pid_t>(system::leading_number(entry));
        if (thread == 0) return;
        char buffer[32];
        std::string_view name =
            File::open(system::Text<32>(entry, "/comm").c_str(), O_RDONLY, tasks.descriptor()).read(buffer);
        if (name.ends_with('\n')) name.remove_suffix(1);
        process.names.push_back({thread, system::Text<16>(name)});
    });
    std::ranges::sort(process.names, {}, &ThreadName::thread);
}

void describe_process(FrozenProcess& process) {
    ThreadState& serving = process.add_thread(job.serving_thread);
    serving.thread_pointer = system::thread_pointer();
    read_signal_context(*job.context, serving);
    read_thread_names(process);
    // These describe the shared memory. The program's own files are empty once its main thread has ended.
    process.status = File::open("/proc/self/status").read_into_scratch();
    process.maps = File::open("/proc/self/maps").read_into_scratch();
}

// Shares the serving thread's thread-local data, errno included, so it makes only raw system calls.
int helper_main(void* /*argument*/) {
    FrozenProcess& process = *job.process;
    call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (call(SYS_getppid) != process.id) return exit_no_proc;
    name_self_and_forbid_core_file();
    if (!job.method.shares_descriptors) system::close_descriptors_from(0);
    const auto leave_descriptors = [] {
        return !job.method.shares_descriptors || call(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0;
    };

    PtraceStopper by_ptrace;
    SignalStopper by_signal(process.id, job.park_signal);
    Stopper& stopper = job.method.ptrace ? static_cast<Stopper&>(by_ptrace) : by_signal;
    const StopResult result =
        stop_threads(stopper, job.serving_thread, job.patience, leave_descriptors, process);
    if (result == StopResult::stopped) {
        describe_process(process);
        phase = stopped;
        system::wake(phase);
        while (phase == stopped) system::wait_while(phase, stopped);
    }
    by_ptrace.release(process.id);
    return result == StopResult::stopped ? 0 : result == StopResult::refused ? exit_refused : exit_no_proc;
}

pid_t start_process(int (*function)(void*), int flags, void* argument) {
    constexpr size_t stack_size = size_t{512} << 10;
    auto* stack = static_cast<char*>(system::try_map_scratch(stack_size));
    if (stack == nullptr) return -ENOMEM;
    const pid_t child =
        __clone(function, stack + stack_size, flags | CLONE_UNTRACED, argument, nullptr, nullptr, &phase);
    return child > 0 ? child : -errno;
}

// Returns the helper's wait status.
int end_pause() {
    int expected = stopped;
    if (phase.compare_exchange_strong(expected, resuming)) system::wake(phase);
    int status = 0;
    call(SYS_wait4, helper, &status, __WCLONE, nullptr);
    release_parked_threads();
    return status;
}

// Returns 0 with the world stopped, or a negative error number, or the helper's wait status.
int try_to_stop() {
    *job.process = {};
    job.process->id = system::process_id();
    phase = stopping;
    if (!job.method.ptrace) open_parking();
    // The kernel sets `phase` to helper_gone when the helper ends, however it does.
    helper = start_process(
        helper_main, CLONE_VM | CLONE_CHILD_CLEARTID | (job.method.shares_descriptors ? CLONE_FILES : 0),
        nullptr);
    if (helper < 0) {
        release_parked_threads();
        return helper;
    }
    while (phase == stopping) system::wait_while(phase, stopping);
    if (phase == stopped) return 0;
    const int status = end_pause();
    return status != 0 ? status : W_EXITCODE(exit_refused, 0);
}

// After unshare or setns. The first child there is the namespace's init, and its end would make every later
// fork of the program fail.
bool children_go_to_another_namespace() {
    char own[32] = "", childrens[32] = "";
    struct stat link {};
    constexpr const char* for_children = "/proc/thread-self/ns/pid_for_children";
    if (call(SYS_newfstatat, AT_FDCWD, for_children, &link, AT_SYMLINK_NOFOLLOW) != 0) return false;
    call(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/ns/pid", own, sizeof own - 1);
    call(SYS_readlinkat, AT_FDCWD, for_children, childrens, sizeof childrens - 1);
    return std::string_view(own) != childrens;
}

struct CopyStart {
    int (*work)();
    std::atomic<int>* files_closed;
};

int copy_main(void* argument) {
    const CopyStart& start = *static_cast<CopyStart*>(argument);
    call(SYS_close, STDIN_FILENO);
    call(SYS_close, STDOUT_FILENO);
    system::close_descriptors_from(STDERR_FILENO + (system::standard_error_is_for_messages() ? 1 : 0));
    name_self_and_forbid_core_file();
    *start.files_closed = 1;
    call(SYS_munmap, start.files_closed, system::page_size);
    return start.work();
}

}  // namespace

bool stop_world(const ucontext_t& context, int park_signal, FrozenProcess& process,
                system::Message& failure) {
    if (children_go_to_another_namespace()) {
        failure.set("the program starts its children in another PID namespace");
        return false;
    }
    job = {{}, 0, park_signal, system::thread_id(), &context, &process};
    // A seccomp filter may kill for ptrace, and before Linux 5.16 that takes all who share the memory.
    const Method* method = methods + (system::is_under_filter() ? 1 : 0);
    const int64_t* patience = patiences;
    while (method != std::end(methods)) {
        job.method = *method;
        job.patience = *patience;
        const int result = try_to_stop();
        if (result == 0) {
            if (process.running_threads == 0 || ++patience == std::end(patiences)) return true;
            end_pause();
            system::nap(millisecond);
        } else if (result < 0) {
            failure.set("cannot start a process: ", system::describe_error(-result));
            return false;
        } else if (result == W_EXITCODE(exit_no_proc, 0)) {
            failure.set("/proc is not mounted where the program runs, or does not list its threads");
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

void resume_world() { end_pause(); }

pid_t make_copy(int (*work)(), int exit_signal) {
    CopyStart start{work, static_cast<std::atomic<int>*>(system::map_shared_pages(system::page_size))};
    if (start.files_closed == nullptr) return -ENOMEM;
    const pid_t copy = start_process(copy_main, exit_signal, &start);

    // A file that the program closes must really close, for its peer and for epoll. So the threads stay
    // stopped until the copy has let go of them all.
    const int64_t deadline = system::now_ns() + 500 * millisecond;
    while (copy > 0 && *start.files_closed == 0 && system::now_ns() < deadline)
        system::nap(20 * system::microsecond);
    call(SYS_munmap, start.files_closed, system::page_size);
    return copy;
}

}  // namespace mi::freeze
