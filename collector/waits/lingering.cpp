#include "waits/lingering.h"

#include <netinet/in.h>

#include <cstring>
#include <span>

#include "system/file.h"
#include "system/text.h"
#include "waits/current_wait.h"
#include "waits/repeater.h"

namespace mi::waits {
namespace {

using Addresses = system::Text<96>;

void add_hex(Addresses& text, uint32_t number, int digits) {
    while (digits-- > 0) text.add(std::string_view(&"0123456789ABCDEF"[number >> 4 * digits & 15], 1));
}

// As /proc/net/tcp has it: " 0100007F:1F90". Returns the address family, or 0.
int add_end(Addresses& text, long getter, int socket) {
    sockaddr_in6 address{};  // an IPv4 address lies where this has its flow label
    socklen_t size = sizeof address;
    const bool is_known = system::call(getter, socket, &address, &size) == 0;
    if (!is_known || (address.sin6_family != AF_INET && address.sin6_family != AF_INET6)) return 0;
    text.add(" ");
    for (const uint32_t word : address.sin6_family == AF_INET ? std::span<uint32_t>(&address.sin6_flowinfo, 1)
                                                              : address.sin6_addr.s6_addr32)
        add_hex(text, word, 8);
    add_hex(text.add(":"), ntohs(address.sin6_port), 4);
    return address.sin6_family;
}

// FIN_WAIT1, LAST_ACK and CLOSING are the states in which the kernel's own wait goes on.
bool awaits_peer(int family, const Addresses& ends) {
    const system::File list =
        system::File::open(family == AF_INET ? "/proc/thread-self/net/tcp" : "/proc/thread-self/net/tcp6");
    constexpr size_t kept = sizeof ends;
    char buffer[2048] = {};
    for (size_t got = 1; got > 0;) {
        memmove(buffer, std::end(buffer) - kept, kept);
        got = list.read({buffer + kept, std::end(buffer)}).size();
        for (const char* state : {" 04 ", " 09 ", " 0B "}) {
            if (std::string_view(buffer, kept + got).find(Addresses(ends, state).view()) !=
                std::string_view::npos)
                return true;
        }
    }
    return false;
}

}  // namespace

int close_and_linger(int descriptor, int (*close)(int)) {
    linger setting{};
    socklen_t size = sizeof setting;
    system::call(SYS_getsockopt, descriptor, SOL_SOCKET, SO_LINGER, &setting, &size);
    Addresses ends;
    const int family =
        setting.l_onoff != 0 && setting.l_linger != 0 ? add_end(ends, SYS_getsockname, descriptor) : 0;
    if (family == 0 || add_end(ends, SYS_getpeername, descriptor) == 0) return close(descriptor);

    const DescribedWait described(Resumer::interposer);
    const int64_t deadline = system::now_ns() + static_cast<uint32_t>(setting.l_linger) * system::second;
    const int result = close(descriptor);
    const Repeater repeater(true);
    for (bool goes_on = result == 0 && current_wait.was_disturbed; goes_on && !current_wait.was_ended;) {
        const int64_t before = system::now_ns();
        goes_on = before < deadline && awaits_peer(family, ends);
        // With many sockets the file is slow to read, so we sleep at least ten times as long as the read
        // took.
        const int64_t now = system::now_ns(), rest = std::max(10 * (now - before), 5 * system::millisecond);
        timespec time = system::as_timespec(std::clamp<int64_t>(deadline - now, 0, rest));
        if (goes_on) repeater.make(Call::of(SYS_ppoll, nullptr, 0, &time));
    }
    return result;
}

}  // namespace mi::waits
