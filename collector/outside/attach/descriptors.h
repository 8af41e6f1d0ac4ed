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
};

class Descriptors {
public:
    // `thread` is one that is alive.
    Descriptors(pid_t process, pid_t thread);

    Channel channel_of(int descriptor, bool for_output) const;
    bool blocks(int descriptor) const;

    // Before the stop: finds the epoll sets, the pipes from the process to itself, and its files in memory.
    void survey(freeze::FrozenProcess& process);
    // During the stop: reads the timer values and epoll data that the kernel holds, and checks the pipes.
    void read_kernels_words(freeze::FrozenProcess& process) const;

private:
    std::string path_of(int descriptor) const;
    system::File borrow(int descriptor) const;

    pid_t thread_;
    system::File handle_;
    bool may_borrow_sockets_;
    std::vector<int> epoll_sets_, own_pipes_;
};

}  // namespace mi::attach
