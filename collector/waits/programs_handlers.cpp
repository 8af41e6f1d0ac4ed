#include "waits/programs_handlers.h"

#include <bit>

#include "arch/waits/handler_stubs.h"
#include "system/elf_image.h"
#include "waits/in_place.h"
#include "waits/main_thread.h"
#include "waits/repeater.h"
#include "waits/ring_waits.h"

namespace mi::waits {
namespace {

using system::address_of;
using system::SignalSet;

// A stub is always installed with SA_SIGINFO, so we remember whether the program had set that flag.
struct Watched {
    uintptr_t handler : 63;
    uintptr_t wants_info : 1;
};
constinit std::atomic<Watched> watched[stub_count] = {};

uintptr_t stub(size_t index) { return address_of(mi_handler_stubs) + index * stub_size; }
bool is_stub(uintptr_t address) { return system::Range{stub(0), stub(stub_count)}.contains(address); }

void do_nothing() {}

bool is_outside_mask_of_call(int signal) {
    return !has_disturbed_threads() ||
           (current_wait.read_mask().value_or(0) & system::signal_bit(signal)) == 0;
}

bool restarts_calls(int signal) { return (system::signal_action(signal).flags & SA_RESTART) != 0; }

// Returns false if the wait goes on after the handler.
bool end_wait(int signal, ucontext_t& context) {
    if (!is_outside_mask_of_call(signal)) return false;
    if (leave_ring_detour(context)) return true;
    const bool goes_on = current_wait.restarts && !has_repeater_moved_data(context) && restarts_calls(signal);
    // The repeater may be waiting in a poll, which the kernel does not restart.
    if (goes_on) current_wait.was_cut_short = true;
    if (is_in_repeater(context)) {
        if (!goes_on) leave_repeater(context);
    } else if (is_about_to_repeat(context)) {
        if (!has_disturbed_threads() || !would_end_repeated_call(context, restarts_calls(signal)))
            return false;
        fail_repeated_call(context);
    }
    keep_result(context);
    return !goes_on;
}

void note_handler(int signal, ucontext_t& context) {
    if (end_wait(signal, context)) {
        ending_handlers++;
        current_wait.was_ended = true;
        current_wait.mask = nullptr;
    }
    // A call that the kernel repeats after this handler starts its timeout again.
    if (current_wait.began != 0) current_wait.began = system::now_ns();
    // This state must not apply to the handler's own blocking calls, and the handler may never return.
    current_wait.resumer = Resumer::handler;
}

SignalSet unwatched_among(SignalSet signals) {
    // glibc's two signals cancel a thread and change its user. The program expects EINTR from neither.
    signals &= ~(system::signal_bit(__SIGRTMIN) | system::signal_bit(__SIGRTMIN + 1));
    SignalSet unwatched = 0;
    for (; signals != 0; signals &= signals - 1) {
        const int signal = std::countr_zero(signals) + 1;
        const system::SignalAction action = system::signal_action(signal);
        if (action.has_handler() && system::module_at(action.handler) != &system::own_module())
            unwatched |= system::signal_bit(signal);
    }
    return unwatched;
}

}  // namespace

// Called by the stubs; returns the function to jump to. A handler that chains to the previous one may call a
// stub with any arguments, so they are trusted only if `context` lies where the kernel puts it.
extern "C" [[gnu::used]] uintptr_t mi_enter_handler(int signal, siginfo_t* info, ucontext_t* context,
                                                    size_t index, const void* above_return_address) {
    if (context == above_return_address && !before_programs_handler(signal, *info, *context, stub(index)))
        return reinterpret_cast<uintptr_t>(do_nothing);
    return watched[index].load().handler;
}

void watch(struct sigaction& action) {
    const Watched wanted{reinterpret_cast<uintptr_t>(action.sa_handler), (action.sa_flags & SA_SIGINFO) != 0};
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
    if (is_stub(wanted.handler)) action.sa_flags |= SA_SIGINFO;
    for (size_t index = 0; index < stub_count && !is_stub(wanted.handler); index++) {
        Watched found = watched[index];
        if (found.handler == 0 && watched[index].compare_exchange_strong(found, wanted)) found = wanted;
        if (found.handler != wanted.handler || found.wants_info != wanted.wants_info) continue;
        action.sa_handler = system::pointer_to<void(int)>(stub(index));
        action.sa_flags |= SA_SIGINFO;
        return;
    }
}

void show_unwatched(struct sigaction& action) {
    const auto address = reinterpret_cast<uintptr_t>(action.sa_handler);
    if (!is_stub(address)) return;
    const Watched found = watched[(address - stub(0)) / stub_size];
    action.sa_handler = system::pointer_to<void(int)>(found.handler);
    if (found.wants_info == 0) action.sa_flags &= ~SA_SIGINFO;
}

bool has_unwatched_handler_among(SignalSet signals) { return unwatched_among(signals) != 0; }

bool before_programs_handler(int signal, siginfo_t& info, ucontext_t& context, uintptr_t installed) {
    if (pass_to_main_thread(signal, info, installed)) {
        system::set_signal_mask(system::all_signals);
        resume_wait(context);
        return false;
    }
    note_handler(signal, context);
    return true;
}

void resume_wait(ucontext_t& context) {
    current_wait.was_disturbed = true;
    if (!is_about_to_repeat(context)) current_wait.was_cut_short = true;
    context.uc_sigmask.__val[0] = current_wait.hold_back(context.uc_sigmask.__val[0]);
    // A pending signal's unwatched handler runs as soon as ours returns, and has no stub to end the wait, so
    // do that here.
    const SignalSet due = unwatched_among(system::pending_signals() & ~context.uc_sigmask.__val[0]);
    if (due != 0) note_handler(std::countr_zero(due) + 1, context);
    repeat_interrupted_call(context);
}

}  // namespace mi::waits
