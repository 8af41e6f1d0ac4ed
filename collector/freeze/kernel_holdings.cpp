#include "freeze/kernel_holdings.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/file.h"
#include "system/proc_maps.h"
#include "system/seccomp.h"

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

bool try_epoll_ctl() { return call(SYS_epoll_ctl, -1, EPOLL_CTL_DEL, -1, nullptr) == -EBADF; }

bool try_tee() {
    call(SYS_fcntl, -1, F_GETPIPE_SZ);
    call(SYS_fcntl, -1, F_SETPIPE_SZ, 0);
    call(SYS_ioctl, -1, FIONREAD, nullptr);
    return call(SYS_pipe2, nullptr, 0) == -EFAULT && call(SYS_tee, -1, -1, 1, 0) == -EBADF;
}

// Threads hand each other pointers through pipes. tee copies what waits there, and leaves it in place.
void add_if_pipe(uint64_t descriptor, system::ScratchVector<uintptr_t>& words) {
    const long room = call(SYS_fcntl, descriptor, F_GETPIPE_SZ);
    int waiting = 0, ends[2];
    if (room < 0 || call(SYS_ioctl, descriptor, FIONREAD, &waiting) != 0 || waiting < int{sizeof(void*)} ||
        call(SYS_pipe2, ends, O_NONBLOCK) != 0)
        return;
    const File reading(ends[0]), writing(ends[1]);
    call(SYS_fcntl, ends[1], F_SETPIPE_SZ, room);
    const long copied = call(SYS_tee, descriptor, ends[1], waiting, SPLICE_F_NONBLOCK);
    if (copied <= 0) return;
    const size_t first = words.size(), count = copied / sizeof(void*);
    words.resize(first + count);
    reading.read({reinterpret_cast<char*>(words.begin() + first), count * sizeof(void*)});
}

// Only files of tmpfs and hugetlbfs have seals. Asking fstat first could wait for a file server.
void add_if_in_memory(uint64_t descriptor, FrozenProcess& process) {
    constexpr uint64_t bytes_per_block = 512;
    struct stat facts {};
    if (call(SYS_fcntl, descriptor, F_GET_SEALS) < 0 || call(SYS_fstat, descriptor, &facts) != 0 ||
        !S_ISREG(facts.st_mode) || facts.st_blocks == 0)
        return;
    char path[256];
    const long length = call(SYS_readlinkat, AT_FDCWD, system::Text<48>("/proc/self/fd/", descriptor).c_str(),
                             path, sizeof path);
    process.memory_files.push_back({facts.st_dev, facts.st_ino, facts.st_blocks * bytes_per_block,
                                    system::Text<sizeof path>(std::string_view(path, std::max(length, 0L)))});
}

}  // namespace

void read_timer_values(FrozenProcess& process) {
    add_words(File::open(system::Text<32>("/proc/", process.id, "/timers").c_str()), "signal:", "/",
              process.timer_values);
}

void read_descriptors(FrozenProcess& process) {
    // A program that is killed for this call has no sets.
    const bool may_have_sets = system::filter_allows(try_epoll_ctl),
               can_peek = system::filter_allows(try_tee);
    // A program in trouble may have used up its descriptors, and this takes three at a time.
    if (const File spare[] = {File::open("/"), File::open("/"), File::open("/")}; !spare[2].is_open()) {
        for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) call(SYS_close, descriptor);
    }
    char buffer[4096];
    const uint64_t count =
        system::leading_number(system::status_field(File::open("/proc/self/status").read(buffer), "FDSize"));
    // Any file that can be polled and is in no set. Only a set fails to find it.
    const File stranger = File::open("/proc/self/mounts");
    process.lacks_epoll_data = may_have_sets && !stranger.is_open();
    for (uint64_t descriptor = 0; descriptor < count; descriptor++) {
        const long answer =
            may_have_sets && stranger.is_open()
                ? call(SYS_epoll_ctl, descriptor, EPOLL_CTL_DEL, stranger.descriptor(), nullptr)
                : -EINVAL;
        if (answer == -ENOENT) {
            const File set = File::open(system::Text<48>("/proc/self/fdinfo/", descriptor).c_str());
            process.lacks_epoll_data = process.lacks_epoll_data || !set.is_open();
            add_words(set, "tfd:", "data:", process.epoll_data);
        } else if (answer != -EBADF) {
            add_if_in_memory(descriptor, process);
            if (can_peek) add_if_pipe(descriptor, process.piped_words);
        }
    }
}

}  // namespace mi::freeze
