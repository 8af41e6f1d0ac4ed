// A copy of a stopped process, made by injecting a fork into one of its threads. The copy stays stopped, and
// dies with mi-scan. It has no exit signal, so the program's `wait` never sees it.
#pragma once

#include "outside/attach/tracer.h"

namespace mi::attach {

class ForkedCopy {
public:
    ForkedCopy(pid_t process, uint64_t harmless_filters, Tracer& tracer, Events& events, SpareCode& code)
        : process_(process),
          harmless_filters_(harmless_filters),
          tracer_(tracer),
          events_(events),
          code_(code) {}

    // While the tracer has stopped the process. Returns why it has failed, or nothing.
    std::string make();
    // 0 if there is none.
    pid_t id() const { return id_; }

    // Closes and unmaps the copy's files. They would otherwise stay locked and busy, so call this before the
    // process resumes.
    void let_go_of_files(const std::vector<Range>& mappings);

    void kill();
    // Only its parent can reap the dead copy, so this stops one thread again and injects a wait. False if no
    // thread could do that at the moment.
    bool try_to_reap();
    bool is_unreaped() const;
    // Becomes responsible for reaping the dead copy that was made before the process ran exec.
    void take_over(const ForkedCopy& earlier);

private:
    std::vector<pid_t> best_threads() const;
    bool may_make(pid_t thread, const waits::Call& call) const;
    std::string reason_not_to_use(pid_t thread) const;
    std::optional<long> run_in_process(pid_t thread, const waits::Call& call);
    std::optional<Stop> run_to_exit(pid_t thread, const Registers& entering, long& result);
    void run_in_copy(const waits::Call& call);

    pid_t process_;
    uint64_t harmless_filters_;
    Tracer& tracer_;
    Events& events_;
    SpareCode& code_;
    pid_t id_ = 0;
    pid_t inner_id_ = 0;  // as its parent knows it, until it is reaped
    pid_t dead_id_ = 0;
};

}  // namespace mi::attach
