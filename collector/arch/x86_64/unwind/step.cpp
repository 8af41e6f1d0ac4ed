#include "arch/unwind/step.h"

namespace mi::unwind {

bool step_generally(const GeneralRule& rule, StackMemory& memory, Registers& frame) {
    bool readable = true;
    const auto value_of = [&](const Source& source) -> uintptr_t {
        const uintptr_t address = (source.from_bp ? frame.bp : frame.sp) + source.offset;
        if (!source.stored) return address;
        readable = readable && memory.can_read(address);
        return readable ? system::word_at(address) : 0;
    };
    const uintptr_t sp = value_of(rule.sp);
    // Only a signal handler may run on a stack that lies above its caller's.
    if (!rule.signal_frame && sp <= frame.sp) return false;
    uintptr_t pc = 0;
    if (rule.pc_below_callers_sp) {
        if (memory.can_read(sp - sizeof(void*))) pc = system::word_at(sp - sizeof(void*));
    } else {
        pc = value_of(rule.pc);
    }
    frame = {rule.signal_frame ? pc | interrupted : pc, sp, value_of(rule.bp)};
    return readable && pc != 0 && pc >> system::address_bits == 0;
}

}  // namespace mi::unwind
