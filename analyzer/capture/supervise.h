// Runs a program to its end, for `mi run` with rules.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace mi {

struct Ended {
    int status = 0;  // as a shell has it: 128 plus the signal if one killed it
    int signal = 0;
    std::string snapshot;  // this very process's at its exit, or its runtime's; empty if there is none
    std::vector<std::string> exit_snapshots;  // with those of its children
};

// Starts `command` like launch(), with snapshots at exit in `directory`, and waits. Signals that other
// processes send meanwhile are passed on.
Ended supervise(const std::vector<std::string>& command, std::map<std::string, std::string> settings,
                const std::string& directory);

}  // namespace mi
