#include "unwind/stack_walker.h"

#include "unwind/step.h"

namespace mi::unwind {
namespace {

// As a bp_slot, this never confirms. A general rule reads words that are not kept, so it is always applied.
constexpr uintptr_t unconfirmable = UINTPTR_MAX - 1;

constexpr int kept_when_table_is_full = 8;
constexpr uintptr_t further_descent = 256 << 10;

}  // namespace

void StackWalker::reset(uintptr_t stack_top) {
    depth_ = 0;
    too_deep_ = {};
    memory_.reset(stack_top);
}

// Inner frames first, so that each word is read only if a full walk would read it.
inline int StackWalker::first_changed(int index) const {
    for (; index >= 0; index--) {
        const Known& frame = known_[index];
        if (frame.bp_slot != nullptr && *frame.bp_slot != frame.registers.bp) break;
        if (system::word_at(frame.registers.sp - sizeof(void*)) != frame.registers.pc) break;
    }
    return index;
}

inline StackId StackWalker::append(int outer, int fresh_count) {
    StackId stack = outer >= 0 ? known_[outer].stack : no_stack;
    Known* next = known_ + outer + 1;
    for (const Fresh* frame = fresh_ + fresh_count; frame-- != fresh_; next++) {
        const Rule rule = frame->rule;
        bool bp_matters = rule.kind == Rule::from_bp || rule.kind == Rule::general;
        if (next != known_) {
            Known& caller = next[-1];
            const bool saved = rule.bp_words_below != 0;
            bp_matters |= caller.bp_matters && !saved;
            caller.bp_slot =
                rule.kind == Rule::general ? &unconfirmable
                : caller.bp_matters && saved
                    ? system::pointer_to<const uintptr_t>(saved_bp_slot(rule, caller.registers.sp))
                    : nullptr;
        }
        stack = stack_table.extend(stack, rule.site, whole_stack_limit);
        if (stack == no_stack) [[unlikely]]
            break;
        *next = {frame->registers, nullptr, stack, bp_matters};
    }
    depth_ = static_cast<int>(next - known_);
    return stack;
}

StackId StackWalker::shortened(int fresh_count, int kept) {
    for (const int count : {kept, kept_when_table_is_full}) {
        const StackId limit = count > kept_when_table_is_full ? whole_stack_limit : overhead_stack;
        StackId stack = stack_table.extend(no_stack, truncated_site, overhead_stack);
        for (int index = std::min(fresh_count, count); index-- > 0 && stack != no_stack;) {
            stack = stack_table.extend(stack, fresh_[index].rule.site, limit);
        }
        if (stack != no_stack) return stack;
    }
    return no_stack;
}

StackId StackWalker::capture(Caller caller) {
    const uint32_t generation = code_generation.load(std::memory_order_acquire);
    if (memory_.forget_stale_pages() || generation != code_generation_) [[unlikely]] {
        code_generation_ = generation;
        depth_ = 0;
    }

    Registers frame{caller.return_address(), caller.sp, caller.bp};
    const int most_fresh = too_deep_.contains(caller.sp) ? kept_of_deep_stack : max_depth;
    int fresh_count = 0, outer = depth_ - 1;
    for (;;) {
        while (outer >= 0 && known_[outer].registers.sp < frame.sp) outer--;
        if (outer >= 0 && known_[outer].registers.sp == frame.sp && known_[outer].registers.pc == frame.pc &&
            (!known_[outer].bp_matters || known_[outer].registers.bp == frame.bp)) {
            const int changed = first_changed(outer - 1);
            if (changed < 0 && outer + fresh_count < max_depth) break;
            outer = changed;
        }
        if (fresh_count == most_fresh) [[unlikely]] {
            // Finding that out took a long walk, which the next calls from about here are spared.
            if (most_fresh == max_depth)
                too_deep_ = {caller.sp - further_descent, fresh_[max_depth / 8].registers.sp};
            return shortened(fresh_count, kept_of_deep_stack);
        }
        const Rule rule = rule_for(frame.pc);
        fresh_[fresh_count++] = {frame, rule};
        if (!step(rule, memory_, frame)) {
            outer = -1;
            break;
        }
    }
    if (most_fresh == max_depth) too_deep_.end = 0;
    const StackId stack = append(outer, fresh_count);
    if (stack != no_stack) [[likely]]
        return stack;

    for (bool more = outer >= 0; more && fresh_count < kept_when_table_is_full; fresh_count++) {
        fresh_[fresh_count].rule = rule_for(frame.pc);
        more = step(fresh_[fresh_count].rule, memory_, frame);
    }
    return shortened(fresh_count, kept_when_table_is_full);
}

}  // namespace mi::unwind
