#include "control/snapshot_file.h"

#include <sys/stat.h>

#include <cstdio>

#include "control/directory.h"
#include "control/settings.h"
#include "format/schema.h"

namespace mi::control {
namespace {

using system::call;
using system::File;
using Name = system::Text<256>;

constexpr mode_t private_mode = 0600;

Name name_of(const SnapshotLog& snapshot_log, uint64_t number, bool compressed = settings().compress) {
    const char* zeroes = number < 10 ? "000" : number < 100 ? "00" : number < 1000 ? "0" : "";
    return Name(format::file_prefix, settings().program, "-", snapshot_log.process, "-", zeroes, number,
                compressed ? format::compressed_suffix : format::plain_suffix);
}

Name draft_name(const SnapshotLog& snapshot_log) { return Name(".mi-draft-", snapshot_log.run); }

bool status_in(const File& directory, const Name& name, struct stat& status) {
    return call(SYS_newfstatat, directory.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

}  // namespace

SnapshotFile::~SnapshotFile() {
    if (has_draft_name_) call(SYS_unlinkat, directory_.descriptor(), draft_name(snapshot_log_).c_str(), 0);
}

bool SnapshotFile::fail(std::string_view action, long error) {
    failure_.set("cannot ", action, " in ", settings().directory, ": ",
                 system::describe_error(static_cast<int>(error)));
    return false;
}

bool SnapshotFile::create() {
    directory_ = open_directory(settings().directory.view(), failure_);
    if (!directory_.is_open()) return false;
    file_ = File::open(".", O_TMPFILE | O_WRONLY, directory_.descriptor(), private_mode);
    if (file_.error() == EOPNOTSUPP) {
        file_ = File::open(draft_name(snapshot_log_).c_str(), O_CREAT | O_EXCL | O_WRONLY,
                           directory_.descriptor(), private_mode);
        has_draft_name_ = file_.is_open();
    }
    if (!file_.is_open()) return fail("create a file", file_.error());
    call(SYS_fchmod, file_.descriptor(), private_mode);  // whatever the umask
    number_ = snapshot_log_.last_number + 1;
    skip_taken_numbers();
    return true;
}

// An earlier process may have had the same name and id: before an exec, or in a restarted container.
void SnapshotFile::skip_taken_numbers() {
    struct stat status {};
    while (status_in(directory_, name_of(snapshot_log_, number_, false), status) ||
           status_in(directory_, name_of(snapshot_log_, number_, true), status)) {
        number_++;
    }
}

// None of these calls replaces a file or follows a link at the new name.
long SnapshotFile::take_name() {
    const int directory = directory_.descriptor();
    const Name name = name_of(snapshot_log_, number_), draft = draft_name(snapshot_log_);
    if (!has_draft_name_) {
        const Name nameless("/proc/self/fd/", file_.descriptor());
        return call(SYS_linkat, AT_FDCWD, nameless.c_str(), directory, name.c_str(), AT_SYMLINK_FOLLOW);
    }
    const long renamed =
        call(SYS_renameat2, directory, draft.c_str(), directory, name.c_str(), RENAME_NOREPLACE);
    return renamed != -EINVAL ? renamed
                              : call(SYS_linkat, directory, draft.c_str(), directory, name.c_str(), 0);
}

bool SnapshotFile::publish(int write_error, bool is_at_peak) {
    // Drafts are used on network file systems, which may report a full disk only at fsync.
    if (write_error == 0 && has_draft_name_)
        write_error = static_cast<int>(-call(SYS_fsync, file_.descriptor()));
    if (write_error != 0) return fail("write", write_error);
    long named = 0;
    while ((named = take_name()) == -EEXIST) number_++;
    if (named != 0) return fail("name a file", -named);
    snapshot_log_.last_number = number_;
    if (is_at_peak) {
        replace(snapshot_log_.at_peak);
    } else if (settings().keep != 0) {
        replace(snapshot_log_.newest[snapshot_log_.count++ % settings().keep]);
    }
    return true;
}

void SnapshotFile::replace(SnapshotLog::Written& earlier) {
    const Name name = name_of(snapshot_log_, earlier.number);
    struct stat status {};
    if (earlier.number != 0 && status_in(directory_, name, status) && status.st_ino == earlier.inode) {
        call(SYS_unlinkat, directory_.descriptor(), name.c_str(), 0);
    }
    call(SYS_fstat, file_.descriptor(), &status);
    earlier = {number_, status.st_ino};
}

system::Path SnapshotFile::path() const {
    return system::Path(settings().directory, settings().directory.view().ends_with('/') ? "" : "/",
                        name_of(snapshot_log_, number_));
}

void remove_draft(const SnapshotLog& snapshot_log) {
    call(SYS_unlinkat, AT_FDCWD, system::Path(settings().directory, "/", draft_name(snapshot_log)).c_str(),
         0);
}

}  // namespace mi::control
