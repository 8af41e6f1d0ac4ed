#include "capture/target.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "control/protocol.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

std::string proc_directory(pid_t pid) { return fmt::format("/proc/{}", pid); }

// Empty if the process is gone.
std::string status_field(const std::string& directory, const std::string& name) {
    std::ifstream status(directory + "/status");
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with(name + ":\t")) return line.substr(name.size() + 2);
    }
    return "";
}

bool runs_as(const std::string& directory, uid_t user) {
    std::istringstream users(status_field(directory, "Uid"));
    for (uid_t each = 0; users >> each;) {
        if (each == user) return true;
    }
    return false;
}

// `field` is Uid or Gid.
unsigned effective_id(const std::string& directory, const std::string& field) {
    unsigned real = 0, effective = 0;
    return std::istringstream(status_field(directory, field)) >> real >> effective ? effective : UINT_MAX;
}

// `field` is a set of signals, such as SigCgt. Empty if the process is gone.
std::optional<bool> has_control_signal(const std::string& directory, const std::string& field) {
    const std::optional<uint64_t> signals = parse_number(status_field(directory, field), 16);
    return signals ? std::optional((*signals >> (control::control_signal - 1) & 1) != 0) : std::nullopt;
}

// Root in a container lacks CAP_SYS_PTRACE, so it sees the /proc files of another user's process only as that
// user.
Descriptor open_in_proc(const std::string& directory, const std::string& name, int flags) {
    const std::string path = directory + "/" + name;
    Descriptor file(open(path.c_str(), flags | O_CLOEXEC));
    if (file || errno != EACCES) return file;
    const unsigned its_user = effective_id(directory, "Uid"), its_group = effective_id(directory, "Gid");
    const int own_group = setfsgid(its_group), own_user = setfsuid(its_user);
    file = Descriptor(open(path.c_str(), flags | O_CLOEXEC));
    const int cause = errno;
    setfsuid(own_user);
    setfsgid(own_group);
    errno = cause;
    return file;
}

// Empty if the thread has ended, and absent if it is closed to the caller.
std::optional<std::string> memory_map_of(const std::string& task) {
    const Descriptor file = open_in_proc(task, "maps", O_RDONLY);
    if (!file && errno == EACCES) return std::nullopt;
    std::string text;
    char chunk[4096];
    for (ssize_t count = 0; (count = read(file.get(), chunk, sizeof chunk)) > 0;) text.append(chunk, count);
    return text;
}

std::vector<std::string> tasks_of(pid_t pid) {
    std::vector<std::string> tasks;
    std::error_code gone;
    for (std::filesystem::directory_iterator task(proc_directory(pid) + "/task", gone), end; task != end;
         task.increment(gone)) {
        tasks.push_back(task->path());
    }
    return tasks;
}

bool maps_library(const std::string& memory_map, std::string_view permissions) {
    std::istringstream maps(memory_map);
    for (std::string line; std::getline(maps, line);) {
        const bool has_permissions = line.compare(line.find(' ') + 1, 3, permissions) == 0;
        const std::string_view file = base_name(line);
        if (has_permissions && (file == "libmi.so" || file == "libmi.so (deleted)")) return true;
    }
    return false;
}

bool same_file(const std::string& a, const std::string& b) {
    struct stat first {
    }, second{};
    return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

// Whether the process began less than a second ago.
bool is_starting(pid_t pid) {
    constexpr int fields_from_state_to_start_time = 20;
    std::ifstream file(proc_directory(pid) + "/stat");
    const std::string stat(std::istreambuf_iterator<char>(file), {});
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    std::string field;
    for (int count = 0; count < fields_from_state_to_start_time; count++) fields >> field;
    double uptime = 0;
    std::ifstream("/proc/uptime") >> uptime;
    const auto ticks = static_cast<double>(parse_number(field).value_or(0));
    return std::abs(uptime - ticks / static_cast<double>(sysconf(_SC_CLK_TCK))) < 1;
}

bool enter_namespace(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return file && setns(file.get(), 0) == 0;
}

}  // namespace

void check_is_process(pid_t pid) {
    const std::string process = status_field(proc_directory(pid), "Tgid");
    if (process.empty()) throw Error("there is no process {}", pid);
    if (process != std::to_string(pid)) throw Error("{} is a thread; its process is {}", pid, process);
}

bool has_loaded_library(pid_t pid) {
    for (const std::string& task : tasks_of(pid)) {
        if (const auto maps = memory_map_of(task); !maps || !maps->empty())
            return maps && maps_library(*maps, "r-x");
    }
    return false;
}

