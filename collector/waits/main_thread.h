// Forwards signals that the main thread missed because of a snapshot. The kernel delivers a process-directed
// signal to the main thread unless that thread blocks it, and programs rely on this: an alarm or a Ctrl-C
// ends the wait in `main`, whatever other threads there are. While a snapshot holds the main thread, such a
// signal goes to another thread, which then passes it on.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace mi::waits {

// Create one in each of our handlers, for as long as it keeps all signals blocked. It notes the time, and on
// the main thread also which signals that thread would otherwise accept.
class Disturbance {
public:
    explicit Disturbance(const ucontext_t& context);
    ~Disturbance();
    Disturbance(const Disturbance&) = delete;
    Disturbance& operator=(const Disturbance&) = delete;

private:
    bool is_main_thread_;
};

// In the child of a fork.
void forget_disturbances();

// Called before one of the program's handlers runs. Returns true if the signal was meant for the main thread
// and has been sent on to it. On the main thread, it restores the original `info` of a forwarded signal.
// `installed` is the function that the kernel called.
bool pass_to_main_thread(int signal, siginfo_t& info, uintptr_t installed);

// Notes that the program queues this signal to its own process. Without that, a signal that the program has
// queued is assumed to be for one thread.
void note_queued_for_process(int signal);

}  // namespace mi::waits
