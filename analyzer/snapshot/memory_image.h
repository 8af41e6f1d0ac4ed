// The program's data, from a snapshot that was taken with --contents. It is kept apart from the Snapshot, so
// that it reaches no cache.
#pragma once

#include <map>
#include <span>

#include "snapshot/snapshot.h"

namespace mi {

// The contents as they are stored in the file. In a joined snapshot, addresses are tagged with their process.
struct StoredBytes {
    struct Range {
        uint64_t begin = 0, end = 0;
    };
    struct Run {
        Range range;
        uint64_t first_byte = 0;
    };
    struct Area {
        Range range;
        RootSource source;
    };
    FlatArray<Run> runs;
    FlatArray<char> bytes;
    std::vector<Area> areas;
    std::vector<Range> missing;

    void append(const StoredBytes& other, uint64_t address_bits = 0);
};

class MemoryImage {
public:
    // `snapshot` must outlive this. The module and thread ids in `stored.areas` are local to each process.
    MemoryImage(const Snapshot& snapshot, StoredBytes stored);

    // The contiguous bytes that the snapshot has from `address` on, up to `most`.
    std::string bytes_at(uint64_t address, uint64_t most) const;
    // Reads an unsigned integer. Returns nothing if the snapshot lacks one of its bytes.
    std::optional<uint64_t> number_at(uint64_t address, uint64_t width) const;

    // Whether it lies in an object, a variable or a stack, even if its bytes are missing.
    bool covers(uint64_t address) const;
    // The address relative to the last loaded module that starts below it.
    std::optional<Place> place_in_module(uint64_t address) const;

    // The address that the offsets of a root's references are relative to. Empty for a root without contents.
    std::optional<uint64_t> origin_of(const RootSource& source) const;

private:
    using Range = StoredBytes::Range;

    // Where the bytes from `address` to the end of its object or area are stored. A copy of a string has its
    // text in another block, and its spare room in its own.
    Range place_of(uint64_t address) const;
    std::string bytes_in_one_place(uint64_t address, uint64_t most) const;
    bool shares_contents(ObjectId id) const;

    const Snapshot& snapshot_;
    StoredBytes stored_;
    std::vector<ObjectId> first_of_group_;
    std::map<uint64_t, ModuleId> modules_;  // by base
    std::map<std::tuple<RootSource::Kind, ModuleId, ThreadId>, uint64_t> origins_;
};

}  // namespace mi
