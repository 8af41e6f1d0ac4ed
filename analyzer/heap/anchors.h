// Names untyped objects in a snapshot without allocation stacks. An object is named after its anchor: the
// variable, or field of a typed object, that points at it or dominates it. Objects with the same anchor and
// size form one group:
//
//     block of 56 bytes under Session.user_data
#pragma once

#include "heap/heap.h"
#include "support/name_table.h"

namespace mi {

class Names;

class Anchors {
public:
    Anchors(const Heap& heap, Names& names);

    // Groups are numbered from 0.
    uint32_t group_of(Node object) const { return group_of_[object]; }
    const std::string& name_of(uint32_t group) const { return names_.names()[group]; }

    // "block of 56 bytes", for a path that shows the anchor anyway.
    static std::string without_anchor(const std::string& name) {
        return name.substr(0, name.find(" under "));
    }

    // Whether two groups, perhaps of different snapshots, have the same anchor. Blocks of one size may be in
    // either, since the rarer sizes are merged.
    static bool may_be_one_group(std::string_view name, std::string_view other);

private:
    NameTable names_;
    std::vector<uint32_t> group_of_;
};

}  // namespace mi
