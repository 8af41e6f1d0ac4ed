#include "outside/attach/descriptors.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <set>

#include "freeze/kernel_holdings.h"
#include "freeze/own_descriptors.h"
#include "waits/terminals.h"
#include "waits/timeouts.h"

namespace mi::attach {
namespace {

using Kind = Channel::Kind;

// Under cgroup v1, a socket takes on the traffic class of any process that duplicates it with pidfd_getfd. So
// we do that only if the network cgroups match.
std::string network_groups_of(pid_t id) {
    const std::string text = read_proc(id, "cgroup");
    std::string groups;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = system::take_until(rest, '\n');
        if (line.find("net_cls") != std::string_view::npos || line.find("net_prio") != std::string_view::npos)
            groups += line;
    }
    return groups;
}

int option_of(const system::File& socket, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    getsockopt(socket.descriptor(), SOL_SOCKET, name, &value, &size);
    return value;
}

// Asking a file server could take long.
bool stat_from_cache(const std::string& path, struct statx& facts) {
    return statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &facts) == 0;
}

}  // namespace

Descriptors::Descriptors(pid_t process, pid_t thread)
    : process_(process),
      thread_(thread),
      handle_(system::call(SYS_pidfd_open, process, 0)),
      may_borrow_sockets_(network_groups_of(thread) == network_groups_of(getpid())) {}

std::string Descriptors::path_of(int descriptor) const {
    return proc_path(thread_, "fd/" + std::to_string(descriptor));
}

system::File Descriptors::borrow(int descriptor) const {
    return system::File(system::call(SYS_pidfd_getfd, handle_.descriptor(), descriptor, 0));
}

Channel Descriptors::channel_of(int descriptor, bool for_output) const {
    constexpr unsigned memory_devices = 1;  // such as /dev/zero and /dev/urandom
    struct statx facts {};
    if (!stat_from_cache(path_of(descriptor), facts)) return {Kind::unknown};
    if (S_ISFIFO(facts.stx_mode)) return {Kind::pipe};
    if (S_ISCHR(facts.stx_mode) && facts.stx_rdev_major == memory_devices) return {Kind::endless_device};
    if (S_ISCHR(facts.stx_mode)) {
        const auto rule =
            for_output ? std::nullopt : waits::rule_of_terminal(borrow(descriptor).descriptor());
        return {Kind::device, rule && rule->timeout != 0 ? std::optional(rule->timeout) : std::nullopt,
                rule && rule->least > 1};
    }
    if (!S_ISSOCK(facts.stx_mode)) return {Kind::file};
    const system::File socket = may_borrow_sockets_ ? borrow(descriptor) : system::File();
    if (!socket.is_open()) return {Kind::unknown};
    pollfd input{socket.descriptor(), POLLIN, 0};
    return {option_of(socket, SO_TYPE) == SOCK_STREAM ? Kind::stream : Kind::packets,
            waits::socket_timeout(socket.descriptor(), for_output),
            !for_output && option_of(socket, SO_RCVLOWAT) > 1, poll(&input, 1, 0) == 0};
}

uint64_t Descriptors::inode_of(int descriptor) const {
    struct statx facts {};
    return stat_from_cache(path_of(descriptor), facts) ? facts.stx_ino : 0;
}

bool Descriptors::blocks(int descriptor) const {
    const std::string info = read_proc(thread_, "fdinfo/" + std::to_string(descriptor));
    return (system::leading_number(system::status_field(info, "flags"), 8) & O_NONBLOCK) == 0;
}

void Descriptors::survey(freeze::FrozenProcess& process) const {
    constexpr uint64_t bytes_per_block = 512;
    std::map<std::string, int> readers;
    std::set<std::string> writers;
    freeze::read_timer_values(thread_, process);
    for (const int descriptor : list_proc(thread_, "fd")) {
        const std::string path = path_of(descriptor);
        char buffer[256];
        const std::string target(buffer, std::max<ssize_t>(readlink(path.c_str(), buffer, sizeof buffer), 0));
        struct stat link {};
        struct statx facts {};
        if (target == "anon_inode:[eventpoll]") {
            freeze::add_epoll_data(
                system::File::open(proc_path(thread_, "fdinfo/" + std::to_string(descriptor)).c_str()),
                process);
        } else if (target.starts_with("pipe:") && lstat(path.c_str(), &link) == 0) {
            if ((link.st_mode & S_IRUSR) != 0) readers[target] = descriptor;
            if ((link.st_mode & S_IWUSR) != 0) writers.insert(target);
        } else if (target.starts_with("socket:") && may_borrow_sockets_ && !process.has_data_in_own_socket) {
            const system::File socket = borrow(descriptor);
            process.has_data_in_own_socket = freeze::peer_of_socket(socket.descriptor()) == process_ &&
                                             freeze::socket_may_have_pointer(socket.descriptor());
        } else if (target.starts_with('/') && stat_from_cache(path, facts) && S_ISREG(facts.stx_mode) &&
                   facts.stx_blocks != 0 && facts.stx_dev_major == 0) {
            process.memory_files.push_back({facts.stx_dev_minor, facts.stx_ino,
                                            facts.stx_blocks * bytes_per_block, system::Text<256>(target)});
        }
    }
    process.has_piped_data = std::ranges::any_of(readers, [&](const auto& reader) {
        if (!writers.contains(reader.first)) return false;
        const system::File pipe = borrow(reader.second);
        return !pipe.is_open() || freeze::pipe_may_have_pointer(pipe.descriptor());
    });
}

}  // namespace mi::attach
