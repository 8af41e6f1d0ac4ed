#include "unwind/stack_memo.h"

#include <algorithm>
#include <span>
#include <utility>

#include "arch/unwind/step.h"

namespace mi::unwind {
namespace {

constexpr size_t longest_list = 512;

struct Reading {
    size_t words;
    bool is_complete;
};

// Lists the stack words on which a walk depends. A saved bp is listed at the frame that uses it, not at the
// one that restores it: each prefix of the list must be independent of outer frames, and most code keeps
// ordinary data in that register.
Reading list_words(Caller caller, const uintptr_t* bp_slot, StackMemory& memory,
                   std::span<ExpectedWord> list) {
    size_t count = 0;
    for (Registers frame{caller.return_address(), caller.sp, caller.bp}; count + 2 < list.size();) {
        const Rule rule = rule_for(frame.pc);
        if (rule.kind == Rule::outermost) return {count, true};
        if (rule.kind == Rule::from_bp && bp_slot != nullptr)
            list[count++] = {std::exchange(bp_slot, nullptr), frame.bp};
        if (rule.kind == Rule::general || !step(rule, memory, frame)) break;
        list[count++] = {return_address_slot(frame.sp), frame.pc};
        if (rule.bp_words_below != 0) bp_slot = saved_bp_slot(rule, frame.sp);
    }
    return {count, false};
}

}  // namespace

void StackMemo::clear() {
    if (used_forks_ != 0) std::ranges::fill(forks_, Fork{});
    used_forks_ = used_words_ = 0;
    in_use_ = false;
}

// The memo must cost almost nothing in a program whose stacks rarely repeat, such as a compiler. So it learns
// from only a sample of the misses, which favours frequent stacks, and while most lookups fail it is
// consulted only in occasional trial rounds.
void StackMemo::end_round(Caller caller, StackId stack, StackMemory& memory) {
    constexpr uint32_t rounds_between_trials = 16, words_learnt_per_round = 32;
    if (rounds_until_lesson_-- == 0)
        rounds_until_lesson_ = learn(caller, stack, memory) / words_learnt_per_round;
    in_use_ = std::exchange(hits_, 0) >= misses_per_round / 2 || rounds_until_trial_-- == 0;
    if (in_use_) rounds_until_trial_ = rounds_between_trials;
}

// Adds the stack to the memo. Returns how many words it had to walk, as a measure of the cost.
size_t StackMemo::learn(Caller caller, StackId stack, StackMemory& memory) {
    if (used_forks_ == fork_count / 2 || used_words_ + longest_list > word_count) clear();
    callers_bp_ = caller.bp;
    Key key{caller.sp, caller.return_address()};
    size_t shared = 0;
    while (const ExpectedWord* run = fork_for(key).run) {
        const ExpectedWord* changed = first_changed(run);
        if (changed->is_stop()) return 0;
        shared += changed - run + 1;
        key = key_at(changed);
    }

    ExpectedWord* const run = words_ + used_words_;
    const Reading reading = list_words(caller, &callers_bp_, memory, {run, longest_list});
    if (!reading.is_complete || reading.words < shared) return reading.words;
    const size_t length = reading.words - shared;
    std::shift_left(run, run + reading.words, static_cast<ptrdiff_t>(shared));
    run[length] = ExpectedWord::stop(stack);
    used_words_ += length + 1;
    fork_for(key) = {key, run};
    used_forks_++;
    return reading.words;
}

}  // namespace mi::unwind
