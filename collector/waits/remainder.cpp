#include "waits/remainder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace mi::waits {
namespace {

bool is_at_end_of_file(int descriptor, const off_t* offset) {
    struct stat status {};
    system::call(SYS_fstat, descriptor, &status);
    return (offset != nullptr ? *offset : system::call(SYS_lseek, descriptor, 0, SEEK_CUR)) >= status.st_size;
}

}  // namespace

Remainder::Remainder(const Call& call, size_t control_size) : call_(call), control_size_(control_size) {
    switch (call.number) {
        case SYS_read:
        case SYS_write:
        case SYS_pread64:
        case SYS_pwrite64:
        case SYS_recvfrom:
        case SYS_sendto:
            only_buffer_ = {call.pointer<void>(1), static_cast<size_t>(call.arguments[2])};
            buffers_ = {&only_buffer_, 1};
            break;
        case SYS_readv:
        case SYS_writev:
        case SYS_preadv:
        case SYS_pwritev:
        case SYS_preadv2:
        case SYS_pwritev2:
            buffers_ = {call.pointer<iovec>(1), static_cast<size_t>(call.integer(2))};
            break;
        case SYS_recvmsg:
        case SYS_sendmsg:
            buffers_ = {call.pointer<msghdr>(1)->msg_iov, call.pointer<msghdr>(1)->msg_iovlen};
            break;
        case SYS_recvmmsg:
        case SYS_sendmmsg:
            total_ = std::min<size_t>(static_cast<unsigned>(call.integer(2)), UIO_MAXIOV);
            break;
        case SYS_sendfile:
            total_ = call.arguments[3];
            break;
        default:
            break;
    }
    for (const iovec& buffer : buffers_) total_ += buffer.iov_len;
    total_ = std::min(total_, most_in_one_call);
}

Call Remainder::next_part(size_t done, size_t goal, bool is_socket, int flags) {
    const int flags_index = index_of_message_flags(call_.number);
    Call part = call_;
    if (flags_index != 0) part.arguments[flags_index] |= flags;
    if (call_.number == SYS_sendfile) {
        part.arguments[3] = static_cast<long>(goal - done);
        return part;
    }
    if (call_.number == SYS_recvmmsg || call_.number == SYS_sendmmsg) {
        part.arguments[1] += static_cast<long>(done * sizeof(mmsghdr));
        part.arguments[2] = static_cast<long>(goal - done);
        return part;
    }
    // An address and control data go with the first byte.
    const bool output = is_output(call_.number);
    if (!has_buffers() || (done == 0 && (!output || flags_index != 0 || flags == 0))) return part;

    size_t skipped = done;
    const iovec* buffer = buffers_.data();
    for (; skipped >= buffer->iov_len; buffer++) skipped -= buffer->iov_len;
    part_ = {static_cast<char*>(buffer->iov_base) + skipped,
             std::min(buffer->iov_len - skipped, goal - done)};
    const long descriptor = call_.arguments[0];
    if (const long offset = call_.arguments[3]; has_file_offset(call_.number) && offset != -1)
        return Call::of(output ? SYS_pwrite64 : SYS_pread64, descriptor, part_.iov_base, part_.iov_len,
                        offset + done);
    if (!is_socket) return Call::of(output ? SYS_write : SYS_read, descriptor, part_.iov_base, part_.iov_len);

    flags = (flags | message_flags(call_)) & ~MSG_FASTOPEN;
    if (call_.number != SYS_recvmsg)
        return Call::of(output ? SYS_sendto : SYS_recvfrom, descriptor, part_.iov_base, part_.iov_len, flags);
    message_ = {};
    message_.msg_iov = &part_;
    message_.msg_iovlen = 1;
    message_.msg_control = call_.pointer<msghdr>(1)->msg_control;
    message_.msg_controllen = control_size_;
    return Call::of(SYS_recvmsg, descriptor, &message_, flags);
}

bool Remainder::has_ended_early() {
    if (call_.number == SYS_sendfile) return is_at_end_of_file(call_.integer(1), call_.pointer<off_t>(2));
    if (call_.number != SYS_recvmsg) return false;
    msghdr& programs = *call_.pointer<msghdr>(1);
    if (message_.msg_iov != nullptr && message_.msg_controllen != 0)
        programs.msg_controllen = message_.msg_controllen;
    programs.msg_flags |= message_.msg_flags;
    for (cmsghdr* each = CMSG_FIRSTHDR(&programs); each != nullptr; each = CMSG_NXTHDR(&programs, each)) {
        if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_RIGHTS) return true;
    }
    return (programs.msg_flags & MSG_CTRUNC) != 0;
}

}  // namespace mi::waits
