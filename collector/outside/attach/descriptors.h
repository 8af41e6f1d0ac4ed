// What a process's descriptors lead to.
#pragma once

#include <optional>

#include "freeze/frozen_process.h"
#include "outside/attach/process_files.h"

namespace mi::attach {

// The kind of file behind a descriptor, as far as it decides how a call waits.
struct Channel {
    enum class Kind : uint8_t { file, pipe, stream, packets, device, endless_device, unknown };

    Kind kind = Kind::file;
    std::optional<int64_t> timeout = {};
    bool waits_for_more = false;  // a read goes on after the first byte
    // poll would wait for this socket's input too. It does not while the error queue has entries.
    bool is_quiet_socket = false;
};

class Descriptors {
public:
    // `thread` is one that is alive.
    Descriptors(pid_t process, pid_t thread);

    Channel channel_of(int descriptor, bool for_output) const;
    uint64_t inode_of(int descriptor) const;  // 0 if it is closed
    bool blocks(int descriptor) const;

    // Reads the timer values and epoll data that the kernel holds, checks the pipes from the process to
    // itself, and lists the files that may be in memory. Call it only during the stop: the kernel holds each
    // file that it tells us about, so a close at that moment would take effect late, and epoll could still
    // report the file.
    void survey(freeze::FrozenProcess& process) const;

private:
    std::string path_of(int descriptor) const;
    system::File borrow(int descriptor) const;

    pid_t process_, thread_;
    system::File handle_;
    bool may_borrow_sockets_;
};

}  // namespace mi::attach
