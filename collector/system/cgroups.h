// The cgroups whose limits apply to this process.
#pragma once

#include <optional>

#include "system/file.h"
#include "system/text.h"

namespace mi::system {

inline constexpr std::string_view cgroup_mount = "/sys/fs/cgroup";

// Calls `visit(controllers, folder)` for each cgroup in `membership`, the text of /proc/self/cgroup, and then
// for its ancestors. Version 1 has a tree for each list of controllers. In version 2 the list is empty.
template <class Visit>
void for_each_cgroup(std::string_view membership, std::string_view mount, Visit visit) {
    while (!membership.empty()) {
        std::string_view path = take_until(membership, '\n');
        take_until(path, ':');
        const std::string_view controllers = take_until(path, ':');
        for (;; path = {path.data(), path.rfind('/')}) {
            visit(controllers, Path(mount, "/", controllers, path));
            if (!path.starts_with('/')) break;
        }
    }
}

// Reads a number from one of the cgroup's files. Empty if the file or the word is missing, and for "max" and
// "-1", which mean no limit.
inline std::optional<uint64_t> number_in(const Path& group, std::string_view file, int skipped_words = 0) {
    char buffer[64];
    std::string_view text = File::open(Path(group, "/", file).c_str()).read(buffer);
    for (; skipped_words > 0; skipped_words--) take_until(text, ' ');
    if (text.empty() || text[0] < '0' || text[0] > '9') return std::nullopt;
    return leading_number(text);
}

}  // namespace mi::system
