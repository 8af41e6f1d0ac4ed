#include "outside/attach/rest_of_call.h"

#include <climits>

#include "waits/ring_waits.h"

namespace mi::attach {
namespace {

using Kind = Channel::Kind;
using waits::Call;

// For a call whose argument `index` is a buffer, and whose next is that buffer's size.
std::optional<RestOfCall> rest_of_buffer(Call call, int index, size_t done) {
    const size_t total = std::min<size_t>(call.arguments[index + 1], waits::most_in_one_call);
    if (done >= total) return std::nullopt;
    call.arguments[index] += static_cast<long>(done);
    call.arguments[index + 1] = static_cast<long>(total - done);
    return RestOfCall{call};
}

template <class T>
std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The buffer that was under way, and the part of the program's list that follows it.
struct RestOfBuffers {
    iovec first;
    uintptr_t list;
    size_t count;

    std::optional<RestOfCall::Next> next(uintptr_t second, size_t third) const {
        if (count == 0) return std::nullopt;
        return RestOfCall::Next{static_cast<long>(first.iov_len), static_cast<long>(second),
                                static_cast<long>(third)};
    }
};

std::optional<RestOfBuffers> rest_of_buffers(const ProcessMemory& memory, uintptr_t list, size_t count,
                                             size_t done) {
    std::vector<iovec> buffers(std::min<size_t>(count, IOV_MAX));
    if (!memory.read(list, buffers.data(), buffers.size() * sizeof(iovec))) return std::nullopt;
    for (size_t after = 1; after <= buffers.size(); after++) {
        const iovec& buffer = buffers[after - 1];
        if (done < buffer.iov_len)
            return RestOfBuffers{{static_cast<char*>(buffer.iov_base) + done, buffer.iov_len - done},
                                 list + after * sizeof(iovec),
                                 buffers.size() - after};
        done -= buffer.iov_len;
    }
    return std::nullopt;
}

std::optional<RestOfCall> rest_of_writev(Call call, const Registers& registers, const ProcessMemory& memory) {
    const auto rest = rest_of_buffers(memory, call.arguments[1], call.integer(2), result_in(registers));
    if (!rest) return std::nullopt;
    call.arguments[1] = static_cast<long>(SpareCode::place_for_data(registers, sizeof(iovec)));
    call.arguments[2] = 1;
    return RestOfCall{call, bytes_of(rest->first), rest->next(rest->list, rest->count)};
}

// An address and control data have gone with the first byte.
std::optional<RestOfCall> rest_of_sendmsg(Call call, const Registers& registers,
                                          const ProcessMemory& memory) {
    msghdr whole{};
    if (!memory.read(call.arguments[1], &whole, sizeof whole)) return std::nullopt;
    const auto rest =
        rest_of_buffers(memory, system::address_of(whole.msg_iov), whole.msg_iovlen, result_in(registers));
    if (!rest) return std::nullopt;
    struct Data {
        msghdr first, next;
        iovec buffer;
    } data{{}, {}, rest->first};
    const uintptr_t place = SpareCode::place_for_data(registers, sizeof data);
    data.first.msg_iov = system::pointer_to<iovec>(place + offsetof(Data, buffer));
    data.first.msg_iovlen = 1;
    data.next.msg_iov = system::pointer_to<iovec>(rest->list);
    data.next.msg_iovlen = rest->count;
    call.arguments[1] = static_cast<long>(place);
    return RestOfCall{call, bytes_of(data), rest->next(place + offsetof(Data, next), call.arguments[2])};
}

std::optional<RestOfCall> rest_by_arguments(Call call, const Registers& registers,
                                            const ProcessMemory& memory) {
    const size_t done = result_in(registers);
    if (const int flags = waits::index_of_message_flags(call.number)) call.arguments[flags] &= ~MSG_FASTOPEN;
    switch (call.number) {
        case SYS_sendto:
        case SYS_recvfrom:
            call.arguments[4] = call.arguments[5] = 0;
            [[fallthrough]];
        case SYS_read:
        case SYS_write:
            return rest_of_buffer(call, 1, done);
        case SYS_writev:
        case SYS_pwritev2:
            return rest_of_writev(call, registers, memory);
        case SYS_sendmsg:
            return rest_of_sendmsg(call, registers, memory);
        case SYS_sendfile:
            call.arguments[3] -= static_cast<long>(done);
            return call.arguments[3] > 0 ? std::optional(RestOfCall{call}) : std::nullopt;
        default:
            return std::nullopt;
    }
}

bool waits_for_all(const Call& call, Kind kind) {
    if (waits::is_output(call.number)) return kind != Kind::file && kind != Kind::packets;
    return kind == Kind::endless_device ||
           (kind == Kind::stream && (waits::message_flags(call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL);
}

}  // namespace

std::optional<RestOfCall> rest_of_call(const Registers& registers, const ProcessMemory& memory,
                                       const Descriptors& descriptors) {
    Call call = call_in(registers);
    const auto done = result_in(registers);
    if (waits::may_have_left_ring_wait(call, done)) {
        call.arguments[1] = 0;
        return RestOfCall{call};
    }
    if (done == 0 || waits::asks_not_to_wait(call)) return std::nullopt;
    if (call.number == SYS_getrandom) return rest_of_buffer(call, 0, done);
    auto rest = rest_by_arguments(call, registers, memory);
    if (!rest) return std::nullopt;
    const Channel channel = descriptors.channel_of(call.integer(0), waits::is_output(call.number));
    if (!waits_for_all(call, channel.kind) || !descriptors.blocks(call.integer(0))) return std::nullopt;
    rest->inode = descriptors.inode_of(call.integer(0));
    if (channel.kind != Kind::unknown)
        rest->poll_timeout_ms =
            channel.timeout ? std::min<int64_t>(*channel.timeout / system::millisecond + 1, INT_MAX) : -1;
    return rest;
}

std::optional<Call> input_without_waiting(Call call) {
    if (call.number == SYS_read)
        call = Call::of(SYS_recvfrom, call.arguments[0], call.arguments[1], call.arguments[2]);
    if ((call.number != SYS_recvfrom && call.number != SYS_recvmsg) ||
        (waits::message_flags(call) & MSG_WAITALL) != 0)
        return std::nullopt;
    call.arguments[waits::index_of_message_flags(call.number)] |= MSG_DONTWAIT;
    return call;
}

}  // namespace mi::attach
