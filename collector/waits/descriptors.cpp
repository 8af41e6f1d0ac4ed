#include "waits/descriptors.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "waits/remainder.h"
#include "waits/timed_read.h"

namespace mi::waits {
namespace {

int socket_option(long socket, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    system::call(SYS_getsockopt, socket, SOL_SOCKET, name, &value, &size);
    return value;
}

bool blocks(const Call& call) {
    return !asks_not_to_wait(call) && (system::call(SYS_fcntl, call.integer(0), F_GETFL) & O_NONBLOCK) == 0;
}

// The descriptor on which the call waits, and what kind of file it is.
struct Endpoint {
    explicit Endpoint(const Call& call) : descriptor(call.integer(0)), output(is_output(call.number)) {
        system::call(SYS_fstat, descriptor, &status);
        if (call.number == SYS_splice && !is_socket()) {
            descriptor = call.integer(2);
            output = true;
            system::call(SYS_fstat, descriptor, &status);
        }
        if (S_ISCHR(status.st_mode) && !output) terminal = rule_of_terminal(descriptor);
        if (!is_socket()) return;
        timeout = socket_timeout(descriptor, output);
        is_local = socket_option(descriptor, SO_DOMAIN) == AF_UNIX;
        is_stream = socket_option(descriptor, SO_TYPE) == SOCK_STREAM &&
                    socket_option(descriptor, SO_PROTOCOL) != IPPROTO_SCTP;
    }

    bool is_socket() const { return S_ISSOCK(status.st_mode); }

    // A blocked call holds on to its file, but poll does not. Another thread may have shut the socket down to
    // end that call, closed it, and opened something else.
    bool is_gone() const {
        struct stat now {};
        return system::call(SYS_fstat, descriptor, &now) != 0 || now.st_ino != status.st_ino ||
               now.st_dev != status.st_dev;
    }

    int descriptor;
    bool output;
    struct stat status {};
    bool is_local = false;
    bool is_stream = false;  // of bytes, without the borders of messages
    std::optional<int64_t> timeout;
    std::optional<TerminalRule> terminal;  // for input
};

size_t least_from_device(const Endpoint& device, size_t total) {
    constexpr unsigned memory_devices = 1, kernel_log = 11;  // /dev/zero, /dev/urandom and their like
    if (major(device.status.st_rdev) == memory_devices)
        return minor(device.status.st_rdev) != kernel_log ? total : 0;
    return device.terminal ? std::min(device.terminal->least, total) : 0;
}

// How much the call moves before it returns, unless a signal, a timeout or an error comes first.
size_t goal_of(const Call& call, const Endpoint& end, const Remainder& remainder) {
    const size_t total = remainder.total();
    const int flags = message_flags(call);
    if (S_ISFIFO(end.status.st_mode)) return end.output && remainder.has_buffers() ? total : 0;
    // Any signal stops a sendfile between two chunks, even on a descriptor that never blocks.
    if (call.number == SYS_sendfile && !end.is_socket()) return current_wait.was_disturbed ? total : 0;
    // A driver may take less for reasons of its own.
    if (S_ISCHR(end.status.st_mode) && current_wait.was_disturbed && remainder.has_buffers())
        return end.output ? total : least_from_device(end, total);
    if (!end.is_socket() || (flags & (MSG_OOB | MSG_ERRQUEUE | MSG_PEEK | MSG_WAITFORONE)) != 0) return 0;
    if (call.number == SYS_recvmmsg || call.number == SYS_sendmmsg)
        return !end.is_stream && current_wait.was_disturbed ? total : 0;
    if (!end.is_stream) return 0;
    if (end.output || (flags & MSG_WAITALL) != 0) return total;
    return std::min<size_t>(total, socket_option(end.descriptor, SO_RCVLOWAT));
}

class Continuation {
public:
    Continuation(const Call& call, Remainder& remainder, const Start& start, Repeater& repeater)
        : call_(call), end_(call), remainder_(remainder), repeater_(repeater) {
        goal_ = goal_of(call, end_, remainder);
        if (end_.timeout) deadline_ = start.time + system::coarse_tick() + *end_.timeout;
    }

    long run(long result) {
        if (end_.terminal && end_.terminal->timeout != 0 && remainder_.has_buffers())
            return finish_timed_read(end_.descriptor, *end_.terminal, result, remainder_, repeater_);
        if (result > 0 && (message_flags(call_) & MSG_PEEK) != 0) return peek_again(result);
        if (result > 0 && !needs_more_after(result)) return result;
        if (!repeater_.was_interrupted_by_us(result > 0 || end_.timeout)) return result;
        if (result > 0 && current_wait.was_disturbed) note_progress();
        if (result > 0) clear_error_of_recvmmsg();
        do {
            current_wait.restarts = done_ == 0 && !end_.timeout;
            result = call_.number == SYS_connect ? connect_again() : move_next_part();
            if (result > 0) note_progress();
            if (result > 0 && current_wait.was_disturbed) clear_error_of_recvmmsg();
        } while (result > 0 ? needs_more_after(result)
                            : result == -EINTR && repeater_.was_interrupted_by_us(end_.is_socket()));
        return done_ > 0 ? static_cast<long>(done_) : result;
    }

private:
    int64_t time_left() const { return std::max<int64_t>(deadline_ - system::now_ns(), 0); }

