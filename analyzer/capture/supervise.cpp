#include "capture/supervise.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <set>

#include "capture/launch.h"
#include "capture/store.h"
#include "control/setting_values.h"
#include "runtimes/runtime.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/messages.h"

namespace mi {
namespace {

// Job control must still stop this process, or the shell would wait for it.
sigset_t signals_to_take() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int kept : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, kept);
    return signals;
}

// A terminal signals the whole process group, except that a hang-up goes to the session's leader alone.
bool is_news_to(pid_t child, const siginfo_t& signal) {
    if (signal.si_code == SI_KERNEL) return signal.si_signo == SIGHUP && getsid(0) == getpid();
    return signal.si_signo != SIGCHLD && signal.si_pid != child;
}

// Returns the pid and the wait status.
std::pair<pid_t, int> run_to_end(const std::vector<std::string>& command,
                                 const std::map<std::string, std::string>& settings) {
    const sigset_t taken = signals_to_take();
    sigset_t mask;
    sigprocmask(SIG_BLOCK, &taken, &mask);
    const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, there would be no status
    const pid_t self = getpid(), child = fork();
    if (child < 0) throw Error("cannot start {}: {}", command[0], std::strerror(errno));
    if (child == 0) {
        // SIGKILL cannot be passed on, and whoever sends it means the program.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != self) _exit(2);
        std::signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &mask, nullptr);
        try {
            launch(command, settings);
        } catch (const std::exception& error) {
            tell_user(error.what());
            _exit(2);
        }
    }
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(&taken, &signal) > 0 && is_news_to(child, signal)) kill(child, signal.si_signo);
    }
    // What is still pending was meant for the program.
    for (const timespec at_once{}; sigtimedwait(&taken, nullptr, &at_once) > 0;) continue;
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    return {child, status};
}

std::vector<StoredSnapshot> stored_in(const std::string& directory) {
    if (!std::filesystem::is_directory(directory)) return {};
    return list_snapshots(directory, SIZE_MAX).snapshots;
}

}  // namespace

Ended supervise(const std::vector<std::string>& command, std::map<std::string, std::string> settings,
                const std::string& directory) {
    settings.emplace("MI_AT_EXIT", "1");
    settings["MI_DIR"] = directory;
    // In containers, pids repeat from run to run.
    std::set<std::string> earlier;
    for (const StoredSnapshot& snapshot : stored_in(directory)) earlier.insert(snapshot.path);

    const auto [pid, status] = run_to_end(command, settings);
    Ended ended;
    ended.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ended.status = ended.signal != 0 ? 128 + ended.signal : WEXITSTATUS(status);
    for (const StoredSnapshot& snapshot : stored_in(directory)) {
        if (earlier.contains(snapshot.path)) continue;
        const Process process = peek_process(snapshot.path);
        const bool has_runtimes_heap =
            std::ranges::count(hosted_runtimes(), process.label, &HostedRuntime::exit_label) != 0;
        if (process.trigger != "exit" && !has_runtimes_heap) continue;
        ended.exit_snapshots.push_back(snapshot.path);
        if (snapshot.pid == static_cast<uint64_t>(pid) && (has_runtimes_heap || ended.snapshot.empty()))
            ended.snapshot = snapshot.path;
    }
    return ended;
}

}  // namespace mi
