// The numbers by which ELF and the kernel know this architecture.
#pragma once

#include <elf.h>
#include <linux/audit.h>

#include <cstdint>

namespace mi::system {

inline constexpr const char* architecture_name = "x86-64";
inline constexpr uint16_t elf_machine = EM_X86_64;
inline constexpr uint32_t seccomp_architecture = AUDIT_ARCH_X86_64;

// Whether a relocation of this type stores a symbol's whole address.
constexpr bool stores_symbols_address(uint64_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

// Whether a core's note of this type holds a thread's vector registers.
constexpr bool has_vector_registers(uint32_t note_type) {
    return note_type == NT_FPREGSET || note_type == NT_X86_XSTATE;
}

}  // namespace mi::system
