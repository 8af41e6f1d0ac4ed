#include "control/turn.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "control/directory.h"
#include "control/settings.h"
#include "system/seccomp.h"

namespace mi::control {
namespace {

using system::call;
using system::File;

constexpr const char* lock_name = ".mi-turn";

bool can_lock() { return call(SYS_flock, -1, LOCK_EX) == -EBADF; }

}  // namespace

// Each holder removes the file, so a lock on one that has lost its name counts for nothing.
Turn::Turn() {
    if (!system::filter_allows(can_lock)) return;
    system::Message unused;
    directory_ = open_directory(settings().directory.view(), unused);
    // A program that is kept stopped waits no longer than twice this.
    for (const int64_t end = system::now_ns() + 10 * system::second; system::now_ns() < end;
         system::nap(2 * system::millisecond)) {
        File file = File::open(lock_name, O_CREAT | O_RDWR | O_NOFOLLOW | O_NONBLOCK, directory_.descriptor(),
                               S_IRUSR | S_IWUSR);
        const long result = call(SYS_flock, file.descriptor(), LOCK_EX | LOCK_NB);
        if (result != 0 && result != -EWOULDBLOCK) return;
        if (struct stat status{};
            result == 0 && call(SYS_fstat, file.descriptor(), &status) == 0 && status.st_nlink > 0) {
            lock_ = std::move(file);
            return;
        }
    }
}

Turn::~Turn() {
    if (lock_.is_open()) call(SYS_unlinkat, directory_.descriptor(), lock_name, 0);
}

}  // namespace mi::control
