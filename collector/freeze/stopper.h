// A way to stop the program's threads. It runs in the helper, a process that shares the program's memory.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "freeze/frozen_process.h"
#include "freeze/stopping_order.h"

namespace mi::freeze {

class Stopper {
public:
    // False if the thread cannot be asked.
    virtual bool ask(pid_t thread) = 0;
    // Adds the threads that have stopped since the last call to `process`.
    virtual void collect(FrozenProcess& process) = 0;

protected:
    ~Stopper() = default;
};

// As the kernel counts them, with those that are ending. It needs no descriptor.
size_t thread_count(pid_t process);

enum class StopResult : uint8_t { stopped, refused, no_proc };

// Stops all threads but `except`, including those that start meanwhile. If no thread stops for `patience`
// nanoseconds, it gives up on the rest and counts them as running.
//
// Listing all threads takes a descriptor, so the helper needs its own descriptor table. But a new table
// starts with duplicates of the program's first 64 files, and a `close` by the program would then not really
// close them. So the threads in glibc's lists are stopped first, and only then is `leave_descriptors` called
// to get the new table.
StopResult stop_threads(Stopper& stopper, pid_t except, int64_t patience, bool (*leave_descriptors)(),
                        ReadCpuTimes read_times, FrozenProcess& process);

}  // namespace mi::freeze
