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

// Lists the words that decide a walk. A saved bp is listed where it is used, not where it is restored: the
// list so far must not depend on outer frames, and most code keeps mere data in that register.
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

// Where stacks are ever new, as in a compiler, the memo must cost next to nothing. So it learns from a sample
// of the misses, which favours frequent stacks, and is consulted only now and then while it mostly fails.
void StackMemo::end_round(Caller caller, StackId stack, StackMemory& memory) {
    constexpr uint32_t rounds_between_trials = 16, words_learnt_per_round = 32;
    if (rounds_until_lesson_-- == 0)
        rounds_until_lesson_ = learn(caller, stack, memory) / words_learnt_per_round;
    in_use_ = std::exchange(hits_, 0) >= misses_per_round / 2 || rounds_until_trial_-- == 0;
    if (in_use_) rounds_until_trial_ = rounds_between_trials;
}

// Returns the length of the walk that it took.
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