    bool needs_more_after(size_t count) {
        done_ += count;
        return !remainder_.has_ended_early() && done_ < goal_;
    }

    // Restarts the timeout after progress, where the kernel would. Most protocols apply the timeout to the
    // whole call. Unix sockets apply it to each part that they send, and so do calls that the kernel carries
    // out as several transfers, such as sendfile and sendmmsg.
    void note_progress() {
        if (end_.timeout && ((end_.is_local && end_.output) || !remainder_.has_buffers()))
            deadline_ = system::now_ns() + *end_.timeout;
    }

    // Interrupted after its first message, recvmmsg leaves the interruption as the socket's next error.
    void clear_error_of_recvmmsg() const {
        if (call_.number == SYS_recvmmsg && done_ < goal_) socket_option(end_.descriptor, SO_ERROR);
    }

    // On a socket this waits in poll before it transfers, because poll can wait for just the remaining time.
    // poll also detects a broken connection without consuming the error, which the program's next call must
    // get.
    long move_next_part() {
        const bool wants_all = end_.output || (message_flags(call_) & MSG_WAITALL) != 0;
        if (!end_.is_socket() || (!end_.timeout && (done_ == 0 || !wants_all)))
            return repeater_.make(remainder_.next_part(done_, goal_, end_.is_socket(), 0));
        for (;;) {
            if (end_.timeout && done_ > 0 && time_left() == 0) return -EAGAIN;
            pollfd socket{end_.descriptor, static_cast<short>(end_.output ? POLLOUT : POLLIN), 0};
            timespec left = system::as_timespec(time_left());
            const long ready =
                repeater_.make(Call::of(SYS_ppoll, &socket, 1, end_.timeout ? &left : nullptr));
            if (ready >= 0 && end_.is_gone()) return result_after_shutdown();
            if (ready <= 0) return ready == 0 ? -EAGAIN : ready;
            const bool is_broken =
                (socket.revents & POLLHUP) != 0 && (end_.output || (socket.revents & POLLERR));
            if (is_broken && done_ > 0) return 0;

            // A successful poll does not always mean that the transfer can proceed: poll does not know
            // whether a datagram's receiver has room, and keeps reporting a non-empty error queue.
            const bool poll_is_exact =
                goal_ > 0 && remainder_.has_buffers() && (socket.revents & POLLERR) == 0;
            const int flags =
                (poll_is_exact ? MSG_DONTWAIT : 0) | (end_.output && done_ > 0 ? MSG_NOSIGNAL : 0);
            const long result = repeater_.make(remainder_.next_part(done_, goal_, true, flags));
            if (result != -EAGAIN || !poll_is_exact) return result;
        }
    }

    long result_after_shutdown() const {
        return end_.output ? -EPIPE : call_.number == SYS_accept || call_.number == SYS_accept4 ? -EINVAL : 0;
    }

    // A peek consumes nothing, so each try starts from the first byte.
    long peek_again(long count) {
        const bool waits_for_all = end_.is_stream && (message_flags(call_) & MSG_WAITALL) != 0;
        while (waits_for_all && static_cast<size_t>(count) < remainder_.total() &&
               repeater_.was_interrupted_by_us(false) && (!end_.timeout || time_left() > 0)) {
            count = std::max(count, repeater_.make(call_));
        }
        return count;
    }

    // poll cannot wait for room in a Unix listener's queue, so we shorten the socket's own timeout instead.
    // That is safe, since no other thread uses a socket that is still connecting.
    long connect_again() const {
        const auto set_timeout = [this](int64_t ns) {
            const timespec time = system::as_timespec(std::max(ns, system::microsecond));
            const timeval value{time.tv_sec, time.tv_nsec / system::microsecond};
            system::call(SYS_setsockopt, end_.descriptor, SOL_SOCKET, SO_SNDTIMEO, &value, sizeof value);
        };
        if (!end_.timeout) return repeater_.make(call_);
        set_timeout(time_left());
        const long result = repeater_.make(call_);
        set_timeout(*end_.timeout);
        return result == -EALREADY ? -EINPROGRESS : result;
    }

    const Call& call_;
    const Endpoint end_;
    Remainder& remainder_;
    Repeater& repeater_;
    size_t goal_ = 0, done_ = 0;
    int64_t deadline_ = 0;
};

}  // namespace

long finish_on_descriptor(const Call& call, long result, const Start& start, Repeater& repeater) {
    Remainder remainder(call, start.control_size);
    // Short counts are routine for a server, so they are sorted out with at most one system call.
    if (result > 0 && (static_cast<size_t>(result) >= remainder.total() || !blocks(call))) return result;
    return Continuation(call, remainder, start, repeater).run(result);
}

}  // namespace mi::waits
