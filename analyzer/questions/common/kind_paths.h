#pragma once

#include "heap/names.h"

namespace mi {

// Numbers the sequences of kinds and fields along which objects are reached, so that like objects share a
// number. Meeting a kind again returns to where it first occurred: a list of a million nodes is one step, and
// so is a tree.
class KindPaths {
public:
    using Id = uint32_t;
    struct Path {
        Id parent = none;
        KindId kind = none;  // none at a start, and for what lies too deep to tell apart
        uint32_t depth = 0;
        uint32_t field = 0;  // that leads there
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
