#include "support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace mi {
namespace {

// A thread that has finished a job before its turn leaves it to the thread that is delivering, and takes
// another worker. Waiting would be simpler, but waking a thread takes about as long as a job.
class Pipeline {
public:
    explicit Pipeline(const std::vector<std::unique_ptr<PipelineWorker>>& workers) {
        for (const auto& worker : workers) idle_.push_back(worker.get());
        finished_.resize(workers.size());
    }

    void run() {
        while (run_job()) {
        }
    }

    void throw_failure() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    struct Job {
        PipelineWorker* worker = nullptr;
        std::exception_ptr failure;
        bool has_result = false;
    };

    PipelineWorker* await_idle_worker() {
        std::unique_lock lock(state_);
        has_idle_.wait(lock, [this] { return !idle_.empty(); });
        PipelineWorker* worker = idle_.back();
        idle_.pop_back();
        return worker;
    }

    bool run_job() {
        Job job{await_idle_worker(), nullptr};
        size_t ticket = 0;
        try {
            {
                const std::lock_guard lock(taking_);
                ticket = taken_++;
                // It stays ended if take() throws.
                job.has_result = !std::exchange(ended_, true) && !failed_ && job.worker->take();
                ended_ = !job.has_result;
            }
            if (job.has_result) job.worker->work();
        } catch (...) {
            job.failure = std::current_exception();
        }
        const bool goes_on = job.has_result;
        finish(ticket, std::move(job));
        return goes_on;
    }

    void finish(size_t ticket, Job job) {
        std::unique_lock lock(state_);
        finished_[ticket % finished_.size()] = std::move(job);
        if (std::exchange(is_delivering_, true)) return;
        for (; finished_[delivered_ % finished_.size()].worker != nullptr; delivered_++) {
            const Job next = std::exchange(finished_[delivered_ % finished_.size()], {});
            lock.unlock();
            deliver(next);
            lock.lock();
            idle_.push_back(next.worker);
            has_idle_.notify_one();
        }
        is_delivering_ = false;
    }

    void deliver(const Job& job) {
        if (!failure_) failure_ = job.failure;
        try {
            if (!failure_ && job.has_result) job.worker->deliver();
        } catch (...) {
            failure_ = std::current_exception();
        }
        failed_ = failure_ != nullptr;
    }

    std::mutex taking_;
    size_t taken_ = 0;
    bool ended_ = false;

    std::mutex state_;
    std::condition_variable has_idle_;
    std::vector<PipelineWorker*> idle_;
    std::vector<Job> finished_;  // a ring, by ticket
    size_t delivered_ = 0;
    bool is_delivering_ = false;

    std::exception_ptr failure_;  // belongs to the thread that is delivering
    std::atomic<bool> failed_ = false;
};

// The calling thread is one of them.
void on_threads(size_t count, const std::function<void()>& work) {
    std::vector<std::jthread> others;
    try {
        while (others.size() + 1 < count) others.emplace_back(work);
    } catch (const std::system_error&) {
        // Under a limit on threads or memory, fewer do the same job.
    }
    work();
}

}  // namespace

void run_pipeline(unsigned threads, const std::function<std::unique_ptr<PipelineWorker>()>& make_worker) {
    std::vector<std::unique_ptr<PipelineWorker>> workers(threads > 1 ? 2 * threads : 1);
    std::ranges::generate(workers, make_worker);
    Pipeline pipeline(workers);
    on_threads(threads, [&] { pipeline.run(); });
    pipeline.throw_failure();
}

void run_together(const std::vector<std::function<void()>>& tasks) {
    std::vector<std::exception_ptr> failures(tasks.size());
    std::atomic<size_t> taken = 0;
    on_threads(std::min<size_t>(tasks.size(), usable_cores()), [&] {
        for (size_t task = taken++; task < tasks.size(); task = taken++) {
            try {
                tasks[task]();
            } catch (...) {
                failures[task] = std::current_exception();
            }
        }
    });
    for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
    }
}

void run_on_ranges(size_t count, const std::function<void(size_t, size_t)>& work) {
    constexpr size_t range = size_t{1} << 19;
    std::vector<std::function<void()>> tasks;
    for (size_t begin = 0; begin < count; begin += range)
        tasks.emplace_back([&work, begin, count] { work(begin, std::min(begin + range, count)); });
    run_together(tasks);
}

unsigned usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace mi
