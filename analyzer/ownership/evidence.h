// What the code that frees says about raw pointers, while that is being found out.
#pragma once

#include <map>

#include "inference/walk.h"
#include "ownership/reasons.h"

namespace mi {

// The scanned references of a block or a variable, by rising offset.
class Pointers : public Words {
public:
    Pointers(const References& references, const Typing& typing, Node block);
    explicit Pointers(const Variable& variable) : Words(variable) {}

    // The index of the first one at or after `offset`.
    uint32_t first_from(uint64_t offset) const;
};

// Several functions may have something to say about one reference. That one of them frees it outweighs that
// one may free it, and that in turn outweighs that others leave it alone.
class Evidence {
public:
    explicit Evidence(Reasons& reasons) : reasons_(reasons) {}

    // The holder's own destructor is a more telling reason than one further up that calls it.
    void note(Edge edge, EdgeRule rule, const Releases* function, bool is_holders_own = false);
    bool is_released(Edge edge) const { return reasons_[edge].rule == EdgeRule::released; }

private:
    Reasons& reasons_;
    std::map<std::pair<EdgeRule, const Releases*>, Reasons::Id> ids_;
};

}  // namespace mi
