#include "control/requests.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "control/protocol.h"
#include "system/text.h"

namespace mi::control {
namespace {

using system::call;
using system::File;

constexpr uint64_t being_filled = 1;

struct Slot {
    std::atomic<uint64_t> token;
    uid_t user;
};
Slot queue[max_requests];

bool is_own_fifo(const File& file) {
    struct stat status {};
    return call(SYS_fstat, file.descriptor(), &status) == 0 && S_ISFIFO(status.st_mode) &&
           status.st_uid == static_cast<uid_t>(call(SYS_geteuid));
}

File open_fifo(Request request) {
    const auto name = socket_name(request.token);
    for (const std::string_view directory : fifo_directories) {
        const system::Text<64> path(directory, "/", std::string_view(name.data(), name.size()));
        // For reading too, so that no write raises SIGPIPE when `mi` has left.
        File fifo = File::open(path.c_str(), O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
        if (fifo.is_open() && is_own_fifo(fifo) && fifo.write({&reply_opened, 1}) == 0) return fifo;
    }
    return File();
}

File connect_socket(Request request) {
    const auto name = socket_name(request.token);
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    std::ranges::copy(name, address.sun_path + 1);
    File socket(call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (call(SYS_connect, socket.descriptor(), &address, offsetof(sockaddr_un, sun_path) + 1 + name.size()) !=
        0)
        return File();

    // Anyone can listen on an abstract name.
    ucred listener{};
    socklen_t size = sizeof listener;
    const bool known =
        call(SYS_getsockopt, socket.descriptor(), SOL_SOCKET, SO_PEERCRED, &listener, &size) == 0;
    const bool trusted = listener.uid == 0 || listener.uid == request.user ||
                         listener.uid == static_cast<uid_t>(call(SYS_geteuid));
    return known && trusted ? std::move(socket) : File();
}

// The FIFO comes first, since a seccomp filter may kill for a socket.
File connect_to(Request request) {
    File fifo = open_fifo(request);
    return fifo.is_open() ? std::move(fifo) : connect_socket(request);
}

void send_answer(File channel, char status, std::string_view text) {
    if (!channel.is_open()) return;
    iovec parts[] = {{&status, 1}, {const_cast<char*>(text.data()), text.size()}};
    if (is_own_fifo(channel)) {
        call(SYS_writev, channel.descriptor(), parts, std::size(parts));
        return;
    }
    msghdr message{};
    message.msg_iov = parts;
    message.msg_iovlen = std::size(parts);
    call(SYS_sendmsg, channel.descriptor(), &message, MSG_NOSIGNAL);
}

}  // namespace

bool queue_request(Request request) {
    if ((request.token & snapshot_bits) == 0) return false;
    if (std::ranges::any_of(queue, [request](const Slot& slot) { return slot.token == request.token; }))
        return true;
    for (Slot& slot : queue) {
        uint64_t empty = 0;
        if (!slot.token.compare_exchange_strong(empty, being_filled)) continue;
        slot.user = request.user;
        slot.token = request.token;
        return true;
    }
    return false;
}

bool has_queued_requests() {
    return std::ranges::any_of(queue, [](const Slot& slot) { return (slot.token & token_mark) != 0; });
}

bool Requests::take_queued(Wanted wanted) {
    count_ = 0;
    for (Slot& slot : queue) {
        if ((slot.token & token_mark) == 0 ||
            (wanted != Wanted::all && asks_for_contents(slot.token) != (wanted == Wanted::with_contents)))
            continue;
        channels_[count_] = -1;
        requests_[count_++] = {slot.token, slot.user};
        slot.token = 0;
    }
    return count_ > 0;
}

void Requests::connect() {
    for (size_t index = 0; index < count_; index++) channels_[index] = connect_to(requests_[index]).release();
}

void Requests::answer(char status, std::string_view text) {
    for (size_t index = 0; index < count_; index++) {
        send_answer(channels_[index] >= 0 ? File(channels_[index]) : connect_to(requests_[index]), status,
                    text);
    }
    count_ = 0;
}

void refuse_request(Request request, std::string_view reason) {
    send_answer(connect_to(request), reply_failed, reason);
}

}  // namespace mi::control
