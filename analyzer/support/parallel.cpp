#include "support/parallel.h"

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace mi {
namespace {

class Pipeline {
public:
    void run(PipelineWorker& worker) {
        while (run_job(worker)) {
        }
    }

    void throw_failure() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    bool run_job(PipelineWorker& worker) {
        size_t ticket = 0;
        std::exception_ptr failure;
        try {
            {
                const std::lock_guard lock(taking_);
                if (ended_ || failed_) return false;
                ticket = taken_++;
                ended_ = true;  // stays so if take() throws
                if (!worker.take()) return false;
                ended_ = false;
            }
            worker.work();
        } catch (...) {
            failure = std::current_exception();
        }

        std::unique_lock lock(delivering_);
        turn_changed_.wait(lock, [&] { return delivered_ == ticket; });
        if (!failure_) failure_ = failure;
        try {
            if (!failure_) worker.deliver();
        } catch (...) {
            failure_ = std::current_exception();
        }
        failed_ = failure_ != nullptr;
        delivered_++;
        turn_changed_.notify_all();
        return true;
    }

    std::mutex taking_;
    size_t taken_ = 0;
    bool ended_ = false;

    std::mutex delivering_;
    std::condition_variable turn_changed_;
    size_t delivered_ = 0;
    std::exception_ptr failure_;
    std::atomic<bool> failed_ = false;
};

}  // namespace

void run_pipeline(unsigned threads, const std::function<std::unique_ptr<PipelineWorker>()>& make_worker) {
    Pipeline pipeline;
    const auto own_worker = make_worker();
    {
        std::vector<std::jthread> others;
        try {
            while (others.size() + 1 < threads) {
                others.emplace_back([&pipeline, worker = make_worker()] { pipeline.run(*worker); });
            }
        } catch (const std::system_error&) {
            // Under a limit on threads or memory, fewer workers do the same job.
        }
        pipeline.run(*own_worker);
    }
    pipeline.throw_failure();
}

unsigned usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace mi
