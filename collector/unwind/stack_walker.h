// One thread's way from a call to its interned stack.
//
// Most frames are the same as in the thread's previous call. The walker steps outwards only until it meets
// one of those, at the same pc and sp. It then confirms each word that a full walk would depend on. These
// reads do not wait for each other, so they take about a cycle each. The result equals a full walk's.
#pragma once

#include <cstdint>

#include "unwind/stack_memory.h"
#include "unwind/stack_table.h"

namespace mi::unwind {

class StackWalker {
public:
    // A deeper stack keeps its innermost frames, under a truncated_site.
    static constexpr int max_depth = 1024;
    static constexpr int kept_of_deep_stack = 32;

    // The walker lives in zeroed memory, of which it touches only as much as the stacks are deep.
    void reset(uintptr_t stack_top);

    StackId capture(Caller caller);

private:
    struct Known {
        Registers registers;
        const uintptr_t* bp_slot;  // where the next frame inwards saved a bp that matters; or null
        StackId stack;
        bool bp_matters;
    };
    struct Fresh {
        Registers registers;
        Rule rule;
    };

    int first_changed(int index) const;
    StackId append(int outer, int fresh_count);
    StackId shortened(int fresh_count, int kept);

    int depth_;
    uint32_t code_generation_;
    system::Range too_deep_;  // where sp was last found to be far past max_depth
    StackMemory memory_;
    Known known_[max_depth];  // the previous stack, outermost first
    Fresh fresh_[max_depth];  // innermost first
};

}  // namespace mi::unwind
