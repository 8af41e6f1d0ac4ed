#include "waits/repeater.h"

#include <pthread.h>

#include "waits/current_wait.h"
#include "waits/programs_handlers.h"

extern "C" {
long mi_call_unless(const mi::waits::Call* call, const bool* refused);
extern const char mi_call_tests[], mi_call_made[], mi_call_refused[];
}

asm(R"(
    .pushsection .text
    .globl mi_call_unless, mi_call_tests, mi_call_made, mi_call_refused
    .hidden mi_call_unless, mi_call_tests, mi_call_made, mi_call_refused
    .type mi_call_unless, @function
mi_call_unless:
    .cfi_startproc
    mov %rsi, %rcx
    mov (%rdi), %rax
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %r10
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov 8(%rdi), %rdi
mi_call_tests:
    cmpb $0, (%rcx)
    jne mi_call_refused
    syscall
mi_call_made:
    ret
mi_call_refused:
    mov $-4, %rax
    ret
    .cfi_endproc
    .size mi_call_unless, . - mi_call_unless
    .popsection
)");

namespace mi::waits {

static_assert(EINTR == 4 && offsetof(Call, arguments) == 8);

bool Repeater::was_interrupted_by_us(bool may_be_idle) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (current_wait.was_ended) return false;
    if (current_wait.was_cut_short) return true;
    if (!current_wait.was_disturbed && !(may_be_idle && may_be_woken_idly())) return false;
    if (!has_unwatched_handler_) has_unwatched_handler_ = has_unwatched_handler_among(system::all_signals);
    return !*has_unwatched_handler_;
}

long Repeater::make(const Call& call) const {
    current_wait.resumer = Resumer::interposer;
    current_wait.was_disturbed = current_wait.was_cut_short = false;
    int cancel_type = 0;
    // NOLINTNEXTLINE(bugprone-*): only around a system call, as glibc's own cancellation points have done
    if (is_cancellation_point_) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &cancel_type);
    const long result = mi_call_unless(&call, &current_wait.was_ended);
    if (is_cancellation_point_) pthread_setcanceltype(cancel_type, nullptr);
    return result;
}

bool is_in_repeater(const ucontext_t& context) {
    const system::Range steps{system::address_of(mi_call_tests), system::address_of(mi_call_made)};
    return steps.contains(context.uc_mcontext.gregs[REG_RIP]);
}

bool has_repeater_moved_data(const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    return registers[REG_RIP] == system::as_argument(+mi_call_made) && registers[REG_RAX] > 0;
}

void leave_repeater(ucontext_t& context) {
    context.uc_mcontext.gregs[REG_RIP] = system::as_argument(+mi_call_refused);
}

}  // namespace mi::waits
