#include "freeze/own_descriptors.h"

#include <sys/socket.h>

#include "system/file.h"

namespace mi::freeze {

using system::call;

std::optional<pid_t> peer_of_socket(int descriptor) {
    ucred peer{};
    socklen_t size = sizeof peer;
    const long answer = call(SYS_getsockopt, descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return answer == 0 || answer == -EBADF ? std::optional(peer.pid) : std::nullopt;
}

// The kernel rejects the invalid buffer address before it touches the file.
bool can_seek(int descriptor) { return call(SYS_pread64, descriptor, UINTPTR_MAX, 1, 0) != -ESPIPE; }

system::Text<256> path_of(int descriptor) {
    char path[256];
    const long length =
        call(SYS_readlinkat, AT_FDCWD, system::Text<48>("/proc/thread-self/fd/", descriptor).c_str(), path,
             sizeof path);
    return system::Text<256>(std::string_view(path, std::max(length, 0L)));
}

}  // namespace mi::freeze
