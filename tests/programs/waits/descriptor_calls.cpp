// Calls that wait on a pipe, a terminal or a socket.
#include <fcntl.h>
#include <netinet/in.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <memory>

#include "../host.h"
#include "calls.h"

namespace {

using std::chrono::milliseconds;

// More than any of the channels holds.
constexpr size_t total = 1 << 20;
char received[total];

// No part of it repeats, so a byte that is skipped or sent twice shows.
char* data() {
    static std::vector<uint32_t> numbers;
    while (numbers.size() < total / sizeof(uint32_t)) numbers.push_back(numbers.size() * 2654435761U);
    return reinterpret_cast<char*>(numbers.data());
}

enum class Medium { pipe, terminal, local, datagrams, tcp };

int listen_on(sockaddr* address, socklen_t& length) {
    const int listener = socket(address->sa_family, SOCK_STREAM, 0), small = 4096;
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &small, sizeof small);
    const socklen_t given = address->sa_family == AF_UNIX ? sizeof(sa_family_t) : length;
    REQUIRE(bind(listener, address, given) == 0 && listen(listener, 0) == 0 &&
            getsockname(listener, address, &length) == 0);
    return listener;
}

void set_timeouts(int socket, milliseconds time) {
    const timeval value{time.count() / 1000, time.count() % 1000 * 1000};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(socket, SOL_SOCKET, option, &value, sizeof value);
}

// The child waits on `near`, and the parent serves `far`.
struct Channel {
    Channel(Medium medium, bool for_output, milliseconds time) {
        int ends[2] = {};
        if (medium == Medium::pipe) {
            REQUIRE(pipe(ends) == 0);
            if (for_output) std::swap(ends[0], ends[1]);
        } else if (medium == Medium::terminal) {
            termios raw{};
            cfmakeraw(&raw);
            raw.c_cc[VMIN] = 20;
            REQUIRE(openpty(&ends[1], &ends[0], nullptr, &raw, nullptr) == 0);
        } else if (medium == Medium::tcp) {
            sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
            socklen_t length = sizeof address;
            const int listener = listen_on(reinterpret_cast<sockaddr*>(&address), length), small = 32768;
            ends[0] = socket(AF_INET, SOCK_STREAM, 0);
            setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
            REQUIRE(connect(ends[0], reinterpret_cast<sockaddr*>(&address), length) == 0);
            ends[1] = accept(listener, nullptr, nullptr);
            close(listener);
        } else {
            REQUIRE(socketpair(AF_UNIX, medium == Medium::local ? SOCK_STREAM : SOCK_DGRAM, 0, ends) == 0);
        }
        near = ends[0];
        far = ends[1];
        set_timeouts(near, time);
    }
    ~Channel() {
        close(near);
        close(far);
    }

    int near, far;
};

bool is_socket(Medium medium) { return medium != Medium::pipe && medium != Medium::terminal; }

long short_or_whole(long count, size_t whole) {
    return count <= 0 ? count : static_cast<size_t>(count) < whole ? 1 : 2;
}

// Three buffers and an empty one.
std::vector<iovec> parts_of(char* bytes, size_t size) {
    return {{bytes, 7}, {bytes + 7, size / 2 - 7}, {nullptr, 0}, {bytes + size / 2, size - size / 2}};
}

msghdr message_of(std::vector<iovec>& parts) {
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    return message;
}

