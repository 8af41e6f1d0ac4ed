// Learns a frame's unwind rule from libunwind, without letting it read the program's stack.
//
// libunwind steps through one frame of a made-up thread. Each of that thread's registers and stack words has
// a value that encodes its location, so the registers after the step show where the rule took them from.
#pragma once

#include <optional>

#include "arch/unwind/frame_rule.h"
#include "system/elf_image.h"

namespace mi::unwind {

// At start-up, while there is one thread.
void start_libunwind();

// The rule in force at `address`; empty for an outermost frame, missing tables, or a rule that needs
// other registers. One thread at a time.
std::optional<GeneralRule> probe_rule(const system::ElfImage& image, uintptr_t address);

// Whether the code before `address` can be a call instruction.
bool follows_a_call(const system::ElfImage& image, uintptr_t address);

}  // namespace mi::unwind
