#include "waits/call_site.h"

#include <cstring>
#include <string_view>

#include "system/kernel.h"

namespace mi::waits {
namespace {

using namespace std::string_view_literals;

constexpr int longest_look_back = 16;

bool can_read(uintptr_t begin, uintptr_t end) {
    return system::is_readable(system::page_down(begin)) && system::is_readable(system::page_down(end - 1));
}

bool code_is(uintptr_t address, std::string_view bytes) {
    return memcmp(system::pointer_to(address), bytes.data(), bytes.size()) == 0;
}

// For `mov %REGISTER,%eax` or `mov %REGISTER,%rax` that ends at `end`.
std::optional<long> value_moved_to_rax(const uint8_t* end, const greg_t* registers) {
    constexpr int by_encoding[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                   REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const uint8_t prefix = end[-3], operands = end[-1];
    const bool targets_r8 = (prefix & 0xf1) == 0x41, is_extended = (prefix & 0xf4) == 0x44;
    if (end[-2] != 0x89 || (operands & 0xc7) != 0xc0 || targets_r8) return std::nullopt;
    const int source = by_encoding[(operands >> 3 & 7) + (is_extended ? 8 : 0)];
    // The system call has overwritten these.
    if (source == REG_RAX || source == REG_RCX || source == REG_R11) return std::nullopt;
    return static_cast<int>(registers[source]);
}

}  // namespace

bool is_syscall_at(uintptr_t address) {
    return can_read(address, address + syscall_length) && code_is(address, "\x0f\x05");
}

std::optional<long> number_of_call_before(const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    uintptr_t end = registers[REG_RIP] - syscall_length;
    if (!is_syscall_at(end) || !can_read(end - longest_look_back, end)) return std::nullopt;
    if (const auto number = value_moved_to_rax(system::pointer_to<uint8_t>(end), registers)) return number;
    // Up to two arguments may be loaded from the stack after the number.
    for (int loads = 0; loads <= 2; loads++) {
        const bool loads_constant = code_is(end - 5, "\xb8") && !code_is(end - 6, "\x41");
        if (loads_constant && code_is(end - 2, "\0\0"sv)) return *system::pointer_to<const uint16_t>(end - 4);
        // `xor %r8d,%r8d` ends in the same bytes as `xor %eax,%eax`.
        if (code_is(end - 2, "\x31\xc0") && !code_is(end - 3, "\x45")) return SYS_read;
        if (!code_is(end - 4, "\x8b\x7c\x24") && !code_is(end - 4, "\x8b\x74\x24") &&
            !code_is(end - 4, "\x8b\x54\x24")) {
            break;
        }
        end -= code_is(end - 5, "\x48") ? 5 : 4;
    }
    return std::nullopt;
}

}  // namespace mi::waits
