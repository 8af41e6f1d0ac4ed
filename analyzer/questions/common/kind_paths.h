#pragma once

#include "heap/names.h"

namespace mi {

// Interns the sequences of kinds and fields that lead to objects, so that similar objects share a path id. A
// step to a kind that is already on the path returns to its first occurrence. A list or a tree of a million
// nodes is therefore one step.
class KindPaths {
public:
    using Id = uint32_t;
    struct Path {
        Id parent = none;
        KindId kind = none;  // none for a start, and for all objects beyond the depth limit
        uint32_t depth = 0;
        uint32_t field = 0;  // the field that leads from the parent to here
    };

    static constexpr const char* too_deep = "deeper objects";

    Id start();
    Id step(Id from, KindId kind, uint32_t field = 0);

    // A path's number is higher than its parent's.
    const Path& operator[](Id id) const { return paths_[id]; }
    size_t size() const { return paths_.size(); }

private:
    std::vector<Path> paths_;
    struct Hash {
        size_t operator()(const std::pair<uint64_t, uint32_t>& key) const {
            return key.first + key.second * 0x9e3779b9;
        }
    };
    std::unordered_map<std::pair<uint64_t, uint32_t>, Id, Hash> steps_;
};

}  // namespace mi
