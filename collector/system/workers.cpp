#include "system/workers.h"

#include <sched.h>

#include <iterator>

#include "system/kernel.h"

namespace mi::system {
namespace {

constinit size_t allowed = 1;

struct Job {
    size_t tasks;
    void (*run)(void*, size_t);
    void* context;
    std::atomic<size_t> next{0};
};

int work(void* argument) {
    Job& job = *static_cast<Job*>(argument);
    for (size_t task = job.next++; task < job.tasks; task = job.next++) job.run(job.context, task);
    return 0;
}

bool have_stacks() {
    if (!detail::worker_stacks.empty()) return true;
    constexpr size_t size = (most_workers - 1) * detail::worker_stack_size;
    const uintptr_t stacks = address_of(map_pages(size));
    if (stacks != 0) detail::worker_stacks = {stacks, stacks + size};
    return stacks != 0;
}

// The thread inherits the signal mask and the scheduling policy. The kernel clears `is_running` at its end.
bool start_worker(void* stack_top, Job& job, std::atomic<int>& is_running) {
    constexpr int as_thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                              CLONE_SYSVSEM | CLONE_CHILD_CLEARTID | CLONE_UNTRACED;
    const ErrnoKept errno_kept;
    is_running = 1;
    if (__clone(work, stack_top, as_thread, &job, nullptr, nullptr, &is_running) > 0) return true;
    is_running = 0;
    return false;
}

void join(std::atomic<int>& is_running) {
    while (is_running != 0) wait_while(is_running, 1);
}

}  // namespace

void allow_workers(size_t count) { allowed = std::clamp<size_t>(count, 1, most_workers); }
size_t allowed_workers() { return allowed; }

bool try_one_worker() {
    alignas(16) char stack[page_size];
    Job nothing{0, nullptr, nullptr};
    std::atomic<int> is_running{0};
    const bool has_started = start_worker(std::end(stack), nothing, is_running);
    join(is_running);
    return has_started;
}

void detail::share_out(size_t tasks, void (*run)(void*, size_t), void* context) {
    Job job{tasks, run, context};
    std::atomic<int> is_running[most_workers] = {};
    for (size_t index = 1; index < std::min(allowed, tasks) && have_stacks(); index++) {
        void* stack_top = pointer_to(worker_stacks.begin + index * worker_stack_size);
        if (!start_worker(stack_top, job, is_running[index])) break;
    }
    work(&job);
    for (std::atomic<int>& worker : is_running) join(worker);
}

void Turns::wait_for(size_t task) {
    for (int seen = current_; seen != static_cast<int>(task); seen = current_) {
        sleepers_++;
        wait_while(current_, seen);
        sleepers_--;
    }
}

void Turns::pass_on(size_t task) {
    wait_for(task);
    current_++;
    if (sleepers_ != 0) wake(current_);
}

}  // namespace mi::system
