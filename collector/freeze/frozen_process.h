// What is known of the process at the moment of a snapshot, besides its memory. It lives in scratch memory.
#pragma once

#include <string_view>

#include "freeze/thread_state.h"
#include "system/scratch.h"

namespace mi::freeze {

struct FrozenProcess {
    pid_t id = 0;
    system::ScratchVector<ThreadState> threads;
    size_t running_threads = 0;  // that did not stop in time
    std::string_view maps;       // /proc/PID/maps
    std::string_view status;     // /proc/PID/status

    ThreadState& add_thread(pid_t thread) {
        threads.resize(threads.size() + 1);
        threads.back().id = thread;
        return threads.back();
    }
};

}  // namespace mi::freeze
