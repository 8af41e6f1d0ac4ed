#include "freeze/kernel_holdings.h"

#include <sys/epoll.h>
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
    const bool may_have_sets = system::filter_allows(try_epoll_ctl);
    // A program in trouble may have used up its descriptors, and this takes two.
    if (const File one = File::open("/"), two = File::open("/"); !two.is_open()) {
        call(SYS_close, STDOUT_FILENO);
        call(SYS_close, STDERR_FILENO);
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
        }
    }
}

}  // namespace mi::freeze
