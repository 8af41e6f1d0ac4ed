// Learns a frame's rule from libunwind, without letting it near the program's stack.
//
// libunwind steps through one frame of a made-up thread. Its registers and stack words hold values that
// tell where they came from, so the registers after the step spell out the rule.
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
