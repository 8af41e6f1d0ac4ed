// The frames of C++ coroutines, which GCC and Clang describe as structures with made-up names.
#pragma once

#include "symbols/elf/debug_info.h"
#include "symbols/types/type.h"

namespace mi {

// The type of the frame, if `function` is a coroutine and the call at `address` allocates that. The
// call lies in `depth` further inlined functions.
std::optional<Dwarf_Die> frame_allocated_at(DebugInfo& info, Dwarf_Die function, uint64_t address,
                                            size_t depth);

bool is_coroutine_frame(Dwarf_Die record);

// "coroutine app::serve"
std::string name_of_frame(DebugInfo& info, Dwarf_Die record);

// Gives the frame's fields their names from the source code. Words that DWARF does not describe become
// unknown, and not padding.
void tidy_frame(Type& frame);

}  // namespace mi
