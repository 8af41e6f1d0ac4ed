// The references that have to wait for the end of a walk, because a cleaner may turn out to be involved.
//
// A cleaner's action has a copy of the address that it will free, or refers to the state that has it. That
// copy must not own, or no wrapper would retain its block. But where the wrapper and the cleaner share one
// object, as an Inflater's do, that object has the only address.
#pragma once

#include <unordered_set>

#include "tags.h"

namespace mi::jvm {

// Whether a long is worth offering as an address.
inline bool may_be_address(jlong value) { return value % 8 == 0 && value >> 32 != 0 && value >> 47 == 0; }

class NativeHolds {
public:
    void add_action(Id action) { actions_.insert(action); }
    void add_address(Id source, const char* field, jlong address) {
        addresses_.push_back({source, field, static_cast<uint64_t>(address)});
    }
    // Only a Runnable can be an action.
    void add_edge_of_runnable(Id source, const char* field, Id target) {
        edges_.push_back({source, field, target});
    }

    void describe(mi_hook_runtime runtime) const;

private:
    struct Waiting {
        Id source;
        const char* field;
        uint64_t target;
    };

    std::unordered_set<Id> actions_;
    std::vector<Waiting> addresses_, edges_;
};

}  // namespace mi::jvm
