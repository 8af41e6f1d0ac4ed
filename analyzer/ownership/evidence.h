// Collects what destructors and other freeing functions reveal about raw pointers while they are analysed.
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

// Keeps the strongest evidence for each reference, since several functions may handle it. "Frees it"
// outweighs "may free it", which outweighs "leaves it alone".
class Evidence {
public:
    // Both must outlive this. `is_claimed` tells, by block, whether a container or unique pointer owns it.
    Evidence(Reasons& reasons, const Bits& is_claimed)
        : reasons_(reasons), is_claimed_(is_claimed), is_counted_(is_claimed.size()) {}

    // For the same rule, the enclosing object's own destructor is a better reason than an outer one that
    // calls it.
    void note(Edge edge, EdgeRule rule, const Releases* function, bool is_holders_own = false);
    bool is_released(Edge edge) const { return is_release(reasons_[edge].rule); }
    bool is_claimed(Node node) const { return node < is_claimed_.size() && is_claimed_[node]; }

    void note_count_in(Node node) {
        if (node < is_counted_.size()) is_counted_[node] = true;
    }
    const Bits& counted_blocks() const { return is_counted_; }

private:
    Reasons& reasons_;
    const Bits& is_claimed_;
    Bits is_counted_;
    std::map<std::pair<EdgeRule, const Releases*>, Reasons::Id> ids_;
};

}  // namespace mi
