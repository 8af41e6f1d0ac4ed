// Worker threads for the copy, which may not call pthread_create. They share the thread-local data of the
// thread that starts them, errno included, so a task must make only raw system calls. It must not map scratch
// memory either.
#pragma once

#include <atomic>
#include <cstddef>
#include <new>

#include "system/scratch.h"

namespace mi::system {

// More workers would only wait for their turn to write to the file.
inline constexpr size_t most_workers = 8;

// Sets the number of workers, counting the calling thread. The default is 1.
void allow_workers(size_t count);
size_t allowed_workers();

// Starts a thread that does nothing, and tells whether it could. Maps no memory.
bool try_one_worker();

namespace detail {

inline constexpr size_t worker_stack_size = size_t{256} << 10;
inline constinit Range worker_stacks;

void share_out(size_t tasks, void (*run)(void*, size_t), void* context);

}  // namespace detail

// 0 for the thread that starts the others.
inline size_t worker_index() {
    const char on_stack = 0;
    const uintptr_t address = address_of(&on_stack);
    if (!detail::worker_stacks.contains(address)) return 0;
    return 1 + (address - detail::worker_stacks.begin) / detail::worker_stack_size;
}

// Calls `run(task)` for each task below `tasks`, and returns when all are done. They are started in rising
// order. The caller takes part, and does all of them if the kernel refuses it a thread.
template <class Run>
void share_out(size_t tasks, Run run) {
    detail::share_out(
        tasks, [](void* context, size_t task) { (*static_cast<Run*>(context))(task); }, &run);
}

// One T for each worker, in scratch memory. They are never destroyed.
template <class T>
class PerWorker {
public:
    template <class... Arguments>
    explicit PerWorker(Arguments&... arguments) {
        for (size_t index = 0; index < count_; index++) new (&slots_[index].value) T(arguments...);
    }

    T& mine() const { return slots_[worker_index()].value; }

    template <class Visit>
    void for_each(Visit visit) const {
        for (size_t index = 0; index < count_; index++) visit(slots_[index].value);
    }

private:
    struct alignas(cache_line) Slot {
        T value;
    };

    size_t count_ = allowed_workers();
    Slot* slots_ = scratch_array<Slot>(count_);
};

// Lets the tasks of one share_out call take turns in task order, for example to write their output. Every
// task must call pass_on.
class Turns {
public:
    // Returns at once if it is that task's turn already.
    void wait_for(size_t task);
    void pass_on(size_t task);

private:
    std::atomic<int> current_{0}, sleepers_{0};
};

}  // namespace mi::system
