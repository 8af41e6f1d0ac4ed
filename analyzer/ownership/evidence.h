// What the code that frees says about raw pointers, while that is being found out.
#pragma once

#include <map>

#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

// The scanned references of a block or a variable, by rising offset.
class Pointers {
public:
    Pointers(const References& references, const Typing& typing, Node block);
    explicit Pointers(const Variable& variable)
        : listed_(variable.words.data()), size_(variable.words.size()) {}

    uint32_t size() const { return size_; }
    Edge edge(uint32_t index) const { return listed_ != nullptr ? listed_[index].edge : first_ + index; }
    uint64_t offset(uint32_t index) const {
        return listed_ != nullptr ? listed_[index].offset : references_->from[first_ + index];
    }
    // The index of the first one at or after `offset`.
    uint32_t first_from(uint64_t offset) const;

private:
    const References* references_ = nullptr;
    const Variable::Word* listed_ = nullptr;
    Edge first_ = 0;
    uint32_t size_ = 0;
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
