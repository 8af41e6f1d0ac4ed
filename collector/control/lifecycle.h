// What snapshots need at a process's start, fork, exec and exit.
#pragma once

#include <optional>

#include "control/trigger_signal.h"
#include "format/records.h"

namespace mi::control {

// Reads the settings and arms the triggers. `blind_spot` is what hides the heap, if anything does.
void start(char** environment, const std::optional<format::GapRecord>& blind_spot);

// For _exit, with which forked workers end. Safe in a signal handler and after vfork.
void before_immediate_exit();

// Called when the program is about to install a seccomp filter that kills for `call`. None of our signals may
// arrive after this.
void stop_taking_snapshots(std::string_view call);

// Create one around an attempt to exec. The new program must not receive one of our signals, which would kill
// it, nor inherit a child that it did not start.
class LeavingByExec {
public:
    LeavingByExec();
    ~LeavingByExec();
    LeavingByExec(const LeavingByExec&) = delete;
    LeavingByExec& operator=(const LeavingByExec&) = delete;

private:
    bool is_served_;
    IgnoredTrigger ignored_trigger_;
};

}  // namespace mi::control
