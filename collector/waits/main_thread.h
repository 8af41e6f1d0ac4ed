// The kernel gives a signal for the whole process to the main thread, unless that blocks it, and programs
// rely on this: an alarm or a Ctrl-C ends the wait of `main`, whatever other threads there are. While a
// snapshot holds the main thread, such a signal goes to another thread. That thread passes it on.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace mi::waits {

// Lives while a handler of ours keeps all signals blocked.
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

// For the start of a handler of the program's. True if the signal was meant for the main thread, and is on
// its way there. In the main thread, this restores the `info` of a signal that has been passed on.
// `installed` is the function that the kernel has called.
bool pass_to_main_thread(int signal, siginfo_t& info, uintptr_t installed);

// The program queues this signal for its own process. Otherwise, one that it has queued is for one thread.
void note_queued_for_process(int signal);

}  // namespace mi::waits
