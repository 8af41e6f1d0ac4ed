// Stops a process's threads with ptrace, and releases them. No signal is ever held back, and an interrupted
// call is mended as soon as its thread has stopped. From then on, the thread resumes correctly even if
// mi-scan is killed.
#pragma once

#include "outside/attach/blocked_calls.h"
#include "outside/attach/events.h"

namespace mi::attach {

struct MallocCode {
    Range functions;
    Range mremap;  // realloc mends a chunk's header only after this has returned
};

struct TracedThread {
    enum class State : uint8_t { asleep, awaited, stopped, stopped_with_group };

    State state = State::awaited;
    Glance glance = {};
    freeze::ThreadState registers = {};  // as it had them when it stopped
    bool is_overdue = false;             // it has not stopped in time, and is not waited for again
    bool is_in_call = false;

    bool has_registers() const { return registers.id != 0; }
    bool is_in_malloc(const MallocCode& code) const {
        return state == State::stopped &&
               (code.mremap.contains(registers.pc) || (!is_in_call && code.functions.contains(registers.pc)));
    }
};

class Tracer {
public:
    Tracer(pid_t process, Events& events, BlockedCalls& calls)
        : process_(process), events_(events), calls_(calls) {}
    ~Tracer() { release(); }
    Tracer(const Tracer&) = delete;
    Tracer& operator=(const Tracer&) = delete;

    // Returns 0, or the id of a thread that the kernel refused to let us trace. A thread whose pc is in
    // `malloc` is given a moment to leave it.
    pid_t stop_all(const MallocCode& malloc);
    // Returns whether it has stopped. This is for cleaning up, so it waits even if `mi` has gone.
    bool stop_one(pid_t thread);

    const std::map<pid_t, TracedThread>& threads() const { return threads_; }
    // Whether a thread that was left asleep has woken since.
    bool has_woken(pid_t thread) const;

    // For a long stop. While the main thread is stopped, any signal to the process wakes a thread that was
    // left asleep, even one that the process ignores. So if there is such a thread, and the main one was
    // waiting too, that goes back to its wait. False if it runs on instead.
    bool let_main_sleep_on();

    // Lets a stopped thread take this signal, if it is not 0, and stops it again before it runs any code.
    // False if it has ended or has stopped with its group.
    bool halt_again(pid_t thread, int signal);

    // Detaches from the stopped threads. Those that have not stopped yet are detached by a later call.
    void release();

private:
    bool ask(pid_t thread);
    bool ask_patiently(pid_t thread);
    void collect();
    void await_stops(bool is_cancellable = true);
    void note_stop(pid_t id, TracedThread& thread);
    void let_leave(const MallocCode& code, std::vector<pid_t> inside);

    pid_t process_;
    Events& events_;
    BlockedCalls& calls_;
    std::map<pid_t, TracedThread> threads_;
};

}  // namespace mi::attach
