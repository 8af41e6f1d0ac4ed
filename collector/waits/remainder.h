// The data that a call on a descriptor has still to move.
#pragma once

#include <sys/uio.h>

#include <span>

#include "waits/call.h"

namespace mi::waits {

class Remainder {
public:
    // The kernel has accepted the call, so its buffers can be read. `control_size` is that of recvmsg's
    // buffer.
    Remainder(const Call& call, size_t control_size);
    Remainder(const Remainder&) = delete;
    Remainder& operator=(const Remainder&) = delete;

    // Whether the call counts bytes in the program's buffers. Otherwise it counts messages, or bytes of a
    // file.
    bool has_buffers() const { return !buffers_.empty(); }
    // How much the call was asked to move; 0 if its result is no count.
    size_t total() const { return total_; }

    // A call that moves the next part after `done`, and stays below `goal`. `flags` are added to its MSG_*
    // flags. It may point into this object.
    Call next_part(size_t done, size_t goal, bool is_socket, int flags);

    // Call this after each part. A recvmsg ends early when it receives descriptors, and a sendfile at the end
    // of the file.
    bool has_ended_early();

private:
    const Call& call_;
    size_t control_size_;
    iovec only_buffer_{}, part_{};
    std::span<const iovec> buffers_;
    size_t total_ = 0;
    msghdr message_{};
};

}  // namespace mi::waits
