#include "capture/store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "format/schema.h"
#include "snapshot/block_scanner.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

// Removes "-DIGITS" from the end of `name`.
std::optional<uint64_t> take_number(std::string_view& name, size_t least_digits) {
    const size_t dash = name.rfind('-');
    if (dash == std::string_view::npos || name.size() - dash <= least_digits) return std::nullopt;
    const std::optional<uint64_t> number = parse_number(name.substr(dash + 1));
    name = name.substr(0, dash);
    return number;
}

std::optional<StoredSnapshot> examine(const std::string& path) {
    std::string_view name = base_name(path);
    const std::string_view suffix =
        name.ends_with(format::plain_suffix) ? format::plain_suffix : format::compressed_suffix;
    if (!name.starts_with(format::file_prefix) || !name.ends_with(suffix)) return std::nullopt;
    name.remove_prefix(format::file_prefix.size());
    name.remove_suffix(suffix.size());
    const auto number = take_number(name, 4);
    const auto pid = take_number(name, 1);
    struct stat status {};
    if (!number || !pid || lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    if (!starts_like_snapshot(path)) return std::nullopt;
    return StoredSnapshot{
        path, std::string(name), *pid, *number, static_cast<uint64_t>(status.st_size), status.st_mtime};
}

void add(Listing& listing, const StoredSnapshot& snapshot) {
    listing.snapshots.push_back(snapshot);
    listing.count++;
    listing.bytes += snapshot.bytes;
}

}  // namespace

Listing list_snapshots(const std::string& directory, size_t limit) {
    Listing listing{directory, {}};
    std::error_code failure;
    for (const auto& entry : std::filesystem::directory_iterator(directory, failure)) {
        if (const auto snapshot = examine(directory == "." ? entry.path().filename() : entry.path()))
            add(listing, *snapshot);
    }
    if (failure) throw Error("{}: {}", directory, failure.message());
    std::vector<StoredSnapshot>& snapshots = listing.snapshots;
    std::ranges::sort(snapshots, {},
                      [](const StoredSnapshot& s) { return std::tie(s.modified, s.pid, s.number, s.path); });
    if (snapshots.size() > limit)
        snapshots.erase(snapshots.begin(), snapshots.end() - static_cast<ptrdiff_t>(limit));
    return listing;
}

Pruned prune_snapshots(const std::string& directory, std::chrono::milliseconds older_than, bool dry_run) {
    using namespace std::chrono;
    const auto now = duration_cast<milliseconds>(system_clock::now().time_since_epoch());
    const int64_t cutoff = duration_cast<seconds>(now - older_than).count();
    Pruned pruned{{directory, {}}, {}, 0, dry_run};
    for (const StoredSnapshot& snapshot : list_snapshots(directory, SIZE_MAX).snapshots) {
        if (snapshot.modified > cutoff) {
            pruned.kept++;
        } else if (dry_run || unlink(snapshot.path.c_str()) == 0) {
            add(pruned.deleted, snapshot);
        } else {
            pruned.failures.push_back(
                fmt::format("cannot delete {}: {}", snapshot.path, std::strerror(errno)));
        }
    }
    return pruned;
}

}  // namespace mi
