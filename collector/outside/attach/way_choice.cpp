#include "outside/attach/way_choice.h"

#include "outside/replica/outcome.h"
#include "system/cgroups.h"
#include "system/proc_maps.h"

namespace mi::attach {
namespace {

using system::millisecond;
using system::status_field;

constexpr uint64_t mebibyte = 1 << 20;
// Speeds from which the length of a stop is estimated for the user. A virtual machine of 2020 is a little
// faster.
constexpr uint64_t saved_per_millisecond = mebibyte / 2, scanned_per_millisecond = mebibyte / 5,
                   descriptors_per_millisecond = 330;

system::Headroom headroom_of(pid_t thread) {
    char meminfo[1024];
    return system::headroom_within(system::File::open("/proc/meminfo").read(meminfo),
                                   read_proc(thread, "cgroup"), system::cgroup_mount);
}

// Whether a fork would come close to a limit on tasks, since the copy counts as one. We cannot tell how many
// tasks the user has, so RLIMIT_NPROC must be generous.
bool lacks_spare_task(pid_t thread) {
    constexpr uint64_t fewest_left = 8, lowest_limit = 128;
    constexpr std::string_view title = "Max processes";
    const std::string limits = read_proc(thread, "limits");
    const size_t digits =
        limits.find_first_not_of(' ', std::min(limits.find(title), limits.size()) + title.size());
    bool lacks = digits != std::string::npos && limits[digits] != 'u' &&
                 system::leading_number(std::string_view(limits).substr(digits)) < lowest_limit;
    system::for_each_cgroup(
        read_proc(thread, "cgroup"), system::cgroup_mount, [&](auto, const system::Path& group) {
            const auto most = system::number_in(group, "pids.max");
            lacks =
                lacks || (most && system::number_in(group, "pids.current").value_or(0) + fewest_left > *most);
        });
    return lacks;
}

std::string about(uint64_t milliseconds) {
    return milliseconds < 2000 ? "about " + std::to_string(milliseconds / 10 * 10 + 10) + " ms"
                               : "about " + std::to_string((milliseconds + 500) / 1000) + " s";
}

}  // namespace

control::MemoryBudget::Reason WayChoice::lack_of_room_for_copy() const {
    const system::Headroom room = headroom_of(thread_);
    const auto reason = budget_->reason_not_to_copy(room);
    return reason ? reason : budget_->reason_to_keep_stopped(room);
}

Way WayChoice::choose(const FrozenAreas& areas, const Filters& filters) {
    const std::string status = read_proc(thread_, "status");
    budget_.emplace(status, system::leading_number(status_field(status, "Threads")));
    if (status_field(status, "State").starts_with('T')) return Way::hold;
    if (!filters.are_harmless && !filters.can_be_read)
        reason_not_to_fork_ =
            "its seccomp filter might kill it for that, and only root outside any sandbox can read that "
            "filter";
    // A fork would wait for the thread that reads the userfaultfd, and that one is stopped.
    if (std::ranges::any_of(areas.all(), &Area::has_userfaultfd)) reason_not_to_fork_ = "it uses userfaultfd";
    if (lacks_spare_task(thread_)) reason_not_to_fork_ = "it is near its limit on tasks";
    if (const auto shortage = lack_of_room_for_copy(); shortage && reason_not_to_fork_.empty())
        reason_not_to_fork_ = shortage->view();
    const uint64_t room = system::measure_headroom().free / 2;
    if (reason_not_to_fork_.empty() && areas.bytes_to_save(true) > room)
        reason_not_to_fork_ = "it keeps much of its memory from its children";

    const bool forks = reason_not_to_fork_.empty();
    const uint64_t bytes = areas.bytes_to_save(forks);
    const Way way = forks ? Way::fork : bytes + 64 * mebibyte <= room ? Way::save : Way::hold;
    const uint64_t reading = bytes / (way == Way::hold ? scanned_per_millisecond : saved_per_millisecond);
    // The size of the table of descriptors, since counting them could delay a close.
    const uint64_t listing =
        system::leading_number(status_field(status, "FDSize")) / descriptors_per_millisecond;
    announce(way, reading + listing,
             way == Way::hold    ? ", until the snapshot is written. It cannot be forked: "
             : way == Way::save  ? ", while its memory is copied. It cannot be forked: "
             : listing > reading ? ", to list its file descriptors"
                                 : ", to copy the memory that a fork leaves out");
    return way;
}

void WayChoice::announce(Way way, uint64_t milliseconds, const char* purpose) {
    constexpr uint64_t noticeable = 50, worth_a_thought = 1000;
    if ((way == Way::fork && milliseconds < noticeable) || std::exchange(announced_, way) == way) return;
    replica::tell(control::reply_notice, name_, " will be stopped for ", about(milliseconds), purpose,
                  reason_not_to_fork_, milliseconds < worth_a_thought ? "" : ". Interrupt mi to cancel");
    const int64_t end = system::now_ns() + (milliseconds < worth_a_thought ? 0 : 2 * system::second);
    while (system::now_ns() < end && !events_.is_cancelled()) events_.wait(10 * millisecond);
}

}  // namespace mi::attach
