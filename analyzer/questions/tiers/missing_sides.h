// References between processes of which the snapshots show only one end.
#pragma once

#include "heap/names.h"

namespace mi {

struct MissingSide {
    enum class Kind : uint8_t { target, holder };
    Kind kind = Kind::target;  // of the end that is missing
    std::string process;       // where that end should be
    bool has_snapshot = false;
    uint64_t count = 0;

    std::string sentence() const;
};

std::vector<MissingSide> find_missing_sides(const Heap& heap);

}  // namespace mi
