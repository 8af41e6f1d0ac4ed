#include "attach/rest_of_call.h"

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
std::string_view bytes_of(std::span<const T> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

// Empty if nothing is left.
std::vector<iovec> rest_of_buffers(const ProcessMemory& memory, uintptr_t list, size_t count, size_t done) {
    std::vector<iovec> buffers(std::min<size_t>(count, IOV_MAX));
    if (!memory.read(list, buffers.data(), buffers.size() * sizeof(iovec))) return {};
    auto first = buffers.begin();
    for (; first != buffers.end() && done >= first->iov_len; ++first) done -= first->iov_len;
    if (first != buffers.end()) *first = {static_cast<char*>(first->iov_base) + done, first->iov_len - done};
    return {first, buffers.end()};
}

std::optional<RestOfCall> rest_of_writev(Call call, const Registers& registers, const ProcessMemory& memory) {
    const std::vector<iovec> buffers =
        rest_of_buffers(memory, call.arguments[1], call.integer(2), registers.rax);
    if (buffers.empty()) return std::nullopt;
    const std::string data(bytes_of(std::span(buffers)));
    call.arguments[1] = static_cast<long>(SpareCode::place_for_data(registers, data.size()));
    call.arguments[2] = static_cast<long>(buffers.size());
    return RestOfCall{call, data};
}

// An address and control data have gone with the first byte.
std::optional<RestOfCall> rest_of_sendmsg(Call call, const Registers& registers,
                                          const ProcessMemory& memory) {
    msghdr whole{}, rest{};
    if (!memory.read(call.arguments[1], &whole, sizeof whole)) return std::nullopt;
    const std::vector<iovec> buffers =
        rest_of_buffers(memory, system::address_of(whole.msg_iov), whole.msg_iovlen, registers.rax);
    if (buffers.empty()) return std::nullopt;
    const uintptr_t place =
        SpareCode::place_for_data(registers, sizeof rest + buffers.size() * sizeof(iovec));
    rest.msg_iov = system::pointer_to<iovec>(place + sizeof rest);
    rest.msg_iovlen = buffers.size();
    call.arguments[1] = static_cast<long>(place);
    return RestOfCall{call, std::string(bytes_of<msghdr>({&rest, 1})).append(bytes_of(std::span(buffers)))};
}

std::optional<RestOfCall> rest_by_arguments(Call call, const Registers& registers,
                                            const ProcessMemory& memory) {
    const size_t done = registers.rax;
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
    const auto done = static_cast<long>(registers.rax);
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
    if (channel.kind != Kind::unknown)
        rest->poll_timeout_ms =
            channel.timeout ? std::min<int64_t>(*channel.timeout / system::millisecond + 1, INT_MAX) : -1;
    return rest;
}

}  // namespace mi::attach
