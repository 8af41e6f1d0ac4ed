#include "outside/attach/forked_copy.h"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <filesystem>

#include "outside/attach/filters.h"
#include "system/message.h"

namespace mi::attach {
namespace {

using State = TracedThread::State;
using system::call;
using waits::Call;

// The descriptors are shared at first, which spares copying their table.
const Call forking = Call::of(SYS_clone, CLONE_FILES);
const Call closing = Call::of(SYS_close_range, 0, UINT32_MAX, CLOSE_RANGE_UNSHARE);
Call reaping(pid_t child) { return Call::of(SYS_wait4, child, nullptr, __WALL | WNOHANG, nullptr); }

// A thread inside an rseq critical section must not run injected code: the kernel would no longer abort the
// section when the thread returns to it.
bool may_be_in_restartable_sequence(pid_t thread) {
    constexpr int get_rseq_configuration = 0x420f;
    struct {
        uint64_t area;
        uint32_t size, signature, flags, padding;
    } configuration{};
    uint64_t sequence = 0;
    if (call(SYS_ptrace, get_rseq_configuration, thread, sizeof configuration, &configuration) > 0 &&
        configuration.area != 0)
        call(SYS_ptrace, PTRACE_PEEKDATA, thread, configuration.area + sizeof(uint64_t), &sequence);
    return sequence != 0;
}

// The program may have a fault of its own pending, such as a seccomp filter's SIGSYS.
bool is_fault_in(const SpareCode& code, pid_t thread, int signal) {
    siginfo_t info{};
    call(SYS_ptrace, PTRACE_GETSIGINFO, thread, nullptr, &info);
    return info.si_code > 0 &&
           (signal == SIGSEGV || signal == SIGILL || signal == SIGSYS || signal == SIGBUS) &&
           code.contains(system::address_of(signal == SIGSYS ? info.si_call_addr : info.si_addr));
}

// Whether it is in a call such as ppoll, whose mask blocks a signal that the thread's own does not.
bool blocks_more_in_its_call(pid_t thread) {
    system::SignalSet own = 0;
    call(SYS_ptrace, PTRACE_GETSIGMASK, thread, sizeof own, &own);
    return (signals_of(thread).blocked & ~own) != 0;
}

// After an unshare or setns of the PID namespace, the copy would start there, perhaps as its init.
bool has_children_in_another_namespace(pid_t thread) {
    namespace fs = std::filesystem;
    const fs::path links = proc_path(thread, "ns");
    std::error_code ignored;
    return fs::read_symlink(links / "pid_for_children", ignored) != fs::read_symlink(links / "pid", ignored);
}

}  // namespace

// A thread may have installed a filter since they were examined.
bool ForkedCopy::may_make(pid_t thread, const Call& wanted) const {
    return filter_count(thread) == harmless_filters_ ||
           filters_allow(thread, wanted, code_.site_of(wanted.number));
}

std::string ForkedCopy::reason_not_to_use(pid_t thread) const {
    for (const Call& each : {forking, reaping(1)}) {
        if (!may_make(thread, each)) return "its seccomp filter forbids a fork";
    }
    const TracedThread& traced = tracer_.threads().at(thread);
    if (!traced.is_in_call && may_be_in_restartable_sequence(thread))
        return "its threads cannot be interrupted";
    return "";
}

// Runs the injected call up to its exit stop, and stores its result. If another kind of stop comes first,
// returns that.
std::optional<Stop> ForkedCopy::run_to_exit(pid_t thread, const Registers& entering, long& result) {
    call(SYS_ptrace, PTRACE_SETREGS, thread, nullptr, &entering);
    for (int call_stops = 0; call_stops < 2;) {
        call(SYS_ptrace, PTRACE_SYSCALL, thread, nullptr, 0);
        const Stop stop(events_.await(thread));
        if (stop.kind == Stop::Kind::at_call) {
            call_stops++;
        } else if (stop.kind == Stop::Kind::cloned) {
            unsigned long child = 0;
            call(SYS_ptrace, PTRACE_GETEVENTMSG, thread, nullptr, &child);
            id_ = static_cast<pid_t>(child);
        } else if (stop.kind != Stop::Kind::halted) {
            return stop;
        }
    }
    Registers after{};
    call(SYS_ptrace, PTRACE_GETREGS, thread, nullptr, &after);
    result = result_in(after);
    return std::nullopt;
}

// Makes the thread run a system call, and restores its registers. A pending signal is delivered first: the
// thread then enters its handler, and makes the call from there.
std::optional<long> ForkedCopy::run_in_process(pid_t thread, const Call& wanted) {
    constexpr int most_tries = 16;
    for (int tries = 0; tries < most_tries; tries++) {
        Registers original{};
        if (call(SYS_ptrace, PTRACE_GETREGS, thread, nullptr, &original) != 0 || !code_.install() ||
            code_.contains(pc_in(original)) || !code_.prepare_return(original))
            break;
        long result = 0;
        const auto stop = run_to_exit(
            thread,
            wanted.number == SYS_clone ? code_.for_fork(original, wanted) : code_.for_call(original, wanted),
            result);
        if (!stop) tracer_.halt_again(thread, 0);
        call(SYS_ptrace, PTRACE_SETREGS, thread, nullptr, &original);
        if (!stop && result != restart_always) return result;
        if (!stop) continue;
        if (stop->kind != Stop::Kind::for_signal) break;
        const bool is_ours = is_fault_in(code_, thread, stop->signal);
        if (!tracer_.halt_again(thread, is_ours ? 0 : stop->signal) || is_ours) break;
    }
    return std::nullopt;
}

// The stopped threads that suit the injected fork best. The thread that forks takes the process's pending
// signals, which would have gone to the main one. It also has its own signal mask for a moment.
std::vector<pid_t> ForkedCopy::best_threads() const {
    constexpr size_t most_threads = 4;
    std::multimap<int, pid_t> ranked;
    for (const auto& [id, thread] : tracer_.threads()) {
        if (thread.state == State::stopped)
            ranked.emplace(id == process_ ? 0 : thread.is_in_call ? 1 : 2, id);
    }
    std::vector<pid_t> best, others;
    for (auto each = ranked.begin(); each != ranked.end() && best.size() < most_threads; ++each)
        (blocks_more_in_its_call(each->second) ? others : best).push_back(each->second);
    best.insert(best.end(), others.begin(), others.end());
    best.resize(std::min(best.size(), most_threads));
    return best;
}

std::string ForkedCopy::make() {
    const std::vector<pid_t> candidates = best_threads();
    if (candidates.empty()) return "none of its threads can be interrupted without harm";
    if (!code_.install()) return "its code has no room that can be written";
    std::string reason;
    for (const pid_t thread : candidates) {
        if (!tracer_.threads().contains(thread) || !(reason = reason_not_to_use(thread)).empty()) continue;
        reason = "its children start in another PID namespace";
        if (has_children_in_another_namespace(thread)) continue;
        call(SYS_ptrace, PTRACE_SETOPTIONS, thread, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE);
        const auto result = run_in_process(thread, forking);
        if (result && *result < 0)
            return "its fork has failed: " + std::string(system::describe_error(static_cast<int>(-*result)));
        reason = "its threads cannot be made to fork";
        if (id_ == 0) continue;
        inner_id_ = inner_id(read_proc(id_, "status"));
        events_.await(id_);
        call(SYS_ptrace, PTRACE_SETOPTIONS, id_, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
        system::File::open(proc_path(id_, "oom_score_adj").c_str(), O_WRONLY).write("1000");
        return "";
    }
    return reason;
}

// Signals that reach the copy, such as those for its process group, are dropped.
void ForkedCopy::run_in_copy(const Call& wanted) {
    Registers registers{};
    if (call(SYS_ptrace, PTRACE_GETREGS, id_, nullptr, &registers) != 0 || !may_make(id_, wanted)) return;
    constexpr int most_tries = 16;
    long result = 0;
    for (int tries = 0; tries < most_tries; tries++) {
        const auto stop = run_to_exit(id_, code_.for_call(registers, wanted), result);
        if (!stop || stop->kind == Stop::Kind::ended) return;
    }
}

void ForkedCopy::let_go_of_files(const std::vector<Range>& mappings) {
    run_in_copy(closing);
    for (const Range range : mappings) run_in_copy(Call::of(SYS_munmap, range.begin, range.size()));
    run_in_copy(Call::of(SYS_prctl, PR_SET_NAME, code_.name_of_copy()));
}

void ForkedCopy::kill() {
    if (id_ == 0) return;
    // Once its end has been collected, its id may be another's.
    if (siginfo_t unused{}; waitid(P_PID, id_, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
        ::kill(id_, SIGKILL);
    while (Stop(events_.await(id_)).kind != Stop::Kind::ended) {
    }
    dead_id_ = std::exchange(id_, 0);
}

bool ForkedCopy::is_unreaped() const {
    constexpr int parent_field = 4;
    return inner_id_ != 0 && stat_field(dead_id_, parent_field) == static_cast<uint64_t>(process_);
}

void ForkedCopy::take_over(const ForkedCopy& earlier) {
    inner_id_ = earlier.inner_id_;
    dead_id_ = earlier.dead_id_;
}

bool ForkedCopy::try_to_reap() {
    for (const pid_t thread : threads_with_main_last(process_)) {
        if (!is_unreaped()) break;
        if (tracer_.stop_one(thread) && tracer_.threads().at(thread).state == State::stopped &&
            reason_not_to_use(thread).empty() && run_in_process(thread, reaping(inner_id_)).value_or(0) != 0)
            inner_id_ = 0;
        tracer_.release();
    }
    return !is_unreaped();
}

}  // namespace mi::attach
