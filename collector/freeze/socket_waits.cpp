#include "freeze/socket_waits.h"

#include <sys/socket.h>

#include <optional>

#include "system/file.h"

// A signal's frame lies where the Detour goes, so the thread builds it itself, from the call's number and the
// two registers that every system call overwrites.
extern "C" const char mi_detour[], mi_detour_called[];

asm(R"(
    .pushsection .text
    .globl mi_detour, mi_detour_called
    .hidden mi_detour, mi_detour_called
    .type mi_detour, @function
mi_detour:
    .cfi_startproc
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    lea -128(%rsp), %rsp
    .cfi_adjust_cfa_offset 128
    push %rcx
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rip, -136
    push %r11
    .cfi_adjust_cfa_offset 8
    push %rax
    .cfi_adjust_cfa_offset 8
    syscall
mi_detour_called:
    lea 16(%rsp), %rsp
    .cfi_adjust_cfa_offset -16
    ret $128
    .cfi_endproc
    .size mi_detour, . - mi_detour
    .popsection
)");

namespace mi::freeze {
namespace {

using system::address_of;
using system::call;

static_assert(sizeof(Detour) == 24 && system::red_zone == 128);

std::optional<int> timeout_option(long number) {
    constexpr long receiving[] = {SYS_read,     SYS_readv,  SYS_recvfrom, SYS_recvmsg,
                                  SYS_recvmmsg, SYS_accept, SYS_accept4};
    constexpr long sending[] = {SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendmmsg};
    if (std::ranges::count(receiving, number) != 0) return SO_RCVTIMEO;
    if (std::ranges::count(sending, number) != 0) return SO_SNDTIMEO;
    return std::nullopt;
}

// Counted from now, since nobody knows when the wait began: it may end late, but never early.
std::optional<int64_t> deadline_of(long socket, int option) {
    constexpr time_t year = time_t{365} * 24 * 3600;
    timeval timeout{};
    socklen_t size = sizeof timeout;
    call(SYS_getsockopt, socket, SOL_SOCKET, option, &timeout, &size);
    if ((timeout.tv_sec == 0 && timeout.tv_usec == 0) || timeout.tv_sec > year) return std::nullopt;
    return system::now_ns() + timeout.tv_sec * system::second + timeout.tv_usec * system::microsecond;
}

}  // namespace

bool Detour::has_expired() const { return system::now_ns() >= deadline; }

const Detour* detour_at(uintptr_t pc, uintptr_t sp) {
    return pc == address_of(mi_detour_called) ? system::pointer_to<const Detour>(sp) : nullptr;
}

bool take_detour(long number, greg_t* registers) {
    const auto option = timeout_option(number);
    const auto deadline = option ? deadline_of(registers[REG_RDI], *option) : std::nullopt;
    if (!deadline) return false;
    registers[REG_RAX] = number;
    registers[REG_R11] = *deadline;
    registers[REG_RCX] = registers[REG_RIP];
    registers[REG_RIP] = static_cast<greg_t>(address_of(mi_detour));
    return true;
}

void take_detour(long number, pid_t process, user_regs_struct& registers) {
    const auto option = timeout_option(number);
    if (!option) return;
    // The helper has none of the program's descriptors.
    const system::File handle(call(SYS_pidfd_open, process, 0));
    const system::File socket(call(SYS_pidfd_getfd, handle.descriptor(), registers.rdi, 0));
    const auto deadline = deadline_of(socket.descriptor(), *option);
    const uintptr_t place = registers.rsp - system::red_zone - sizeof(Detour);
    if (!deadline || !system::is_readable(place)) return;
    *system::pointer_to<Detour>(place) = {number, *deadline, registers.rip};
    registers.rsp = place;
    registers.rip = address_of(mi_detour_called);
}

}  // namespace mi::freeze
