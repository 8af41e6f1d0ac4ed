// Where analysed heaps and the tables of debug files are kept, and how many.
#pragma once

#include <filesystem>
#include <optional>

namespace mi {

class CacheDirectory {
public:
    // Empty if the user has turned the cache off, or has no private directory for it.
    static std::optional<CacheDirectory> open();

    std::filesystem::path entry(const std::string& key) const;          // of a heap
    std::filesystem::path tables_entry(const std::string& name) const;  // of what a build's files tell

    // Deletes the least recently used entries. Returns false if an entry of that size cannot fit.
    bool make_room(uint64_t bytes) const;

private:
    CacheDirectory(std::filesystem::path path, uint64_t limit) : path_(std::move(path)), limit_(limit) {}

    std::filesystem::path path_;
    uint64_t limit_;
};

}  // namespace mi
