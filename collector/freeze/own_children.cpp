#include "freeze/own_children.h"

#include <algorithm>

#include "system/kernel.h"

namespace mi::freeze {
namespace {

struct Child {
    std::atomic<pid_t> id;
    std::atomic<int64_t> expiry;
};
Child children[16];
constinit std::atomic<unsigned> child_count{0};

constexpr long rusage::*counters[] = {&rusage::ru_minflt,  &rusage::ru_majflt, &rusage::ru_inblock,
                                      &rusage::ru_oublock, &rusage::ru_nvcsw,  &rusage::ru_nivcsw};
constexpr timeval rusage::*times[] = {&rusage::ru_utime, &rusage::ru_stime};
constinit std::atomic<long> own_counts[std::size(counters)] = {}, own_microseconds[std::size(times)] = {};

// A sequence lock. It is odd while the kernel's totals may include a child that own_counts does not.
constinit std::atomic<unsigned> version{0};

constexpr long million = 1'000'000;
long microseconds(timeval time) { return time.tv_sec * million + time.tv_usec; }

void subtract_own(rusage& sum) {
    for (size_t index = 0; index < std::size(counters); index++)
        sum.*counters[index] = std::max(sum.*counters[index] - own_counts[index], 0L);
    for (size_t index = 0; index < std::size(times); index++) {
        const long left = std::max(microseconds(sum.*times[index]) - own_microseconds[index], 0L);
        sum.*times[index] = {left / million, left % million};
    }
}

}  // namespace

void note_own_child(pid_t child) {
    Child& slot = children[child_count++ % std::size(children)];
    slot.id = child;
    slot.expiry = INT64_MAX;
}

bool is_own_child(pid_t child) {
    return std::ranges::any_of(
        children, [child](const Child& each) { return each.id == child && system::now_ns() < each.expiry; });
}

long reap_own_child(pid_t child, int* status, int options) {
    rusage used{};
    version++;
    const long result = system::call(SYS_wait4, child, status, options, &used);
    if (result != 0) note_end_of_own_child(child, used);
    version++;
    return result;
}

void note_end_of_own_child(pid_t child, const rusage& used) {
    for (size_t index = 0; index < std::size(counters); index++) own_counts[index] += used.*counters[index];
    for (size_t index = 0; index < std::size(times); index++)
        own_microseconds[index] += microseconds(used.*times[index]);
    for (Child& each : children) {
        if (each.id == child && each.expiry == INT64_MAX) each.expiry = system::now_ns() + system::second;
    }
}

bool has_had_own_children() { return child_count != 0; }

rusage usage_of_programs_children() {
    for (;; system::nap(50 * system::microsecond)) {
        const unsigned before = version;
        rusage sum{};
        system::call(SYS_getrusage, RUSAGE_CHILDREN, &sum);
        subtract_own(sum);
        // Every process has page faults, so if none are left, the program has had no children. What remains
        // is then rounding error and our children's ru_maxrss, so return zeroes.
        if (before % 2 == 0 && version == before) return sum.ru_minflt > 0 ? sum : rusage{};
    }
}

void forget_own_children() {
    if (child_count.exchange(0) == 0) return;
    version = 0;
    for (Child& each : children) each.expiry = 0;
    for (auto& count : own_counts) count = 0;
    for (auto& count : own_microseconds) count = 0;
}

}  // namespace mi::freeze
