#include "freeze/stopper.h"

#include <sys/stat.h>

#include <bitset>

#include "system/file.h"
#include "system/glibc_layout.h"
#include "system/text.h"
#include "waits/current_wait.h"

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

class Roundup {
public:
    Roundup(Stopper& stopper, const File& tasks, FrozenProcess& process)
        : stopper_(stopper), tasks_(tasks), process_(process) {}

    void skip(pid_t thread) { asked_[thread] = true; }
    bool was_refused() const { return refused_; }
    size_t awaited() const { return awaited_.size(); }

    // A stopped thread neither ends nor starts another, so counting them saves a look at each.
    bool has_all() const { return process_.threads.size() + 1 == thread_count(process_.id); }

    // Stops the threads in glibc's lists. Returns false if requests keep being refused. A thread that refuses
    // only because it is exiting is soon gone.
    bool stop_glibcs_threads(int64_t patience, ReadCpuTimes read_times) {
        constexpr int most_passes = 1000;
        system::ScratchVector<pid_t> threads;
        for (int pass = 0, quiet = 0; pass < most_passes && quiet < 2 && awaited_.empty(); pass++) {
            system::glibc::list_threads(threads);
            // Later passes find only the threads that have started since.
            if (pass == 0) sort_busiest_last({threads.begin(), threads.end()}, process_.id, read_times);
            const size_t requests_before = requests_;
            if (!ask_in_waves({threads.begin(), threads.end()})) return false;
            quiet = requests_ == requests_before ? quiet + 1 : 0;
            await(patience);
            if (has_all()) break;
        }
        return true;
    }

    // Asks the threads in /proc/PID/task that were not asked yet. Returns true if there were none and the
    // listing was complete; it can skip entries while threads exit.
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
        return !found_new && listed == thread_count(process_.id);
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
    // False after too many refusals. A thread that refuses is asked again in the next pass.
    bool ask_in_waves(std::span<const pid_t> threads) {
        constexpr size_t most_refusals = 20;
        while (!threads.empty()) {
            const std::span wave = threads.first(size_of_wave(threads.size()));
            for (const pid_t thread : wave) {
                if (static_cast<size_t>(thread) >= thread_id_limit || asked_[thread] || !exists(thread))
                    continue;
                requests_++;
                // Running threads forward signals to the main thread only for a short time after a
                // disturbance, so renew that time.
                waits::note_disturbance();
                asked_[thread] = stopper_.ask(thread);
                if (asked_[thread]) {
                    awaited_.push_back(thread);
                } else {
                    if (++refusals_ == most_refusals) return false;
                    system::nap(20 * system::microsecond);
                }
            }
            threads = threads.subspan(wave.size());
            // A thread that is slow to stop must not hold up the next wave for long.
            if (!threads.empty()) await(system::millisecond);
        }
        return true;
    }

    bool exists(pid_t thread) const { return system::call(SYS_tgkill, process_.id, thread, 0) == 0; }

    Stopper& stopper_;
    const File& tasks_;
    FrozenProcess& process_;
    ThreadSet& asked_ = *system::scratch_array<ThreadSet>(1);
    ThreadSet& stopped_ = *system::scratch_array<ThreadSet>(1);
    system::ScratchVector<pid_t> awaited_;
    size_t requests_ = 0, refusals_ = 0;
    bool refused_ = false;
};

// A /proc of another PID namespace would list strangers.
bool proc_is_ours() {
    char link[16] = "";
    system::call(SYS_readlinkat, AT_FDCWD, "/proc/self", link, sizeof link - 1);
    return static_cast<pid_t>(system::leading_number(link)) == system::process_id();
}

}  // namespace

size_t thread_count(pid_t process) {
    struct stat directory {};
    system::call(SYS_newfstatat, AT_FDCWD, system::Text<32>("/proc/", process, "/task").c_str(), &directory,
                 0);
    return directory.st_nlink - 2;
}

StopResult stop_threads(Stopper& stopper, pid_t except, int64_t patience, bool (*leave_descriptors)(),
                        ReadCpuTimes read_times, FrozenProcess& process) {
    File tasks;
    Roundup roundup(stopper, tasks, process);
    roundup.skip(except);
    if (!roundup.stop_glibcs_threads(patience, read_times) || !leave_descriptors())
        return StopResult::refused;

    tasks = File::open(system::Text<32>("/proc/", process.id, "/task").c_str(), O_RDONLY | O_DIRECTORY);
    if (!tasks.is_open() || !proc_is_ours()) return StopResult::no_proc;
    // With /proc open, this drops the awaited threads that will never run program code again.
    roundup.await(2 * system::millisecond);
    constexpr int most_passes = 1000;
    for (int pass = 0; pass < most_passes && !roundup.has_all() && !roundup.ask_new_threads(); pass++) {
        roundup.await(patience);
        if (roundup.was_refused()) return StopResult::refused;
        if (roundup.awaited() > 0) break;
    }
    process.running_threads = roundup.awaited();
    return StopResult::stopped;
}

}  // namespace mi::freeze
