#include "control/directory.h"

#include <sys/stat.h>

namespace mi::control {
namespace {

using system::call;
using system::File;

struct stat status_of(const File& file) {
    struct stat status {};
    call(SYS_fstat, file.descriptor(), &status);
    return status;
}

// The kernel's fs.protected_symlinks, which may be off, extended to shared directories that are not sticky.
bool may_follow(const struct stat& link, const struct stat& directory) {
    return (directory.st_mode & (S_IWGRP | S_IWOTH)) == 0 || link.st_uid == 0 ||
           link.st_uid == directory.st_uid || link.st_uid == static_cast<uid_t>(call(SYS_geteuid));
}

File open_or_create(const File& directory, const char* name) {
    File entry = File::open(name, O_PATH | O_NOFOLLOW, directory.descriptor());
    if (entry.error() != ENOENT) return entry;
    const long made = call(SYS_mkdirat, directory.descriptor(), name, 0777);
    return made == 0 || made == -EEXIST ? File::open(name, O_PATH | O_NOFOLLOW, directory.descriptor())
                                        : File(made);
}

}  // namespace

File open_directory(std::string_view path, system::Message& failure) {
    const auto fail = [&](std::string_view reason) {
        failure.set("cannot use the directory ", path, ": ", reason);
        return File();
    };
    if (!path.starts_with('/')) return fail("the program started in one that no longer exists");

    constexpr int most_links = 40;
    int links = 0;
    system::Path remaining(path);
    File directory = File::open("/", O_PATH);
    for (std::string_view rest = remaining.view(); !rest.empty();) {
        const system::Path name(system::take_until(rest, '/'));
        if (name.empty()) continue;
        File entry = open_or_create(directory, name.c_str());
        if (!entry.is_open()) return fail(system::describe_error(entry.error()));
        const struct stat status = status_of(entry);
        if (S_ISDIR(status.st_mode)) {
            directory = std::move(entry);
            continue;
        }
        if (!S_ISLNK(status.st_mode)) return fail(system::describe_error(ENOTDIR));
        if (!may_follow(status, status_of(directory))) {
            return fail(
                system::Message(name, " is another user's symbolic link in a shared directory").view());
        }
        char target[sizeof remaining] = "";
        call(SYS_readlinkat, entry.descriptor(), "", target, sizeof target - 1);
        remaining = system::Path(target, "/", rest);
        if (++links > most_links || remaining.was_cut()) return fail(system::describe_error(ELOOP));
        rest = remaining.view();
        if (target[0] == '/') directory = File::open("/", O_PATH);
    }
    return directory;
}

}  // namespace mi::control
