// Stops threads with ptrace. They run no code and use no stack for it, whatever signals they block.
#pragma once

#include "freeze/stopper.h"

namespace mi::freeze {

class PtraceStopper final : public Stopper {
public:
    bool ask(pid_t thread) override;
    void collect(FrozenProcess& process) override;
    void release(pid_t process);

private:
    struct Stopped {
        pid_t thread;
        int signal;  // that it was about to get
        uintptr_t thread_pointer;
    };
    system::ScratchVector<Stopped> stopped_;
};

}  // namespace mi::freeze
