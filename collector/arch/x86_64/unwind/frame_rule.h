// How to get from a frame to its caller's. On x86-64 three registers are enough: the instruction, stack
// and frame pointers.
#pragma once

#include <cstdint>

#include "system/range.h"

namespace mi::unwind {

// Set in a frame's pc if a signal or a snapshot interrupted the frame there, so the pc is not a return
// address.
inline constexpr uintptr_t interrupted = uintptr_t{1} << 63;

struct Registers {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t bp;
};

// The frame that called an allocation function. Its return address lies just below `sp`.
struct Caller {
    uintptr_t sp;
    uintptr_t bp;

    uintptr_t return_address() const { return system::word_at(sp - sizeof(void*)); }
};

// For the function that the program calls; a macro, because it must see that function's own frame.
#define MI_CALLER()                                                                  \
    (::mi::unwind::Caller{::mi::system::address_of(__builtin_frame_address(0)) + 16, \
                          *static_cast<const uintptr_t*>(__builtin_frame_address(0))})

// A value as an offset from the stack or frame pointer, or the word that is stored there.
struct Source {
    int32_t offset;
    bool from_bp;
    bool stored;
};

// Any rule, in full: for signal frames and realigned stacks.
struct GeneralRule {
    Source pc, sp, bp;
    bool pc_below_callers_sp;  // overrides `pc`: the return address is just below the caller's sp
    bool signal_frame;
};

inline constexpr int site_bits = 22;

// The usual rules in one word, with the site that they were learnt for. Never all zero.
struct Rule {
    enum Kind { outermost, from_sp, from_bp, general };

    uint64_t kind : 2;
    uint64_t site : site_bits;
    uint64_t
        bp_words_below : 16;    // where the caller's bp is saved, below the caller's sp; 0 if it is unchanged
    uint64_t frame_words : 24;  // from sp or bp to the caller's sp
};

}  // namespace mi::unwind
