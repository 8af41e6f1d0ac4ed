#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace mi {

// One worker's share of a stream of jobs. It holds one job at a time, which bounds the memory in use.
class PipelineWorker {
public:
    virtual ~PipelineWorker() = default;
    // Takes the next job, or returns false at the end. One worker at a time.
    virtual bool take() = 0;
    // All workers at once.
    virtual void work() = 0;
    // One worker at a time, in the order in which the jobs were taken.
    virtual void deliver() = 0;
};

// Runs all jobs on up to `threads` threads. Throws what the earliest failing job threw.
void run_pipeline(unsigned threads, const std::function<std::unique_ptr<PipelineWorker>()>& make_worker);

// Runs the tasks on as many cores as there are. Throws what the first failing one in the list threw.
void run_together(const std::vector<std::function<void()>>& tasks);

// Calls work(begin, end) for ranges that cover [0, count), on several cores if that pays. Each range starts
// at a multiple of 64, so that two never write to one word of a Bits.
void run_on_ranges(size_t count, const std::function<void(size_t, size_t)>& work);

// The cores that this process may run on.
unsigned usable_cores();

}  // namespace mi
