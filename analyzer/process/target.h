#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "support/descriptor.h"

namespace mi {

// A running process that has loaded libmi.so.
class Target {
public:
    // Throws unless the caller may ask it for a snapshot, and doing so is harmless.
    explicit Target(pid_t pid);

    pid_t pid() const { return pid_; }
    // Readable once the process has ended.
    int end_descriptor() const { return pidfd_.get(); }
    bool is_stopped() const;

    // Moves the caller into the process's network namespace, if that is another.
    void enter_network() const;
    void send_request(uint64_t token);
    bool is_process_or_copy(const ucred& peer) const;
    // The caller's name for a path of the process.
    std::string outside_path(const std::string& path) const;

private:
    void check_profiled();

    pid_t pid_;
    Descriptor pidfd_;
    std::string task_;  // the /proc directory of a thread that is alive; the main one may not be
};

}  // namespace mi
