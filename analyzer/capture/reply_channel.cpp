#include "capture/reply_channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "control/protocol.h"
#include "support/error.h"

namespace mi {
namespace {

Descriptor listen_on(const std::string& name) {
    sockaddr_un address{AF_UNIX, {}};
    std::ranges::copy(name, address.sun_path + 1);
    const socklen_t length = offsetof(sockaddr_un, sun_path) + 1 + name.size();
    Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const bool listens = listener &&
                         bind(listener.get(), reinterpret_cast<sockaddr*>(&address), length) == 0 &&
                         listen(listener.get(), SOMAXCONN) == 0;
    return listens ? std::move(listener) : Descriptor();
}

// A link in a container could lead out of it, so none is followed.
Descriptor open_below(Descriptor directory, const std::filesystem::path& path) {
    for (const std::filesystem::path& step : path.relative_path())
        directory =
            Descriptor(openat(directory.get(), step.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return directory;
}

}  // namespace

ReplyChannel::ReplyChannel(const Target& target, uint64_t token) : target_(target) {
    const auto letters = control::socket_name(token);
    const std::string name(letters.begin(), letters.end());
    listener_ = listen_on(name);
    const int cause = errno;
    if (listener_ && !target.may_lack_sockets()) return;
    for (const std::string_view directory : control::fifo_directories) {
        if (make_fifo(open_below(target.open_root(), directory), name)) return;
    }
    // The process may see the caller's directories, but mounted read-only.
    for (const std::string_view directory : control::fifo_directories) {
        if (make_fifo(open_below(Descriptor(open("/", O_PATH | O_CLOEXEC)), directory), name)) return;
    }
    if (!listener_) throw Error("cannot open a socket for the answer: {}", std::strerror(cause));
}

bool ReplyChannel::make_fifo(Descriptor directory, const std::string& name) {
    constexpr mode_t private_mode = 0600;
    fifo_name_.emplace(directory.get(), name);
    const bool made = mkfifoat(directory.get(), name.c_str(), private_mode) == 0;
    Descriptor fifo(
        made ? openat(directory.get(), name.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC) : -1);
    // The directory's owner could have put another file in its place.
    struct stat status {};
    if (fstat(fifo.get(), &status) != 0 || !S_ISFIFO(status.st_mode) || status.st_nlink != 1 ||
        fchmod(fifo.get(), private_mode) != 0 ||
        fchown(fifo.get(), target_.user(), static_cast<gid_t>(-1)) != 0) {
        fifo_name_.reset();
        return false;
    }
    fifo_ = std::move(fifo);
    fifo_directory_ = std::move(directory);
    return true;
}

Descriptor ReplyChannel::accept(std::chrono::milliseconds patience) {
    pollfd wanted[] = {{fifo_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    if (poll(wanted, std::size(wanted), static_cast<int>(patience.count())) <= 0) return Descriptor();
    if (wanted[0].revents != 0) {
        fifo_name_.reset();
        return std::move(fifo_);
    }
    Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    ucred peer{};
    socklen_t length = sizeof peer;
    const bool is_trusted = connection &&
                            getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
                            target_.is_process_or_copy(peer);
    return is_trusted ? std::move(connection) : Descriptor();
}

}  // namespace mi
