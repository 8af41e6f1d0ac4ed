// Interposers for the libc functions that wait on a descriptor, and that a signal can cut short even under
// SA_RESTART. Each describes an equivalent system call, which waits/interposed.h uses to finish an
// interrupted call. Most are not noexcept, since a thread may be cancelled in them.
#include "libc_results.h"
#include "next.h"
#include "waits/lingering.h"

namespace {

using namespace mi;
using preload::call_libc;
using preload::next;
using waits::Call;

// For a function that takes the system call's own arguments, or the first of them.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline long pass_on(long number, Function function, Arguments... arguments) {
    return call_libc(Call::of(number, arguments...), [=] { return function(arguments...); });
}

// The system call takes the offset's upper half in an argument of its own, which is 0 here.
template <class Function>
ssize_t pass_on_with_offset(long number, Function function, int file, const iovec* parts, int count,
                            off_t offset, int flags) {
    return call_libc(Call::of(number, file, parts, count, offset, 0, flags),
                     [=] { return function(file, parts, count, offset, flags); });
}

ssize_t send_file(decltype(&sendfile) function, int output, int input, off_t* offset, size_t size) {
    return call_libc(
        Call::of(SYS_sendfile, output, input, offset, size),
        [=] { return function(output, input, offset, size); }, nullptr, waits::Cancellation::is_deferred);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names
extern "C" {

MI_EXPORT ssize_t read(int file, void* buffer, size_t size) {
    return pass_on(SYS_read, next().read, file, buffer, size);
}

MI_EXPORT ssize_t __read_chk(int file, void* buffer, size_t size, size_t room) {
    return pass_on(SYS_read, next().__read_chk, file, buffer, size, room);
}

MI_EXPORT ssize_t readv(int file, const iovec* parts, int count) {
    return pass_on(SYS_readv, next().readv, file, parts, count);
}

#define MI_AT_OFFSET(name, number, Data, Count)                              \
    MI_EXPORT ssize_t name(int file, Data data, Count count, off_t offset) { \
        return pass_on(number, next().name, file, data, count, offset);      \
    }
MI_AT_OFFSET(pread, SYS_pread64, void*, size_t)
MI_AT_OFFSET(pread64, SYS_pread64, void*, size_t)
MI_AT_OFFSET(preadv, SYS_preadv, const iovec*, int)
MI_AT_OFFSET(preadv64, SYS_preadv, const iovec*, int)
MI_AT_OFFSET(pwrite, SYS_pwrite64, const void*, size_t)
MI_AT_OFFSET(pwrite64, SYS_pwrite64, const void*, size_t)
MI_AT_OFFSET(pwritev, SYS_pwritev, const iovec*, int)
MI_AT_OFFSET(pwritev64, SYS_pwritev, const iovec*, int)

MI_EXPORT ssize_t __pread_chk(int file, void* buffer, size_t size, off_t offset, size_t room) {
    return pass_on(SYS_pread64, next().__pread_chk, file, buffer, size, offset, room);
}

MI_EXPORT ssize_t __pread64_chk(int file, void* buffer, size_t size, off_t offset, size_t room) {
    return pass_on(SYS_pread64, next().__pread64_chk, file, buffer, size, offset, room);
}

MI_EXPORT ssize_t preadv2(int file, const iovec* parts, int count, off_t offset, int flags) {
    return pass_on_with_offset(SYS_preadv2, next().preadv2, file, parts, count, offset, flags);
}

MI_EXPORT ssize_t preadv64v2(int file, const iovec* parts, int count, off_t offset, int flags) {
    return pass_on_with_offset(SYS_preadv2, next().preadv64v2, file, parts, count, offset, flags);
}

MI_EXPORT ssize_t recv(int socket, void* buffer, size_t size, int flags) {
    return pass_on(SYS_recvfrom, next().recv, socket, buffer, size, flags);
}

MI_EXPORT ssize_t __recv_chk(int socket, void* buffer, size_t size, size_t room, int flags) {
    return call_libc(Call::of(SYS_recvfrom, socket, buffer, size, flags),
                     [=] { return next().__recv_chk(socket, buffer, size, room, flags); });
}

MI_EXPORT ssize_t recvfrom(int socket, void* buffer, size_t size, int flags, sockaddr* sender,
                           socklen_t* length) {
    return pass_on(SYS_recvfrom, next().recvfrom, socket, buffer, size, flags, sender, length);
}

MI_EXPORT ssize_t __recvfrom_chk(int socket, void* buffer, size_t size, size_t room, int flags,
                                 sockaddr* sender, socklen_t* length) {
    return call_libc(Call::of(SYS_recvfrom, socket, buffer, size, flags, sender, length), [=] {
        return next().__recvfrom_chk(socket, buffer, size, room, flags, sender, length);
    });
}

MI_EXPORT ssize_t recvmsg(int socket, msghdr* message, int flags) {
    return pass_on(SYS_recvmsg, next().recvmsg, socket, message, flags);
}

MI_EXPORT int recvmmsg(int socket, mmsghdr* messages, unsigned count, int flags, timespec* timeout) {
    return pass_on(SYS_recvmmsg, next().recvmmsg, socket, messages, count, flags, timeout);
}

MI_EXPORT int accept(int listener, sockaddr* peer, socklen_t* length) {
    return pass_on(SYS_accept, next().accept, listener, peer, length);
}

MI_EXPORT int accept4(int listener, sockaddr* peer, socklen_t* length, int flags) {
    return pass_on(SYS_accept4, next().accept4, listener, peer, length, flags);
}

MI_EXPORT int connect(int socket, const sockaddr* peer, socklen_t length) {
    return pass_on(SYS_connect, next().connect, socket, peer, length);
}

MI_EXPORT ssize_t write(int file, const void* data, size_t size) {
    return pass_on(SYS_write, next().write, file, data, size);
}

MI_EXPORT ssize_t writev(int file, const iovec* parts, int count) {
    return pass_on(SYS_writev, next().writev, file, parts, count);
}

MI_EXPORT ssize_t pwritev2(int file, const iovec* parts, int count, off_t offset, int flags) {
    return pass_on_with_offset(SYS_pwritev2, next().pwritev2, file, parts, count, offset, flags);
}

MI_EXPORT ssize_t pwritev64v2(int file, const iovec* parts, int count, off_t offset, int flags) {
    return pass_on_with_offset(SYS_pwritev2, next().pwritev64v2, file, parts, count, offset, flags);
}

MI_EXPORT ssize_t send(int socket, const void* data, size_t size, int flags) {
    return pass_on(SYS_sendto, next().send, socket, data, size, flags);
}

MI_EXPORT ssize_t sendto(int socket, const void* data, size_t size, int flags, const sockaddr* receiver,
                         socklen_t length) {
    return pass_on(SYS_sendto, next().sendto, socket, data, size, flags, receiver, length);
}

MI_EXPORT ssize_t sendmsg(int socket, const msghdr* message, int flags) {
    return pass_on(SYS_sendmsg, next().sendmsg, socket, message, flags);
}

MI_EXPORT int sendmmsg(int socket, mmsghdr* messages, unsigned count, int flags) {
    return pass_on(SYS_sendmmsg, next().sendmmsg, socket, messages, count, flags);
}

MI_EXPORT ssize_t sendfile(int output, int input, off_t* offset, size_t size) noexcept {
    return send_file(next().sendfile, output, input, offset, size);
}

MI_EXPORT ssize_t sendfile64(int output, int input, off_t* offset, size_t size) noexcept {
    return send_file(next().sendfile64, output, input, offset, size);
}

MI_EXPORT ssize_t copy_file_range(int input, off_t* input_offset, int output, off_t* output_offset,
                                  size_t size, unsigned flags) {
    return pass_on(SYS_copy_file_range, next().copy_file_range, input, input_offset, output, output_offset,
                   size, flags);
}

MI_EXPORT ssize_t splice(int input, off_t* input_offset, int output, off_t* output_offset, size_t size,
                         unsigned flags) {
    return pass_on(SYS_splice, next().splice, input, input_offset, output, output_offset, size, flags);
}

MI_EXPORT int setsockopt(int socket, int level, int name, const void* value, socklen_t size) noexcept {
    const int result = next().setsockopt(socket, level, name, value, size);
    if (result == 0 && level == SOL_SOCKET && name == SO_LINGER) {
        const auto& setting = *static_cast<const linger*>(value);
        if (setting.l_onoff != 0 && setting.l_linger != 0) waits::may_linger = true;
    }
    return result;
}

MI_EXPORT int close(int file) {
    return waits::may_linger.load(std::memory_order_relaxed) ? waits::close_and_linger(file, next().close)
                                                             : next().close(file);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
