// Matches the holders of each snapshot with those of the one before. Comparing them exactly would not do: a
// holder is a set of roots, and a large one gains and loses a few roots all the time.
#pragma once

#include "heap/names.h"

namespace mi {

class HolderIdentities {
public:
    // By holder. The snapshots come oldest first.
    std::vector<uint64_t> of_next(Heap& heap, Names& names);

private:
    struct Large {
        uint32_t holder;
        uint64_t identity, size;
        std::vector<uint64_t> roots;  // the hashes of their names, rising
    };

    static double bytes_in_common(const Large& one, const Large& other);

    std::vector<Large> earlier_;
};

}  // namespace mi
