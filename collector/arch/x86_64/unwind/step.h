// One step from a frame to its caller's.
#pragma once

#include "unwind/rule_cache.h"
#include "unwind/stack_memory.h"

namespace mi::unwind {

bool step_generally(const GeneralRule& rule, StackMemory& memory, Registers& frame);

// Where a usual rule finds the caller's pc and bp, given the caller's sp.
inline const uintptr_t* return_address_slot(uintptr_t callers_sp) {
    return system::pointer_to<const uintptr_t>(callers_sp - sizeof(void*));
}
inline const uintptr_t* saved_bp_slot(Rule rule, uintptr_t callers_sp) {
    return system::pointer_to<const uintptr_t>(callers_sp - uintptr_t{rule.bp_words_below} * sizeof(void*));
}

// False at the end of the stack, and then `frame` means nothing.
inline bool step(Rule rule, StackMemory& memory, Registers& frame) {
    if (rule.kind == Rule::outermost) return false;
    if (rule.kind == Rule::general) [[unlikely]]
        return step_generally(site_record(rule.site).rule, memory, frame);

    const uintptr_t sp =
        (rule.kind == Rule::from_bp ? frame.bp : frame.sp) + uintptr_t{rule.frame_words} * sizeof(void*);
    if (sp <= frame.sp || !memory.can_read(sp - sizeof(void*))) return false;
    if (rule.bp_words_below != 0) {
        if (!memory.can_read(system::address_of(saved_bp_slot(rule, sp)))) return false;
        frame.bp = *saved_bp_slot(rule, sp);
    }
    frame.sp = sp;
    frame.pc = *return_address_slot(sp);
    return frame.pc != 0 && frame.pc >> system::address_bits == 0;
}

}  // namespace mi::unwind
