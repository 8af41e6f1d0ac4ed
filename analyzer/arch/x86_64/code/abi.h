// What the System V ABI fixes for this architecture: DWARF's register numbers, and ELF's relocations.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>

namespace mi::arch {

// The general registers, by their DWARF numbers. A snapshot lists them in this order too.
inline constexpr std::array register_names{"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
                                           "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
inline constexpr unsigned frame_pointer = 6, stack_pointer = 7, register_count = register_names.size();
inline constexpr std::array<unsigned, 6> preserved_registers{3, 6, 12, 13, 14, 15};

// A function may keep data this far below its stack pointer.
inline constexpr uint64_t red_zone = 128;

inline constexpr uint16_t elf_machine = EM_X86_64;
inline constexpr uint32_t relative_relocation = R_X86_64_RELATIVE, address_relocation = R_X86_64_64,
                          copy_relocation = R_X86_64_COPY;
// Whether a relocation of this type fills a slot of the global offset table.
constexpr bool fills_linkers_table(uint32_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

}  // namespace mi::arch
