// The asking side of control/protocol.h.
#include "process/snapshot_request.h"

#include <poll.h>
#include <sys/random.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <thread>

#include "control/protocol.h"
#include "process/target.h"
#include "support/error.h"
#include "support/messages.h"

namespace mi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds tick = 100ms;

bool is_readable(int descriptor, std::chrono::milliseconds patience) {
    pollfd wanted{descriptor, POLLIN, 0};
    return poll(&wanted, 1, static_cast<int>(patience.count())) > 0;
}

uint64_t draw_token() {
    uint64_t token = 0;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        throw Error("getrandom: {}", std::strerror(errno));
    return token | control::token_mark;
}

Descriptor listen_for(uint64_t token) {
    const auto name = control::socket_name(token);
    sockaddr_un address{AF_UNIX, {}};
    std::ranges::copy(name, address.sun_path + 1);
    const socklen_t length = offsetof(sockaddr_un, sun_path) + 1 + name.size();
    Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!listener || bind(listener.get(), reinterpret_cast<sockaddr*>(&address), length) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0) {
        throw Error("cannot open a socket for the answer: {}", std::strerror(errno));
    }
    return listener;
}

// A tracer stops a process for moments, and that is no reason to give up.
void check_running(const Target& target) {
    for (const auto deadline = Clock::now() + 1s; target.is_stopped(); std::this_thread::sleep_for(10ms)) {
        if (Clock::now() > deadline) {
            throw Error("process {0} is stopped; continue it first, in its debugger or with `kill -CONT {0}`",
                        target.pid());
        }
    }
}

class Answer {
public:
    Answer(const Target& target, std::chrono::milliseconds timeout) : target_(target), timeout_(timeout) {}

    Descriptor accept_from(const Descriptor& listener) const {
        std::optional<Clock::time_point> ended;
        while (true) {
            if (wait_for(listener)) {
                Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
                ucred peer{};
                socklen_t length = sizeof peer;
                if (connection &&
                    getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
                    target_.is_process_or_copy(peer)) {
                    return connection;
                }
            }
            if (!ended && is_readable(target_.end_descriptor(), 0ms)) ended = Clock::now();
            // Its copy may outlive it, and be about to connect.
            if (ended && Clock::now() - *ended > 500ms)
                throw Error("process {} ended before it answered", target_.pid());
        }
    }

    std::string read_from(const Descriptor& connection) const {
        constexpr size_t longest = 16 << 10;
        std::string reply;
        while (reply.size() < longest) {
            if (!wait_for(connection)) continue;
            char chunk[4096];
            const ssize_t count = read(connection.get(), chunk, sizeof chunk);
            if (count <= 0) break;
            reply.append(chunk, count);
        }
        return reply;
    }

private:
    bool wait_for(const Descriptor& socket) const {
        if (std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_) > timeout_) {
            throw Error("no snapshot from process {} within {:g} s{}; it may still write one (see --timeout)",
                        target_.pid(), std::chrono::duration<double>(timeout_).count(),
                        target_.is_stopped() ? ", as it has been stopped" : "");
        }
        show_progress("Waiting for the snapshot");
        return is_readable(socket.get(), std::min(tick, timeout_));
    }

    const Target& target_;
    std::chrono::milliseconds timeout_;
    Clock::time_point started_ = Clock::now();
};

}  // namespace

std::string request_snapshot(pid_t pid, std::chrono::milliseconds timeout) {
    Target target(pid);
    check_running(target);
    target.enter_network();
    const uint64_t token = draw_token();
    const Descriptor listener = listen_for(token);
    target.send_request(token);

    const Answer answer(target, timeout);
    const std::string reply = answer.read_from(answer.accept_from(listener));
    if (reply.starts_with(control::reply_written)) return target.outside_path(reply.substr(1));
    if (reply.starts_with(control::reply_failed))
        throw Error("the snapshot of process {} failed: {}", pid, reply.substr(1));
    throw Error(
        "the snapshot of process {} failed: the copy that wrote it was killed, perhaps for lack of memory",
        pid);
}

}  // namespace mi
