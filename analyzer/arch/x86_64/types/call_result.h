// What the instructions around a call of an allocation function tell; see symbols/types/receivers.h.
#pragma once

#include "arch/code/instruction.h"
#include "symbols/types/dwarf_types.h"

namespace mi {

// The registers and the frame slot that hold the call's result.
struct ResultPlaces {
    code::RegisterSet registers = code::only(code::rax);
    std::optional<int64_t> frame_slot;  // its distance from %rbp
};

// Follows the result through one instruction. Returns its length if it goes on to the next one, or else 0.
size_t step_over(std::string_view bytes, uint64_t address, ResultPlaces& places);

// Whether a variable of `function` with this DWARF location at `address` is one of the places.
bool holds_result(Dwarf_Op location, Dwarf_Die function, uint64_t address, const ResultPlaces& places);

uint32_t constant_before(const ElfFile& binary, uint64_t return_address);
Allocation::Callee callee_before(const ElfFile& binary, uint64_t return_address);

}  // namespace mi
