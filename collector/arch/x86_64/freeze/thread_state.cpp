#include "arch/freeze/thread_state.h"

#include <cpuid.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cstring>

#include "system/kernel.h"

namespace mi::freeze {
namespace {

// The standard form of the XSAVE area, which signal frames and ptrace both use (Intel SDM volume 1, 13.4).
constexpr size_t xmm_offset = 160, xmm_size = 256, in_use_offset = 512;

struct Component {
    unsigned feature;
    unsigned size;
    unsigned offset;
};
// The upper halves of ymm0-15, the upper halves of zmm0-15, and zmm16-31.
Component wide_parts[] = {{2, 256, 0}, {6, 512, 0}, {7, 1024, 0}};

void read_vectors(const char* area, uint64_t in_use, ThreadState& state) {
    auto* out = reinterpret_cast<char*>(state.words + ThreadState::general_count);
    memcpy(out, area + xmm_offset, xmm_size);
    out += xmm_size;
    for (Component& part : wide_parts) {
        if ((in_use >> part.feature & 1) != 0) {
            unsigned size = 0, unused_c = 0, unused_d = 0;
            if (part.offset == 0) __cpuid_count(0xd, part.feature, size, part.offset, unused_c, unused_d);
            memcpy(out, area + part.offset, part.size);
        }
        out += part.size;
    }
}

uint64_t features_in_use(const char* area) {
    return system::word_at(system::address_of(area + in_use_offset));
}

}  // namespace

void read_signal_context(const ucontext_t& context, ThreadState& state) {
    constexpr int dwarf_order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                                   REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    std::ranges::transform(dwarf_order, state.words,
                           [&](int index) { return context.uc_mcontext.gregs[index]; });
    state.pc = context.uc_mcontext.gregs[REG_RIP];
    if (const auto* area = reinterpret_cast<const char*>(context.uc_mcontext.fpregs)) {
        read_vectors(area, system::saved_features(context) != 0 ? features_in_use(area) : 0, state);
    }
}

void read_general_registers(const user_regs_struct& registers, ThreadState& state) {
    const user_regs_struct& r = registers;
    std::ranges::copy(
        std::initializer_list<unsigned long long>{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp,
                                                  r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
        state.words);
    state.pc = r.rip;
    state.thread_pointer = r.fs_base;
}

void read_sleeping_thread(uintptr_t sp, uintptr_t pc, std::span<const long, 6> arguments,
                          ThreadState& state) {
    user_regs_struct r{};
    const long* argument = arguments.data();
    for (auto* each : {&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9}) *each = *argument++;
    r.rsp = sp;
    r.rip = pc;
    read_general_registers(r, state);
}

void read_vector_registers(std::span<const char> area, ThreadState& state) {
    alignas(64) char padded[4096] = {};
    memcpy(padded, area.data(), std::min(area.size(), sizeof padded));
    read_vectors(padded, features_in_use(padded), state);
}

bool read_traced_thread(ThreadState& state) {
    user_regs_struct registers{};
    if (system::call(SYS_ptrace, PTRACE_GETREGS, state.id, nullptr, &registers) != 0) return false;
    read_general_registers(registers, state);

    alignas(64) char area[4096] = {};
    iovec buffer{area, sizeof area};
    if (system::call(SYS_ptrace, PTRACE_GETREGSET, state.id, NT_X86_XSTATE, &buffer) != 0) {
        system::call(SYS_ptrace, PTRACE_GETFPREGS, state.id, nullptr, area);
    }
    read_vectors(area, features_in_use(area), state);
    return true;
}

}  // namespace mi::freeze
