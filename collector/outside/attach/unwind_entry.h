// Unwind information for code in the padding after a module's own. Without it, pthread_cancel or an exception
// from a signal handler would skip the destructors of a thread that is in that code.
//
// Unwinders search the module's sorted table, which has no room to grow. So the entry of its last function is
// copied and extended over the new code, and one word of the table is changed to lead to the copy.
#pragma once

#include <array>
#include <initializer_list>

#include "system/elf_image.h"

namespace mi::attach {

struct UnwindEntry {
    std::array<char, 256> bytes;  // a CIE and an FDE
    uintptr_t slot;
    int32_t slot_value;
};

// DWARF's call frame instructions, and the address from which they apply.
struct UnwindRules {
    uintptr_t from;
    std::string_view instructions;
};

// For a replica. The entry is to lie at `place`, and to cover code up to `end`. Empty if the table or the
// last entry has an unusual form.
std::optional<UnwindEntry> extend_last_entry(const system::ElfImage& image, uintptr_t place,
                                             std::initializer_list<UnwindRules> rules, uintptr_t end);

}  // namespace mi::attach
