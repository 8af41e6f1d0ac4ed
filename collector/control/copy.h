// What the copy does, from the fork until its snapshot file is complete. The copy is the forked process that
// scans the heap while the program runs on.
#pragma once

#include <optional>

#include "control/requests.h"
#include "control/snapshot_file.h"
#include "format/records.h"
#include "freeze/pause.h"

namespace mi::control {

// All that the copy is told.
struct Assignment {
    freeze::FrozenProcess process;
    Requests requests;
    SnapshotLog* snapshot_log = nullptr;
    std::string_view trigger, label;
    bool is_at_peak = false;
    bool is_for_shortage = false;
    bool has_contents = false;
    int64_t time_ns = 0;
    std::optional<format::GapRecord> blind_spot;
};

// Runs in the scanner; see watcher.h. Returns the exit status: 0 if the outcome, good or bad, has been
// reported.
int run_copy(Assignment& assignment);

// One line on standard error, from the profiled process.
void print_failure(const Assignment& assignment, std::string_view reason);
// Prints that line, and answers each request.
void report_failure(Assignment& assignment, std::string_view reason);
// The same for the copy. The line appears when the process has reaped it.
void report_failure_of_copy(Assignment& assignment, std::string_view reason);

// Why a copy that ended with this wait status reported nothing.
system::Message describe_end_of_copy(int status);

}  // namespace mi::control
