#include "capture/outside_scan.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>

#include "capture/companions.h"
#include "capture/store.h"
#include "capture/unpacked_core.h"
#include "control/protocol.h"
#include "format/schema.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/output_file.h"
#include "support/text.h"

namespace mi {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// In a session of its own, no key or hang-up can stop or kill it while it holds the process. It gives up by
// itself when mi ends.
pid_t start_scan(std::vector<std::string> words, int input, int output, int messages) {
    words.insert(words.begin(), {find_companion("mi-scan"), "0"});
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const pid_t parent = getpid(), child = fork();
    if (child < 0) throw Error("cannot start a process: {}", std::strerror(errno));
    if (child > 0) return child;
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    // Any of the three may have one of the standard numbers.
    int sources[] = {input, output, messages};
    for (int& source : sources) source = fcntl(source, F_DUPFD_CLOEXEC, std::size(sources));
    for (int number = 0; const int source : sources) dup2(source, number++);
    char* no_variables[] = {nullptr};
    if (getppid() == parent) execve(arguments[0], arguments.data(), no_variables);
    dprintf(STDERR_FILENO, "cannot run %s: %s", arguments[0], std::strerror(errno));
    _exit(1);
}

void run_scan(const std::vector<std::string>& words, int input, int output,
              std::chrono::milliseconds timeout) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", std::strerror(errno));
    const Descriptor messages(ends[0]);
    const pid_t scan = start_scan(words, input, output, Descriptor(ends[1]).get());

    std::string unread, failure;
    bool is_written = false, is_late = false, is_staying = false;
    for (const auto start = Clock::now();;) {
        if (!is_late && std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start) > timeout)
            is_late = kill(scan, SIGTERM) == 0;
        show_progress("Taking the snapshot");
        constexpr int tick_ms = 100;
        pollfd readable{messages.get(), POLLIN, 0};
        if (poll(&readable, 1, tick_ms) <= 0) continue;
        char chunk[4096];
        const ssize_t count = read(messages.get(), chunk, sizeof chunk);
        if (count <= 0) break;
        unread.append(chunk, count);
        for (size_t end = 0; (end = unread.find('\0')) != std::string::npos; unread.erase(0, end + 1)) {
            const std::string text = unread.substr(1, end - 1);
            if (unread[0] == control::reply_notice) tell_user(text);
            if (unread[0] == control::reply_failed) failure = text;
            is_staying = is_staying || unread[0] == control::reply_staying;
            is_written = is_written || unread[0] == control::reply_written;
        }
    }
    if (!is_staying) waitpid(scan, nullptr, 0);
    if (is_written) return;
    if (is_late)
        throw Error("no snapshot within {:g} s (see --timeout)",
                    std::chrono::duration<double>(timeout).count());
    throw Error("{}", !failure.empty()  ? failure
                      : !unread.empty() ? unread
                                        : "mi-scan was killed, or has crashed");
}

std::string compression_for(const std::string& path) { return path.ends_with(".zst") ? "zstd" : "none"; }

// The kernel keeps 15 bytes of the name that it was started by, and the program may change those.
std::string program_of(pid_t pid) {
    std::string name;
    std::getline(std::ifstream(fmt::format("/proc/{}/comm", pid)), name);
    std::error_code closed;
    std::string file = fs::read_symlink(fmt::format("/proc/{}/exe", pid), closed).filename();
    file = file.substr(0, file.rfind(" (deleted)"));
    constexpr size_t longest_name = 15;
    if (name.empty() || (name.size() == longest_name && file.starts_with(name))) name = file;
    std::ranges::replace_if(
        name, [](unsigned char byte) { return byte < ' ' || byte == '/'; }, '_');
    return name.empty() ? "program" : name;
}

uint64_t next_number(pid_t pid, const fs::path& directory) {
    uint64_t last = 0;
    for (const StoredSnapshot& each :
         list_snapshots(directory.empty() ? "." : directory, SIZE_MAX).snapshots) {
        if (each.pid == static_cast<uint64_t>(pid)) last = std::max(last, each.number);
    }
    return last + 1;
}

}  // namespace

std::string attach_and_snapshot(pid_t pid, const std::string& directory, const std::string& output,
                                std::chrono::milliseconds timeout, bool with_contents) {
    const std::string program = program_of(pid);
    std::error_code failure;
    if (output.empty() && !fs::create_directories(directory, failure) && failure)
        throw Error("cannot create {}: {}", directory, failure.message());
    uint64_t number = output.empty() ? next_number(pid, directory) : 1;
    const auto usual_path = [&] {
        const std::string name =
            fmt::format("{}{}-{}-{:04}{}", format::file_prefix, program, pid, number, format::plain_suffix);
        return fs::absolute(fs::path(directory) / name).lexically_normal().string();
    };
    while (output.empty() && fs::exists(fs::symlink_status(usual_path(), failure))) number++;
    std::string path = output.empty() ? usual_path() : output;
    create_file(path, {}, [&](int draft) {
        run_scan({std::string(control::scan_attached), compression_for(path), std::to_string(pid), program,
                  std::to_string(number), with_contents ? "1" : "0"},
                 Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), draft, timeout);
    });
    return path;
}

void import_core(const std::string& core, const std::string& output, const std::string& sysroot,
                 bool with_contents) {
    struct stat status {};
    const int64_t seconds = stat(core.c_str(), &status) == 0 ? status.st_mtime : time(nullptr);
    const int64_t time_ms = std::max<int64_t>(seconds, 0) * 1000 + status.st_mtim.tv_nsec / 1'000'000;
    create_file(output, {core}, [&](int draft) {
        run_scan(
            {std::string(control::scan_core), compression_for(output), core == "-" ? "standard input" : core,
             sysroot, std::to_string(time_ms), with_contents ? "1" : "0"},
            open_unpacked_core(core, fs::absolute(output).parent_path()).get(), draft,
            std::chrono::milliseconds::max());
    });
}

}  // namespace mi
