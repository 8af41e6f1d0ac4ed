#include "freeze/stopper.h"

#include <sys/stat.h>

#include <bitset>

#include "system/file.h"
#include "system/glibc_layout.h"
#include "system/text.h"

namespace mi::freeze {
namespace {

using system::File;

constexpr size_t thread_id_limit = 1 << 22;  // PID_MAX_LIMIT
using ThreadSet = std::bitset<thread_id_limit>;

// False for a thread that has gone, is exiting, is a zombie, or is one of the kernel's io_uring workers.
bool runs_program_code(const File& tasks, pid_t thread) {
    char buffer[512];
    std::string_view fields =
        File::open(system::Text<32>(thread, "/stat").c_str(), O_RDONLY, tasks.descriptor()).read(buffer);
    if (fields.empty()) return false;
    fields.remove_prefix(fields.rfind(')') + 2);
    constexpr int fields_before_flags = 6;
    for (int skipped = 0; skipped < fields_before_flags; skipped++) system::take_until(fields, ' ');
    constexpr uint64_t exiting = 0x4, io_worker = 0x10;  // PF_* in linux/sched.h
    return (system::leading_number(fields) & (exiting | io_worker)) == 0;
}

size_t thread_count(const File& tasks) {
    struct stat directory {};
    system::call(SYS_fstat, tasks.descriptor(), &directory);
    return directory.st_nlink - 2;
}

class Roundup {
public:
    Roundup(Stopper& stopper, const File& tasks, FrozenProcess& process)
        : stopper_(stopper), tasks_(tasks), process_(process) {}

    void skip(pid_t thread) { asked_[thread] = true; }
    bool was_refused() const { return refused_; }
    size_t awaited() const { return awaited_.size(); }

    // False if one of them stays out of reach. One that is only exiting is soon gone.
    bool stop_glibcs_threads(int64_t patience) {
        constexpr int most_passes = 1000, most_refusals = 20;
        system::ScratchVector<pid_t> threads;
        for (int pass = 0, refusals = 0, quiet = 0; pass < most_passes && quiet < 2 && awaited_.empty();
             pass++) {
            system::glibc::list_threads(threads);
            bool was_refused = false;
            quiet++;
            for (const pid_t thread : threads) {
                if (static_cast<size_t>(thread) >= thread_id_limit || asked_[thread] || !exists(thread))
                    continue;
                quiet = 0;
                asked_[thread] = stopper_.ask(thread);
                was_refused = !asked_[thread];
                if (was_refused) break;
                awaited_.push_back(thread);
            }
            await(patience);
            if (was_refused && ++refusals == most_refusals) return false;
            if (was_refused) system::nap(20 * system::microsecond);
        }
        return true;
    }

    // True if the list held no new thread and was complete: it can skip entries while threads end.
    bool ask_new_threads() {
        size_t listed = 0;
        bool found_new = false;
        tasks_.for_each_entry([&](std::string_view name) {
            const auto thread = static_cast<pid_t>(system::leading_number(name) % thread_id_limit);
            if (thread == 0) return;
            listed++;
            if (asked_[thread] || refused_) return;
            asked_[thread] = found_new = true;
            if (stopper_.ask(thread)) {
                awaited_.push_back(thread);
            } else {
                refused_ = runs_program_code(tasks_, thread);
            }
        });
        return !found_new && listed == thread_count(tasks_);
    }

    void await(int64_t patience) {
        for (int64_t last_progress = system::now_ns(); !awaited_.empty();) {
            size_t next = process_.threads.size();
            stopper_.collect(process_);
            for (; next < process_.threads.size(); next++) stopped_[process_.threads[next].id] = true;

            const int64_t idle = system::now_ns() - last_progress;
            const pid_t* end = std::remove_if(awaited_.begin(), awaited_.end(), [&](pid_t thread) {
                return stopped_[thread] ||
                       (idle > system::millisecond &&
                        !(tasks_.is_open() ? runs_program_code(tasks_, thread) : exists(thread)));
            });
            if (end != awaited_.end()) {
                awaited_.resize(end - awaited_.begin());
                last_progress = system::now_ns();
            } else if (idle > patience) {
                return;
            } else {
                system::nap(std::clamp(idle / 4, 20 * system::microsecond, 2 * system::millisecond));
            }
        }
    }

private:
    bool exists(pid_t thread) const { return system::call(SYS_tgkill, process_.id, thread, 0) == 0; }

    Stopper& stopper_;
    const File& tasks_;
    FrozenProcess& process_;
    ThreadSet& asked_ = *system::scratch_array<ThreadSet>(1);
    ThreadSet& stopped_ = *system::scratch_array<ThreadSet>(1);
    system::ScratchVector<pid_t> awaited_;
    bool refused_ = false;
};

// A /proc of another PID namespace would list strangers.
bool proc_is_ours() {
    char link[16] = "";
    system::call(SYS_readlinkat, AT_FDCWD, "/proc/self", link, sizeof link - 1);
    return static_cast<pid_t>(system::leading_number(link)) == system::process_id();
}

}  // namespace

StopResult stop_threads(Stopper& stopper, pid_t except, int64_t patience, bool (*leave_descriptors)(),
                        FrozenProcess& process) {
    File tasks;
    Roundup roundup(stopper, tasks, process);
    roundup.skip(except);
    if (!roundup.stop_glibcs_threads(patience) || !leave_descriptors()) return StopResult::refused;

    tasks = File::open(system::Text<32>("/proc/", process.id, "/task").c_str(), O_RDONLY | O_DIRECTORY);
    if (!tasks.is_open() || !proc_is_ours()) return StopResult::no_proc;
    // This tells which of those that have not stopped never will run again.
    roundup.await(2 * system::millisecond);
    constexpr int most_passes = 1000;
    for (int pass = 0; pass < most_passes && !roundup.ask_new_threads(); pass++) {
        roundup.await(patience);
        if (roundup.was_refused()) return StopResult::refused;
        if (roundup.awaited() > 0) break;
    }
    process.running_threads = roundup.awaited();
    return StopResult::stopped;
}

}  // namespace mi::freeze