Target::Target(pid_t pid) : pid_(pid), pidfd_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {
    if (!pidfd_) {
        const int cause = errno;
        check_is_process(pid);
        throw Error("cannot open process {}: {}", pid, std::strerror(cause));
    }
    if (geteuid() != 0 && !runs_as(proc_directory(pid), geteuid())) {
        throw Error("process {} belongs to another user; only that user or root can ask for a snapshot", pid);
    }
    // After `mi run -- app &`, the library takes some milliseconds to load.
    while (is_starting(pid)) {
        try {
            check_profiled();
            return;
        } catch (const Error&) {
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    }
    check_profiled();
}

// The control signal would kill a process that has no handler for it.
void Target::check_profiled() {
    if (status_field(proc_directory(pid_), "Name") == "mi-snapshot") {
        throw Error("process {} is the profiler's own helper; ask the program instead", pid_);
    }
    for (const std::string& task : tasks_of(pid_)) {
        const std::optional<std::string> maps = memory_map_of(task);
        // Anyone may read this, and it comes last, so that little time is left for an exec.
        const std::optional<bool> is_caught = has_control_signal(task, "SigCgt");
        const bool has_ended = maps ? maps->empty() : status_field(task, "State").starts_with('Z');
        if (has_ended || !is_caught) continue;
        if (maps ? !maps_library(*maps, "r-x") : !*is_caught) {
            throw Error(
                "process {0} has not loaded libmi.so; read it as it is with `mi snapshot --attach {0}`, or "
                "start it with `mi run -- PROGRAM`",
                pid_);
        }
        if (maps && maps_library(*maps, "-w-")) {
            throw Error(
                "process {} takes no snapshots: it has installed a seccomp filter that would kill it for one",
                pid_);
        }
        if (!*is_caught) {
            throw Error(
                "process {} has loaded libmi.so, but does not take requests; it may still be starting", pid_);
        }
        is_known_to_be_profiled_ = maps.has_value();
        task_ = task;
        return;
    }
    throw Error("process {} has ended", pid_);
}

bool Target::is_stopped() const {
    bool any_stopped = false;
    for (const std::string& task : tasks_of(pid_)) {
        const std::string state = status_field(task, "State");
        const bool stopped = state.starts_with('T') || state.starts_with('t');
        if (!stopped && !state.empty() && !state.starts_with('Z')) return false;
        any_stopped = any_stopped || stopped;
    }
    return any_stopped;
}

bool Target::has_request_pending() const { return has_control_signal(task_, "ShdPnd").value_or(false); }

bool Target::may_lack_sockets() const {
    const auto has_filter = [](const std::string& task) { return status_field(task, "Seccomp") == "2"; };
    return access((task_ + "/ns/net").c_str(), F_OK) != 0 || std::ranges::any_of(tasks_of(pid_), has_filter);
}

uid_t Target::user() const { return effective_id(task_, "Uid"); }

Descriptor Target::open_root() const { return open_in_proc(task_, "root", O_PATH | O_DIRECTORY); }

void Target::enter_network() const {
    const std::string network = task_ + "/ns/net";
    if (access(network.c_str(), F_OK) != 0 || same_file(network, "/proc/self/ns/net")) return;
    if (enter_namespace(network)) return;
    // The owner of a container without root has the right only within its user namespace.
    if (enter_namespace(task_ + "/ns/user") && enter_namespace(network)) return;
    throw Error("cannot enter the network namespace of process {}; run mi as root, or in its container",
                pid_);
}

void Target::send_request(uint64_t token) {
    check_profiled();  // it may have run another program since
    siginfo_t request{};
    request.si_signo = control::control_signal;
    request.si_code = SI_QUEUE;
    request.si_pid = getpid();
    request.si_uid = getuid();
    request.si_value.sival_ptr = reinterpret_cast<void*>(token);
    if (syscall(SYS_pidfd_send_signal, pidfd_.get(), control::control_signal, &request, 0) != 0) {
        throw Error("cannot ask process {} for a snapshot: {}", pid_, std::strerror(errno));
    }
}

bool Target::is_process_or_copy(const ucred& peer) const {
    if (peer.pid == pid_) return true;
    const std::string parent = status_field(proc_directory(peer.pid), "PPid");
    if (parent == std::to_string(pid_)) return true;
    // The copy that writes is a grandchild. A quick one is gone by now, and one that outlives the process has
    // other ancestors. Its user is known.
    // The name is read last, since the copy can also go between the two reads.
    const std::string name = status_field(proc_directory(peer.pid), "Name");
    const bool is_copy = name.empty() || parent == "0" || name == "mi-snapshot";
    return is_copy && (peer.uid == geteuid() || runs_as(proc_directory(pid_), peer.uid));
}

std::string Target::outside_path(const std::string& path) const {
    for (const std::string& directory : {proc_directory(pid_), task_}) {
        std::string through_proc = fmt::format("{}/root{}", directory, path);
        if (same_file(path, through_proc)) return path;
        if (access(through_proc.c_str(), F_OK) == 0) return through_proc;
    }
    return path;
}

}  // namespace mi
