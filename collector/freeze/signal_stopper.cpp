#include "freeze/signal_stopper.h"

#include "system/kernel.h"

namespace mi::freeze {
namespace {

// On the parked thread's stack.
struct Parked {
    Parked* next;
    pid_t thread;
    uintptr_t thread_pointer;
    const ucontext_t* context;
    std::atomic<int> released;
};

Parked closed;
constinit std::atomic<Parked*> newest{&closed};

}  // namespace

void park(const ucontext_t& context) {
    Parked self{newest.load(), system::thread_id(), system::thread_pointer(), &context, 0};
    do {
        if (self.next == &closed) return;
    } while (!newest.compare_exchange_weak(self.next, &self));
    while (self.released == 0) system::wait_while(self.released, 0);
}

void open_parking() { newest = nullptr; }

void release_parked_threads() {
    for (Parked* parked = newest.exchange(&closed); parked != nullptr && parked != &closed;) {
        std::atomic<int>& released = parked->released;
        parked = parked->next;
        released = 1;
        system::wake(released);
    }
}

bool SignalStopper::ask(pid_t thread) {
    return system::queue_signal(process_, thread, signal_, park_request) == 0;
}

void SignalStopper::collect(FrozenProcess& process) {
    const Parked* first = newest.load();
    for (const Parked* parked = first; parked != newest_collected_; parked = parked->next) {
        ThreadState& state = process.add_thread(parked->thread);
        state.thread_pointer = parked->thread_pointer;
        read_signal_context(*parked->context, state);
    }
    newest_collected_ = first;
}

}  // namespace mi::freeze
