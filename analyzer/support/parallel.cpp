#include "support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#if defined(__GLIBCXX__) && defined(__x86_64__)
// The only symbol for which `mi` would need a newer libstdc++ than RHEL 9 has. The versions differ only when
// a waiting thread is cancelled.
asm(".symver _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE,"
    "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");
#endif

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
    Pipeline pipeline;
    std::vector<std::unique_ptr<PipelineWorker>> workers(std::max(threads, 1U));
    std::ranges::generate(workers, make_worker);
    std::atomic<size_t> started = 0;
    on_threads(workers.size(), [&] { pipeline.run(*workers[started++]); });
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

unsigned usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace mi
