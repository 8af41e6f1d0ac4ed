// The snapshots in a directory.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace mi {

struct StoredSnapshot {
    std::string path;
    std::string program;
    uint64_t pid = 0;
    uint64_t number = 0;
    uint64_t bytes = 0;
    int64_t modified = 0;  // seconds since 1970
};

struct Listing {
    std::string directory;
    std::vector<StoredSnapshot> snapshots;  // oldest first
    uint64_t count = 0;                     // listed or not
    uint64_t bytes = 0;
};

// The newest `limit` of the regular files that are named like a snapshot and start like one.
Listing list_snapshots(const std::string& directory, size_t limit);

struct Pruned {
    Listing deleted;
    std::vector<std::string> failures;
    uint64_t kept = 0;
    bool dry_run = false;
};

Pruned prune_snapshots(const std::string& directory, std::chrono::milliseconds older_than, bool dry_run);

}  // namespace mi
