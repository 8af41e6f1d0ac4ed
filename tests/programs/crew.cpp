// Only the stacks of some workers hold a job, whose data lies behind a void*.
#include "host.h"

struct Job {
    virtual ~Job() = default;
    void* data = malloc(1 << 20);
};

std::atomic<int> g_waiting;

NOINLINE void work(uintptr_t disguised_job) {
    Job* volatile job = reinterpret_cast<Job*>(~disguised_job);
    for (g_waiting++; job != nullptr;) pause();
}

NOINLINE uintptr_t make_job() { return ~reinterpret_cast<uintptr_t>(keep(new Job)); }

int main() {
    constexpr int workers = 5;
    const uintptr_t job = make_job();
    for (int count = 0; count < workers; count++) std::thread(work, job).detach();
    while (g_waiting < workers) usleep(100);
    forget_pointers();
    hold();
    say("ok");
}
