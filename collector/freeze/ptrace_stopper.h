// Stops threads with ptrace. They run no code and use no stack for it, whatever signals they block.
#pragma once

#include "freeze/stopper.h"

namespace mi::freeze {

class PtraceStopper final : public Stopper {
public:
    bool ask(pid_t thread) override;
    void collect(FrozenProcess& process) override;
    // In the reverse of the order in which they have stopped.
    void release(pid_t process);

private:
    struct Stopped {
        pid_t thread;
        int signal;  // that it was about to get
        uintptr_t thread_pointer;
    };
    // False while the thread has neither stopped nor gone.
    bool collect_one(pid_t thread, FrozenProcess& process);

    system::ScratchVector<pid_t> asked_;
    system::ScratchVector<Stopped> stopped_;
};

}  // namespace mi::freeze
