#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "support/descriptor.h"

namespace mi {

// Throws unless `pid` is a process, and not just a thread.
void check_is_process(pid_t pid);
// Also false if the caller may not read the process's memory map.
bool has_loaded_library(pid_t pid);

// A running process that has loaded libmi.so.
class Target {
public:
    // Throws unless the caller may ask it for a snapshot, and doing so is harmless.
    explicit Target(pid_t pid);

    pid_t pid() const { return pid_; }
    // Readable once the process has ended.
    int end_descriptor() const { return pidfd_.get(); }
    bool is_stopped() const;
    bool has_request_pending() const;
    // False if the caller may not read its memory map. Then only an answer shows that it has loaded libmi.so.
    bool is_known_to_be_profiled() const { return is_known_to_be_profiled_; }
    // Whether a seccomp filter, or a network namespace that the caller cannot see, may keep it from the
    // caller's socket.
    bool may_lack_sockets() const;
    // Its effective user.
    uid_t user() const;
    // For use with openat; not open if it is closed to the caller.
    Descriptor open_root() const;

    // Moves the caller into the process's network namespace, if that is another.
    void enter_network() const;
    void send_request(uint64_t token);
    bool is_process_or_copy(const ucred& peer) const;
    // Translates a path as the process sees it into one that the caller can use.
    std::string outside_path(const std::string& path) const;

private:
    void check_profiled();

    pid_t pid_;
    Descriptor pidfd_;
    std::string task_;  // the /proc directory of a thread that is alive; the main one may not be
    bool is_known_to_be_profiled_ = false;
};

}  // namespace mi
