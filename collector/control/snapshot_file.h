// A snapshot's file. It has no name while it is written, and gets one only when it is complete. On a file
// system without O_TMPFILE it is written under a temporary name instead, as a "draft".
#pragma once

#include "control/setting_values.h"
#include "system/file.h"
#include "system/message.h"

namespace mi::control {

// What the running copy and the process tell each other. The copy has no standard error, so the process
// prints its messages.
struct CopyState {
    // Whether the program is kept stopped, for lack of memory.
    enum class Hold : uint8_t { none, wanted, held, given_up };

    std::atomic<Hold> hold;
    std::atomic<bool> has_reported;
    pid_t scanner;
    system::Message reason_to_hold, failure;
};

// The snapshots of one process. It lies in memory that the process shares with its copies.
struct SnapshotLog {
    struct Written {
        uint64_t number;
        uint64_t inode;
    };
    pid_t process;
    uint64_t run;
    uint64_t last_number;
    uint64_t count;
    CopyState copy;
    Written at_peak;
    Written newest[max_keep];  // a ring of MI_KEEP entries
};

// For the copy. After a false result, failure() says why, and nothing is left behind.
class SnapshotFile {
public:
    explicit SnapshotFile(SnapshotLog& snapshot_log) : snapshot_log_(snapshot_log) {}
    ~SnapshotFile();
    SnapshotFile(const SnapshotFile&) = delete;
    SnapshotFile& operator=(const SnapshotFile&) = delete;

    bool create();
    const system::File& file() const { return file_; }
    uint64_t number() const { return number_; }

    // Also deletes this process's snapshot at a lower peak, or its oldest other one if MI_KEEP asks for that.
    bool publish(int write_error, bool is_at_peak);
    system::Path path() const;

    const system::Message& failure() const { return failure_; }

private:
    bool fail(std::string_view action, long error);
    void skip_taken_numbers();
    long take_name();
    void replace(SnapshotLog::Written& earlier);

    SnapshotLog& snapshot_log_;
    system::File directory_;
    system::File file_;
    bool has_draft_name_ = false;
    uint64_t number_ = 0;
    system::Message failure_;
};

// Removes the draft, if there is one, after the copy was killed.
void remove_draft(const SnapshotLog& snapshot_log);

}  // namespace mi::control