BlockingCall sending(const char* name, Medium medium, long (*send_all)(int)) {
    const auto prepare = [=](milliseconds time) {
        const auto channel = std::make_shared<Channel>(medium, true, time);
        data();
        return Blocking{[=] { return short_or_whole(send_all(channel->near), total); },
                        [channel] {
                            pollfd input{channel->far, POLLIN, 0};
                            for (size_t done = 0; done < total;) {
                                REQUIRE(poll(&input, 1, 30'000) == 1);
                                done += read(channel->far, received + done, total - done);
                            }
                            REQUIRE(memcmp(received, data(), total) == 0);
                        }};
    };
    return {name, prepare, is_socket(medium)};
}

constexpr size_t wanted = 20;

// The first `early` of the bytes are there from the start.
BlockingCall receiving(const char* name, Medium medium, size_t early, long (*receive)(int)) {
    const auto prepare = [=](milliseconds time) {
        const auto channel = std::make_shared<Channel>(medium, false, time);
        if (early > 0) REQUIRE(write(channel->far, data(), early) > 0);
        data();
        return Blocking{[=] {
                            memset(received, 0xff, wanted);
                            const long count = receive(channel->near);
                            REQUIRE(count <= 0 || memcmp(received, data(), count) == 0);
                            return short_or_whole(count, wanted);
                        },
                        [=] { REQUIRE(write(channel->far, data() + early, wanted - early) > 0); }};
    };
    return {name, prepare, is_socket(medium)};
}

long send_parts(int socket) {
    auto parts = parts_of(data(), total);
    const msghdr message = message_of(parts);
    return sendmsg(socket, &message, 0);
}

long send_from_file(int socket) {
    const int file = memfd_create("data", 0);
    REQUIRE(pwrite(file, data(), total, 0) == total);
    return sendfile(socket, file, nullptr, INT32_MAX);
}

// stdio goes on after a short count, so this fills the socket first.
Blocking write_to_stream(milliseconds time) {
    const auto channel = std::make_shared<Channel>(Medium::local, true, time);
    while (send(channel->near, data(), 1000, MSG_DONTWAIT) > 0) {
    }
    return {[channel] {
                FILE* stream = fdopen(channel->near, "w");
                return fputs("text", stream) < 0 || fflush(stream) != 0 ? -1 : ferror(stream);
            },
            [channel] { REQUIRE(read(channel->far, received, total) > 0); }};
}

Blocking writing_without_waiting(milliseconds time) {
    const auto channel = std::make_shared<Channel>(Medium::local, true, time);
    const iovec all{data(), total};
    return {[=] { return short_or_whole(pwritev2(channel->near, &all, 1, -1, RWF_NOWAIT), total); }};
}

long receive_parts(int socket) {
    auto parts = parts_of(received, wanted);
    msghdr message = message_of(parts);
    return recvmsg(socket, &message, MSG_WAITALL);
}

long receive_two_messages(int socket) {
    iovec halves[] = {{received, wanted / 2}, {received + wanted / 2, wanted / 2}};
    mmsghdr messages[2] = {};
    for (int index = 0; index < 2; index++) {
        messages[index].msg_hdr.msg_iov = &halves[index];
        messages[index].msg_hdr.msg_iovlen = 1;
    }
    const int count = recvmmsg(socket, messages, 2, 0, nullptr);
    return count > 0 ? count * static_cast<long>(wanted / 2) : count;
}

long receive_enough(int socket) {
    const int least = wanted;
    setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &least, sizeof least);
    return read(socket, received, 1000);
}

long read_from_stream(int file) {
    FILE* stream = fdopen(file, "r");
    const size_t count = fread(received, 1, wanted, stream);
    return ferror(stream) != 0 ? -1 : static_cast<long>(count);
}

long splice_and_read(int socket) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    const long count = splice(socket, nullptr, ends[1], nullptr, wanted, 0);
    return count > 0 ? read(ends[0], received, wanted) : count;
}

// A terminal counts its timeout in tenths of a second, up to 255.
void set_key_rule(int terminal, cc_t least, milliseconds time) {
    termios settings{};
    REQUIRE(tcgetattr(terminal, &settings) == 0);
    settings.c_cc[VMIN] = least;
    settings.c_cc[VTIME] = std::min<long>((time.count() + 99) / 100, 255);
    REQUIRE(tcsetattr(terminal, TCSANOW, &settings) == 0);
}

template <bool IsInline>
Blocking reading_keys(milliseconds time) {
    const auto channel = std::make_shared<Channel>(Medium::terminal, false, time);
    set_key_rule(channel->near, time.count() == 0 ? 1 : 0, time);
    return {[channel] {
                return IsInline ? inline_call<SYS_read>(channel->near, word(received), 1)
                                : read(channel->near, received, 1);
            },
            [channel] { REQUIRE(write(channel->far, "k", 1) == 1); }};
}

// The timeout starts at the first key, which is there already.
Blocking reading_more_keys(milliseconds time) {
    const auto channel = std::make_shared<Channel>(Medium::terminal, false, time);
    set_key_rule(channel->near, 3, time);
    REQUIRE(write(channel->far, "k", 1) == 1);
    return {[channel] { return read(channel->near, received, wanted); },
            [channel] { REQUIRE(write(channel->far, "ey", 2) == 2); }};
}

