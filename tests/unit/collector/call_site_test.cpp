#include "arch/waits/call_site.h"

#include <gtest/gtest.h>

#include <string>

namespace mi::waits {
namespace {

using namespace std::string_literals;

// The code is followed by a `syscall`, and lies among breakpoints.
std::optional<long> number_after(const std::string& code) {
    const std::string padding(512, '\xcc'), all = padding + code + "\x0f\x05" + padding;
    ucontext_t context{};
    context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(all.data() + all.size() - padding.size());
    context.uc_mcontext.gregs[REG_R15] = 426;
    context.uc_mcontext.gregs[REG_RSI] = 1;
    return number_of_call_before(context);
}

const std::string load_232 = "\xb8\xe8\0\0\0"s, load_1 = "\xb8\x01\0\0\0"s;

TEST(CallSite, FindsTheNumberBeforeTheArguments) {
    EXPECT_EQ(number_after(load_232), 232);
    EXPECT_EQ(number_after("\x31\xc0"), 0);                          // xor %eax,%eax
    EXPECT_EQ(number_after("\x44\x89\xf8"), 426);                    // mov %r15d,%eax
    EXPECT_EQ(number_after("\x48\xc7\xc0\x07\0\0\0"s), 7);           // mov $7,%rax
    EXPECT_EQ(number_after(load_232 + "\x45\x31\xc0"), 232);         // xor %r8d,%r8d
    EXPECT_EQ(number_after(load_232 + "\x41\xb8\x05\0\0\0"s), 232);  // mov $5,%r8d
    // mov -0x48(%rbp),%rsi; lea 8(%rsp),%rdx; push %rbx; movslq %ebx,%rdi
    EXPECT_EQ(number_after(load_232 + "\x48\x8b\x75\xb8\x48\x8d\x54\x24\x08\x53\x48\x63\xfb"), 232);
}

TEST(CallSite, DoesNotGuess) {
    EXPECT_EQ(number_after(load_232 + "\x8b\x44\x24\x08"), std::nullopt);   // mov 8(%rsp),%eax
    EXPECT_EQ(number_after(load_232 + "\x83\xc0\x01"), std::nullopt);       // add $1,%eax
    EXPECT_EQ(number_after(load_232 + "\xe8\0\0\0\0"s), std::nullopt);      // call
    EXPECT_EQ(number_after("\x48\x89\xf0\x48\x89\xce"), std::nullopt);      // mov %rsi,%rax; mov %rcx,%rsi
    EXPECT_EQ(number_after("\x89\xc8"), std::nullopt);                      // mov %ecx,%eax
    EXPECT_EQ(number_after(load_1 + "\xeb\x05" + load_232), std::nullopt);  // jmp to the syscall
    EXPECT_EQ(number_after(load_232 + "\xeb\x05" + load_232), 232);
}

}  // namespace
}  // namespace mi::waits
