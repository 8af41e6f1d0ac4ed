#include "unwind/stack_walker.h"

#include <algorithm>
#include <utility>

#include "arch/unwind/step.h"

namespace mi::unwind {
namespace {

constexpr int kept_at_new_cut = 64;
constexpr int kept_when_table_is_full = 8;

constinit std::atomic<uint32_t> walkers_started{0};

}  // namespace

void StackWalker::reset(uintptr_t stack_top) {
    forget_stacks();
    stack_table.counted.end_use(std::exchange(held_, no_stack));
    lane_ = walkers_started++ % CountedFrames::lane_count;
    too_deep_ = {};
    memory_.reset(stack_top);
    *last_word() = ExpectedWord::stop(1);
}

void StackWalker::forget_stacks() {
    code_generation_ = code_generation.load(std::memory_order_acquire);
    depth_ = 0;
    memo_.clear();
}

inline bool StackWalker::may_keep(int depth) const {
    return is_cut_ ? depth >= fewest_of_deep_stack && depth <= most_of_deep_stack : depth <= max_depth;
}

// Remembers the range of sp in which the stack is too deep, so that the next calls from there skip the long
// walk.
void StackWalker::note_too_deep(uintptr_t sp) {
    constexpr uintptr_t further_descent = 256 << 10;
    const uintptr_t end = fresh_[max_depth / 8].registers.sp;
    const bool has_descended = too_deep_.contains(fresh_[max_depth - 1].registers.sp);
    too_deep_ = {sp - further_descent, has_descended ? std::max(too_deep_.end, end) : end};
}

// Extends `caller` by fresh_[count - 1]. If that frame is new, the fresh frames inside it are stored with it.
[[gnu::always_inline]] inline StackId StackWalker::extend(StackId caller, int count, StackId limit) const {
    const auto site_at = [outermost = fresh_ + count - 1](uint32_t index) {
        return (outermost - index)->rule.site;
    };
    return stack_table.lasting.extend(caller, count, site_at, limit);
}

// Appends the fresh frames to known_, as callees of known_[outer]. If `extend` fails, it stops there and
// returns no_stack.
template <class Extend>
[[gnu::always_inline]] inline StackId StackWalker::append(int outer, int fresh_count, Extend extend) {
    StackId stack = outer >= 0 ? known_[outer].stack : no_stack;
    if (outer < 0 && is_cut_) [[unlikely]] {
        depth_ = 0;
        stack = stack_table.lasting.extend(no_stack, truncated_site, first_counted_stack);
        if (stack == no_stack) return no_stack;
    }
    ExpectedWord* words = outer >= 0 ? known_[outer].outer_words : last_word();
    Known* next = known_ + outer + 1;
    for (const Fresh* frame = fresh_ + fresh_count; frame-- != fresh_; next++) {
        const Rule rule = frame->rule;
        bool bp_matters = rule.kind == Rule::from_bp || rule.kind == Rule::general;
        if (next != known_) {
            const Known& caller = next[-1];
            // A general rule reads words that we do not record, so a stop entry makes the next walk apply the
            // rule again.
            *--words = rule.kind == Rule::general
                           ? ExpectedWord::stop(1)
                           : ExpectedWord{return_address_slot(caller.registers.sp), caller.registers.pc};
            if (caller.bp_matters) {
                if (rule.bp_words_below == 0) {
                    bp_matters = true;
                } else {
                    *--words = {saved_bp_slot(rule, caller.registers.sp), caller.registers.bp};
                }
            }
        }
        stack = extend(stack, static_cast<int>(frame - fresh_) + 1);
        if (stack == no_stack) [[unlikely]]
            break;
        *next = {frame->registers, words, stack, bp_matters};
    }
    depth_ = static_cast<int>(next - known_);
    return stack;
}

[[gnu::noinline]] StackId StackWalker::append_counted(int outer, int fresh_count) {
    const StackId stack = append(outer, fresh_count, [this](StackId caller, int count) {
        const StackId frame = stack_table.counted.extend(caller, fresh_[count - 1].rule.site, lane_);
        if (frame != no_stack) stack_table.counted.end_use(std::exchange(held_, frame));
        return frame;
    });
    stack_table.counted.begin_use(stack);
    return stack;
}

StackId StackWalker::shortened(int fresh_count, Registers next, bool has_next) {
    for (; has_next && fresh_count < kept_when_table_is_full; fresh_count++) {
        fresh_[fresh_count].rule = rule_for(next.pc);
        has_next = step(fresh_[fresh_count].rule, memory_, next);
    }
    StackId stack = stack_table.lasting.extend(no_stack, truncated_site, first_counted_stack);
    for (int count = std::min(fresh_count, kept_when_table_is_full); count > 0 && stack != no_stack; count--)
        stack = extend(stack, count, first_counted_stack);
    return stack;
}

StackId StackWalker::walk(Caller caller) {
    const bool was_too_deep = too_deep_.contains(caller.sp);
    const int most_fresh = was_too_deep ? kept_at_new_cut : max_depth;
    Registers frame{caller.return_address(), caller.sp, caller.bp};
    int fresh_count = 0, outer = is_cut_ && !was_too_deep ? -1 : depth_ - 1;
    for (;;) {
        while (outer >= 0 && known_[outer].registers.sp < frame.sp) outer--;
        if (outer >= 0 && known_[outer].registers.sp == frame.sp && known_[outer].registers.pc == frame.pc &&
            (!known_[outer].bp_matters || known_[outer].registers.bp == frame.bp)) {
            const ExpectedWord* changed = first_changed(known_[outer].outer_words);
            if (changed == last_word() && may_keep(outer + 1 + fresh_count)) break;
            while (outer >= 0 && known_[outer].outer_words <= changed) outer--;
        }
        if (fresh_count == most_fresh) [[unlikely]] {
            if (!was_too_deep) note_too_deep(caller.sp);
            fresh_count = kept_at_new_cut;
            outer = -1;
            is_cut_ = true;
            break;
        }
        const Rule rule = rule_for(frame.pc);
        fresh_[fresh_count++] = {frame, rule};
        if (!step(rule, memory_, frame)) {
            outer = -1;
            is_cut_ = false;
            break;
        }
    }
    if (!was_too_deep && !is_cut_) too_deep_.end = 0;
    const int depth = outer + 1 + fresh_count;
    if (outer >= 0 && is_counted(known_[outer].stack)) [[unlikely]] {
        depth_ = outer + 1;
    } else if (const StackId stack = append(outer, fresh_count, [this](StackId inside, int count) {
                   return extend(inside, count, whole_stack_limit);
               })) [[likely]] {
        if (!is_cut_) memo_.note_miss(caller, stack, memory_);
        return stack;
    }
    const StackId stack = append_counted(depth_ - 1, depth - depth_);
    return stack != no_stack ? stack : shortened(fresh_count, frame, outer >= 0);
}

}  // namespace mi::unwind
