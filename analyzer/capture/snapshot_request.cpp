// The asking side of control/protocol.h.
#include "capture/snapshot_request.h"

#include <poll.h>
#include <sys/random.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <thread>

#include "capture/reply_channel.h"
#include "capture/target.h"
#include "control/protocol.h"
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
    // Without the mark's second bit, it cannot ask for contents.
    return token >> 2 | control::token_mark;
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

// A process may take minutes to start on a request, while a runtime prepares or an earlier snapshot is
// written. So silence alone proves nothing, but an unanswered probe does.
class Probe {
public:
    explicit Probe(Target& target) : target_(target) {}

    // Throws once it is clear that no answer can come.
    void check() {
        if (is_answered_) return;
        if (target_.has_request_pending() || target_.is_stopped()) quiet_since_ = Clock::now();
        if (channel_ && channel_->accept(0ms)) {
            is_answered_ = true;
        } else if (Clock::now() - quiet_since_ > 3s) {
            channel_ ? give_up() : send();
        }
    }

private:
    void send() {
        const uint64_t token = draw_token() & ~control::snapshot_bits;
        channel_.emplace(target_, token);
        target_.send_request(token);
        quiet_since_ = Clock::now();
    }

    [[noreturn]] void give_up() const {
        throw Error(
            "process {} does not answer: {}it can reach mi through neither a Unix socket, /dev/shm nor /tmp. "
            "If it has taken the snapshot, the file is in its MI_DIR",
            target_.pid(), target_.is_known_to_be_profiled() ? "" : "it has not loaded libmi.so, or ");
    }

    Target& target_;
    std::optional<ReplyChannel> channel_;
    Clock::time_point quiet_since_ = Clock::now();
    bool is_answered_ = false;
};

class Answer {
public:
    Answer(Target& target, std::chrono::milliseconds timeout) : target_(target), timeout_(timeout) {}

    Descriptor accept_from(ReplyChannel& channel) const {
        Probe probe(target_);
        std::optional<Clock::time_point> ended;
        while (true) {
            if (Descriptor connection = channel.accept(next_wait())) return connection;
            if (!ended && is_readable(target_.end_descriptor(), 0ms)) ended = Clock::now();
            if (!ended) probe.check();
            // Its copy may outlive it, and be about to connect.
            if (ended && Clock::now() - *ended > 500ms)
                throw Error("process {} ended before it answered", target_.pid());
        }
    }

    std::string read_from(const Descriptor& connection) const {
        constexpr size_t longest = 16 << 10;
        std::string reply;
        while (reply.size() < longest) {
            if (!is_readable(connection.get(), next_wait())) continue;
            char chunk[4096];
            const ssize_t count = read(connection.get(), chunk, sizeof chunk);
            if (count <= 0) break;
            reply.append(chunk, count);
        }
        return reply.erase(0, reply.find_first_not_of(control::reply_opened));
    }

private:
    // Throws when the time is up.
    std::chrono::milliseconds next_wait() const {
        if (std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_) > timeout_) {
            throw Error("no snapshot from process {} within {:g} s{}; it may still write one (see --timeout)",
                        target_.pid(), std::chrono::duration<double>(timeout_).count(),
                        target_.is_stopped() ? ", as it has been stopped" : "");
        }
        show_progress("Waiting for the snapshot");
        return std::min(tick, timeout_);
    }

    Target& target_;
    std::chrono::milliseconds timeout_;
    Clock::time_point started_ = Clock::now();
};

}  // namespace

std::string request_snapshot(pid_t pid, std::chrono::milliseconds timeout, bool with_contents) {
    Target target(pid);
    check_running(target);
    target.enter_network();
    uint64_t token = draw_token() | 1;  // which makes it no probe
    if (with_contents) token = control::asking_for_contents(token);
    ReplyChannel channel(target, token);
    target.send_request(token);

    const Answer answer(target, timeout);
    const std::string reply = answer.read_from(answer.accept_from(channel));
    if (reply.starts_with(control::reply_written)) return target.outside_path(reply.substr(1));
    if (reply.starts_with(control::reply_failed))
        throw Error("the snapshot of process {} failed: {}", pid, reply.substr(1));
    throw Error(
        "the snapshot of process {} failed: the copy that wrote it was killed, perhaps for lack of memory",
        pid);
}

}  // namespace mi
