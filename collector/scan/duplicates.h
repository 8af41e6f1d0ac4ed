// Finds the blocks that are equal in size and contents.
//
// The workers share one table, with 8 bytes for each distinct block: its id and 32 bits of its hash. Where
// those bits match, small blocks are compared byte by byte. Large ones, and objects whose contents a runtime
// has described, are compared by their digests.
#pragma once

#include "scan/strings.h"
#include "scan/work_units.h"

namespace mi::scan {

class EqualGroups {
public:
    EqualGroups(AddressSpace& space, const Objects& objects, const Strings& strings, const WorkUnits& units);

    // From 1, in the order of the groups' first blocks, or 0 if the block has no equal.
    uint32_t of(format::ObjectId block) const { return groups_[block] & ~is_numbered; }

private:
    static constexpr uint32_t is_numbered = uint32_t{1} << 31;

    void number_groups(size_t blocks);

    // By block. Until it is numbered, a group is known by the id of one of its blocks, plus one.
    uint32_t* groups_;
};

}  // namespace mi::scan
