// Several snapshots to compare.
#pragma once

#include <memory>

#include "snapshot/snapshot.h"

namespace mi {

// Whether the file, or one of those that it joins, is a pipe and so can be read only once.
bool is_piped(const std::string& file);

// The snapshots in `files`, oldest first, none read before it is needed. Those of one run are put in the
// order in which they were taken. Those of several runs stay as given, since a baseline may be made last.
class OrderedFiles {
public:
    explicit OrderedFiles(const std::vector<std::string>& files);

    size_t size() const { return entries_.size(); }
    const std::string& file(size_t index) const { return entries_[index].file; }
    // What came from a pipe has been read already, and can be taken once.
    std::unique_ptr<SnapshotFile> take_piped(size_t index) { return std::move(entries_[index].piped); }

    bool is_one_run() const;
    // Sentences on files that were moved or left out.
    const std::vector<std::string>& notes() const { return notes_; }

private:
    struct Entry {
        std::string file;
        // Of each process that it joins:
        std::vector<std::string> runs;
        std::vector<uint64_t> numbers;
        std::unique_ptr<SnapshotFile> piped;  // a pipe can be read only once
    };
    static Entry look_into(const std::string& file);

    std::vector<Entry> entries_;
    std::vector<std::string> notes_;
};

}  // namespace mi
