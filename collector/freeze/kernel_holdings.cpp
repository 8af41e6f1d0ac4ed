#include "freeze/kernel_holdings.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "freeze/own_descriptors.h"
#include "system/file.h"
#include "system/proc_maps.h"
#include "system/seccomp.h"
#include "system/text.h"

namespace mi::freeze {
namespace {

using system::call;
using system::File;

// Adds the hexadecimal number after `mark` in each line that begins with `start`. The file may be long, and
// there may be many.
void add_words(const File& file, std::string_view start, std::string_view mark,
               system::ScratchVector<uintptr_t>& words) {
    char buffer[16 << 10];
    for (size_t kept = 0, got = 1; got > 0;) {
        got = file.read({buffer + kept, std::end(buffer)}).size();
        std::string_view text(buffer, kept + got);
        while (text.find('\n') != std::string_view::npos) {
            std::string_view line = system::take_until(text, '\n');
            const size_t at = line.starts_with(start) ? line.find(mark) : std::string_view::npos;
            if (at == std::string_view::npos) continue;
            line.remove_prefix(at + mark.size());
            words.push_back(system::leading_number(line, 16));
        }
        kept = std::copy(text.begin(), text.end(), buffer) - buffer;
    }
}

struct PipeEnd {
    uint64_t inode;
    bool is_writable;
    int descriptor;
};

PipeEnd pipe_end(int descriptor, std::string_view inode) {
    return {system::leading_number(inode), (call(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY,
            descriptor};
}

bool try_counting() {
    int count = 0;
    return call(SYS_ioctl, -1, FIONREAD, &count) == -EBADF;
}

bool has_input(int descriptor) {
    pollfd waiting{descriptor, POLLIN, 0};
    timespec at_once{};
    call(SYS_ppoll, &waiting, 1, &at_once, nullptr, 0);
    return (waiting.revents & POLLIN) != 0;
}

// A listening socket has no bytes to count, and answers EINVAL.
bool may_have_a_word(int descriptor) {
    int count = 0;
    if (!system::filter_allows(try_counting)) return true;
    const long result = call(SYS_ioctl, descriptor, FIONREAD, &count);
    return result == 0 ? count >= int{sizeof(void*)} : result != -EINVAL;
}

// A process that has both ends of a pipe may send itself pointers.
bool has_data_for_itself(std::span<PipeEnd> ends) {
    std::ranges::sort(ends, {}, [](const PipeEnd& end) { return std::tuple(end.inode, end.is_writable); });
    return std::ranges::adjacent_find(ends, [](const PipeEnd& first, const PipeEnd& second) {
               return first.inode == second.inode && second.is_writable &&
                      pipe_may_have_pointer(first.descriptor);
           }) != ends.end();
}

// Only files of tmpfs and hugetlbfs have seals. Asking fstat first could wait for a file server.
void add_if_in_memory(int descriptor, FrozenProcess& process) {
    constexpr uint64_t bytes_per_block = 512;
    struct stat facts {};
    if (call(SYS_fcntl, descriptor, F_GET_SEALS) >= 0 && call(SYS_fstat, descriptor, &facts) == 0 &&
        S_ISREG(facts.st_mode) && facts.st_blocks != 0)
        process.memory_files.push_back(
            {facts.st_dev, facts.st_ino, facts.st_blocks * bytes_per_block, path_of(descriptor)});
}

}  // namespace

// FIONREAD takes the pipe's lock, which another process can hold for a long time in splice; poll does not. So
// we count the bytes only of a non-blocking pipe, which usually holds just a byte that wakes a thread or that
// libunwind has left.
bool pipe_may_have_pointer(int pipe) {
    return has_input(pipe) && ((call(SYS_fcntl, pipe, F_GETFL) & O_NONBLOCK) == 0 || may_have_a_word(pipe));
}

bool socket_may_have_pointer(int socket) { return has_input(socket) && may_have_a_word(socket); }

void read_timer_values(pid_t id, FrozenProcess& process) {
    add_words(File::open(system::Text<32>("/proc/", id, "/timers").c_str()), "signal:", "/",
              process.timer_values);
}

void add_epoll_data(const File& info, FrozenProcess& process) {
    process.lacks_epoll_data = process.lacks_epoll_data || !info.is_open();
    add_words(info, "tfd:", "data:", process.epoll_data);
}

void read_descriptors(FrozenProcess& process) {
    constexpr std::string_view pipe = "pipe:[";
    // A program in trouble may have used up its descriptors.
    if (!File::open("/").is_open()) call(SYS_close, STDERR_FILENO);
    char buffer[4096];
    const uint64_t count =
        system::leading_number(system::status_field(File::open("/proc/self/status").read(buffer), "FDSize"));
    process.lacks_epoll_data = count == 0;
    system::ScratchVector<PipeEnd> pipe_ends;
    for (int descriptor = 0; static_cast<uint64_t>(descriptor) < count; descriptor++) {
        if (const auto peer = peer_of_socket(descriptor)) {
            process.has_data_in_own_socket = process.has_data_in_own_socket ||
                                             (*peer == process.id && socket_may_have_pointer(descriptor));
        } else if (can_seek(descriptor)) {
            add_if_in_memory(descriptor, process);
        } else if (const auto path = path_of(descriptor);
                   path.empty() || path.view() == "anon_inode:[eventpoll]") {
            add_epoll_data(File::open(system::Text<48>("/proc/self/fdinfo/", descriptor).c_str()), process);
        } else if (path.view().starts_with(pipe)) {
            pipe_ends.push_back(pipe_end(descriptor, path.view().substr(pipe.size())));
        }
    }
    process.has_piped_data = has_data_for_itself({pipe_ends.begin(), pipe_ends.end()});
}

}  // namespace mi::freeze
