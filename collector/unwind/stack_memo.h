// Recognises a thread's frequent stacks without walking them.
//
// The words that a walk has read so far decide which word it reads next, so all walks form a decision tree.
// The memo keeps part of that tree as runs of expected words, each of which ends in a stack's id. A hash
// table of branch points ("forks") selects a run. Its key is the caller's sp and return address for the first
// run, and after a mismatch the entry that differed and the value that was found.
//
//   (sp, in grow) -> [in push] [in parse] [in main] stack 7
//                               `- (in print) -> [in main] stack 9
#pragma once

#include "arch/unwind/frame_rule.h"
#include "unwind/expected_word.h"
#include "unwind/stack_id.h"
#include "unwind/stack_memory.h"

namespace mi::unwind {

// Lives in zeroed memory, which stays untouched in a thread that allocates little.
class StackMemo {
public:
    // Call this when remembered return addresses or stack pages may have become invalid.
    void clear();

    // no_stack if it is not known.
    [[gnu::always_inline]] StackId find(Caller caller) {
        if (!in_use_) [[unlikely]]
            return no_stack;
        callers_bp_ = caller.bp;
        for (Key key{caller.sp, caller.return_address()};;) {
            const ExpectedWord* run = fork_for(key).run;
            if (run == nullptr) [[unlikely]]
                return no_stack;
            const ExpectedWord* changed = first_changed(run);
            if (changed->is_stop()) [[likely]] {
                hits_++;
                return static_cast<StackId>(changed->value);
            }
            key = key_at(changed);
        }
    }

    // Call this when `find` has failed and a walk has found `stack`, which must be complete and made of
    // lasting frames.
    void note_miss(Caller caller, StackId stack, StackMemory& memory) {
        if (++misses_ % misses_per_round == 0) [[unlikely]]
            end_round(caller, stack, memory);
    }

private:
    struct Key {
        uintptr_t place;  // the caller's sp, or the address of an ExpectedWord
        uintptr_t value;
        bool operator==(const Key&) const = default;
    };
    struct Fork {
        Key key;
        const ExpectedWord* run;
    };

    // The last miss of a round is the one that is learnt. The length is a prime, so that in a loop this is
    // not always the same stack.
    static constexpr uint32_t misses_per_round = 127;
    static constexpr int fork_bits = 10;
    static constexpr size_t fork_count = size_t{1} << fork_bits, word_count = 8192;

    static Key key_at(const ExpectedWord* changed) { return {system::address_of(changed), *changed->at}; }

    // The fork with this key, or the empty one where it belongs.
    Fork& fork_for(Key key) {
        for (size_t index = (key.place << 16 ^ key.value) * 0x9e3779b97f4a7c15 >> (64 - fork_bits);;
             index = (index + 1) % fork_count) {
            Fork& fork = forks_[index];
            if (fork.key == key || fork.run == nullptr) [[likely]]
                return fork;
        }
    }

    void end_round(Caller caller, StackId stack, StackMemory& memory);
    size_t learn(Caller caller, StackId stack, StackMemory& memory);

    bool in_use_;
    uint32_t misses_;
    uint64_t hits_;
    uintptr_t callers_bp_;  // a copy of the register, so that an ExpectedWord can point at it
    uint32_t rounds_until_lesson_, rounds_until_trial_;
    size_t used_forks_, used_words_;
    Fork forks_[fork_count];
    ExpectedWord words_[word_count];
};

}  // namespace mi::unwind