// The child connects, so that it closes the last descriptor. Nobody accepts, and the data does not fit.
Blocking closing(milliseconds /*time*/) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t length = sizeof address;
    const std::shared_ptr<int> listener(new int(listen_on(reinterpret_cast<sockaddr*>(&address), length)),
                                        [](const int* socket) { close(*socket), delete socket; });
    return {[address] {
                const int caller = socket(AF_INET, SOCK_STREAM, 0);
                const linger for_long{1, 1000};
                setsockopt(caller, SOL_SOCKET, SO_LINGER, &for_long, sizeof for_long);
                REQUIRE(connect(caller, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
                REQUIRE(send(caller, data(), 30'000, MSG_DONTWAIT) > 10'000);
                return close(caller);
            },
            [listener] {
                const int peer = accept(*listener, nullptr, nullptr);
                while (read(peer, received, total) > 0) {
                }
                close(peer);
            }};
}

// It returns the first byte, although its slave waits for more.
Blocking reading_from_master(milliseconds time) {
    const auto channel = std::make_shared<Channel>(Medium::terminal, false, time);
    return {[channel] { return read(channel->far, received, wanted); },
            [channel] { REQUIRE(write(channel->near, "k", 1) == 1); }};
}

struct Listener {
    Listener() : socket(listen_on(name(), length)) {}
    ~Listener() { close(socket); }

    sockaddr* name() { return reinterpret_cast<sockaddr*>(&address); }
    long be_called(milliseconds time) {
        const int caller = ::socket(AF_UNIX, SOCK_STREAM, 0);
        set_timeouts(caller, time);
        const int result = connect(caller, name(), length), error = errno;
        close(caller);
        errno = error;
        return result;
    }

    sockaddr_un address{AF_UNIX, {}};
    socklen_t length = sizeof address;
    int socket;
};

Blocking accepting(milliseconds time) {
    const auto listener = std::make_shared<Listener>();
    set_timeouts(listener->socket, time);
    return {[listener] { return std::min(accept(listener->socket, nullptr, nullptr), 0); },
            [listener] { listener->be_called({}); }};
}

// The listener's queue has room for one.
Blocking connecting(milliseconds time) {
    const auto listener = std::make_shared<Listener>();
    listener->be_called({});
    return {[=] { return listener->be_called(time); },
            [listener] { close(accept(listener->socket, nullptr, nullptr)); }};
}

}  // namespace

std::vector<BlockingCall> descriptor_calls() {
    const auto write_all = [](int file) { return write(file, data(), total); };
    const auto write_parts = [](int file) { return writev(file, parts_of(data(), total).data(), 4); };
    const auto send_all = [](int socket) { return send(socket, data(), total, 0); };
    const auto read_some = [](int file) { return read(file, received, wanted); };
    const auto receive_some = [](int socket) { return recv(socket, received, wanted, 0); };
    const auto receive_all = [](int socket) { return recv(socket, received, wanted, MSG_WAITALL); };
    return {
        sending("write to a pipe", Medium::pipe, write_all),
        sending("writev to a pipe", Medium::pipe, write_parts),
        sending("write to a terminal", Medium::terminal, write_all),
        sending("write to a socket", Medium::local, write_all),
        sending("writev to TCP", Medium::tcp, write_parts),
        sending("send to TCP", Medium::tcp, send_all),
        sending("sendmsg", Medium::local, send_parts),
        sending("sendfile", Medium::local, send_from_file),
        sending("syscall write", Medium::pipe,
                [](int file) { return syscall(SYS_write, file, data(), total); }),
        sending("inline write", Medium::pipe,
                [](int file) { return inline_call<SYS_write>(file, word(data()), total); }),
        sending("inline sendto", Medium::tcp,
                [](int file) { return inline_call<SYS_sendto>(file, word(data()), total); }),
        {"close that lingers", closing, false},
        {"pwritev2 without waiting", writing_without_waiting, false},
        {"fflush", write_to_stream},
        receiving("read from a pipe", Medium::pipe, 0, read_some),
        receiving("read from a terminal", Medium::terminal, 5, read_some),
        receiving("read from a socket", Medium::local, 0, read_some),
        receiving("read to the low-water mark", Medium::local, 5, receive_enough),
        receiving("readv", Medium::tcp, 0,
                  [](int file) { return readv(file, parts_of(received, wanted).data(), 4); }),
        receiving("recv", Medium::datagrams, 0, receive_some),
        receiving("recv all of nothing", Medium::local, 0, receive_all),
        receiving("recv the rest", Medium::tcp, 5, receive_all),
        receiving("recvmsg the rest", Medium::local, 5, receive_parts),
        receiving("recvmmsg", Medium::datagrams, wanted / 2, receive_two_messages),
        receiving("splice", Medium::tcp, 0, splice_and_read),
        receiving("fread from a pipe", Medium::pipe, 0, read_from_stream),
        receiving("fread from a socket", Medium::local, 0, read_from_stream),
        receiving("inline read", Medium::local, 0,
                  [](int file) { return inline_call<SYS_read>(file, word(received), wanted); }),
        receiving(
            "inline recvfrom of the rest", Medium::local, 5,
            [](int file) { return inline_call<SYS_recvfrom>(file, word(received), wanted, MSG_WAITALL); }),
        {"read of a key", reading_keys<false>},
        {"inline read of a key", reading_keys<true>},
        {"read of several keys", reading_more_keys},
        {"read from a terminal's master", reading_from_master, false},
        {"accept", accepting},
        {"connect", connecting},
    };
}
