// Finds the id of the current stack. Each thread has its own walker.
//
// Frequent stacks are found in the memo. Any other stack usually shares most of its frames with the thread's
// previous walk. So the walker steps outwards only until it meets one of those frames, with the same pc and
// sp, and then checks each word that the rest of the walk would depend on. Either way, the result is that of
// a full walk.
#pragma once

#include <cstdint>

#include "unwind/expected_word.h"
#include "unwind/stack_memo.h"
#include "unwind/stack_memory.h"
#include "unwind/stack_table.h"

namespace mi::unwind {

class StackWalker {
public:
    // A stack deeper than max_depth keeps only its innermost frames, under a truncated_site. Later walks cut
    // at the same frame for as long as the number kept stays within the bounds below, so that they can reuse
    // the previous walk.
    static constexpr int max_depth = 1024;
    static constexpr int fewest_of_deep_stack = 32, most_of_deep_stack = 128;

    // The walker lives in zeroed memory, of which it touches only as much as the stacks are deep.
    void reset(uintptr_t stack_top);

    [[gnu::always_inline]] StackId capture(Caller caller) {
        if (memory_.forget_stale_pages() ||
            code_generation.load(std::memory_order_acquire) != code_generation_) [[unlikely]] {
            forget_stacks();
        }
        const StackId stack = memo_.find(caller);
        if (stack != no_stack) [[likely]]
            return stack;
        return walk(caller);
    }

private:
    struct Known {
        Registers registers;
        ExpectedWord* outer_words;  // what a walk from here outwards depends on
        StackId stack;
        bool bp_matters;
    };
    struct Fresh {
        Registers registers;
        Rule rule;
    };

    void forget_stacks();
    StackId walk(Caller caller);
    bool may_keep(int depth) const;
    void note_too_deep(uintptr_t sp);
    StackId extend(StackId caller, int count, StackId limit) const;
    template <class Extend>
    StackId append(int outer, int fresh_count, Extend extend);
    StackId append_counted(int outer, int fresh_count);
    StackId shortened(int fresh_count, Registers next, bool has_next);
    ExpectedWord* last_word() { return std::end(words_) - 1; }

    int depth_;
    bool is_cut_;  // whether known_ lacks outer frames
    uint32_t code_generation_;
    uint32_t lane_;
    StackId held_;            // a use that keeps the counted frames of known_ valid
    system::Range too_deep_;  // where sp was last found to be far past max_depth
    StackMemory memory_;
    StackMemo memo_;
    Fresh fresh_[max_depth];             // innermost first
    ExpectedWord words_[2 * max_depth];  // of known_, filled from the end
    Known known_[max_depth];             // the previous walk, outermost first
};

}  // namespace mi::unwind
