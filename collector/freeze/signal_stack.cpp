#include "freeze/signal_stack.h"

#include "system/glibc_layout.h"
#include "system/kernel.h"

namespace mi::freeze {
namespace {

using system::address_of;
using system::Range;

struct Frame {
    const ucontext_t* context;
    Range stack;
};
constinit thread_local Frame last_frame{};

Range signal_stack_of(const ucontext_t& context) {
    const stack_t& stack = context.uc_stack;
    // With SS_AUTODISARM, a handler may switch away and come back, so the stack can be live while no thread
    // is on it.
    if (system::is_disarmed_in_handlers(stack)) return {};
    return {address_of(stack.ss_sp), address_of(stack.ss_sp) + stack.ss_size};
}

}  // namespace

void note_signal_frame(const ucontext_t& context) {
    // The program may have set the stack without going through libc.
    if (context.uc_stack.ss_sp != nullptr) registered_signal_stack = address_of(context.uc_stack.ss_sp);
    const Range stack = signal_stack_of(context);
    if (stack.contains(address_of(&context))) last_frame = {&context, stack};
    // The program has given that stack up, and may keep anything there.
    if (stack.begin != last_frame.stack.begin || stack.end != last_frame.stack.end) last_frame = {};
}

Range used_signal_stack(uintptr_t thread_pointer) {
    const Frame& frame = system::glibc::in_thread(thread_pointer, last_frame);
    if (frame.context == nullptr || !system::is_readable(address_of(&frame.context->uc_stack.ss_sp)) ||
        !system::is_readable(address_of(&frame.context->uc_stack.ss_size))) {
        return {};
    }
    // If the memory has been freed and reused since, the frame's uc_stack no longer names this stack.
    const Range described = signal_stack_of(*frame.context);
    return described.begin == frame.stack.begin && described.end == frame.stack.end ? described : Range{};
}

}  // namespace mi::freeze
