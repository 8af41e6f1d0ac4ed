// Writes and reads the facts that only the ownership analysis needs (Releases and UnplacedLocals) as records
// of a symbolized snapshot; see docs/snapshot-format.md.
#pragma once

#include "symbols/types/types.h"

namespace mi {

void store_releases(const TypeFacts& facts, std::vector<Record>& records);

class ReleasesLoader {
public:
    // `facts` must outlive this.
    explicit ReleasesLoader(TypeFacts& facts) : facts_(facts) {}

    // Ignores the records of other facts. `type` is the record's, already checked.
    void read(const Record& record, TypeId type);
    // Throws unless each graph that was read is whole.
    void check() const;

private:
    TypeFacts& facts_;
    Releases* last_ = nullptr;
    UnplacedLocal* last_local_ = nullptr;
};

}  // namespace mi
