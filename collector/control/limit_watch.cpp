#include "control/limit_watch.h"

#include <sys/resource.h>

#include "control/memory_budget.h"
#include "control/service.h"
#include "control/settings.h"
#include "freeze/errand.h"
#include "ledger/blocks.h"
#include "ledger/samples.h"
#include "system/file.h"
#include "system/proc_maps.h"

namespace mi::control {
namespace {

constexpr int64_t mebibyte = 1 << 20;

// A failed allocation takes a snapshot only if the heap has at least this size, which rises with each such
// snapshot. Some programs probe with absurd sizes and carry on.
constinit std::atomic<int64_t> size_for_failure{INT64_MIN};
constinit std::atomic<int> failures_being_served{0};

constinit std::atomic<bool> is_look_due{false};
constinit std::atomic<int64_t> next_heap_size{4 * mebibyte};

// Used only by the thread that takes snapshots.
struct Distance {
    int64_t bytes = INT64_MAX;  // that may still be used before the snapshot is due
    int64_t limit = 0;
} nearest;
bool is_armed = true;
int64_t fired_at = 0;
std::optional<int64_t> inherited_size;  // the heap's size at the fork, if the parent had fired

uint64_t limit_on_address_space() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    system::call(SYS_prlimit64, 0, RLIMIT_AS, nullptr, &limit);
    return limit.rlim_cur;
}

// Updates `nearest` for one limit. The snapshot is due when the configured percentage is used, or earlier if
// the `needed` bytes would no longer be free by then.
void consider(uint64_t free, uint64_t limit, uint64_t needed) {
    if (limit >> system::address_bits != 0) return;
    const uint64_t at_share = limit / 100 * (100 - settings().limit_percent);
    const auto bytes = static_cast<int64_t>(free - std::max(at_share, needed + needed / 4));
    if (bytes < nearest.bytes) nearest = {bytes, static_cast<int64_t>(limit)};
}

// A process that uses less than this is not considered the cause of a shortage.
uint64_t least_share(uint64_t limit) { return std::min<uint64_t>(limit / 100, 32 * mebibyte); }

void measure() {
    char buffer[4096];
    const std::string_view status = system::File::open("/proc/self/status").read(buffer);
    const uint64_t blocks = ledger::samples::live_blocks(), address_space = limit_on_address_space();
    const system::Headroom room = system::measure_headroom();
    const uint64_t needed = MemoryBudget(status, 1).bytes_for_snapshot(room, blocks);
    const uint64_t own = system::status_bytes(status, "RssAnon") + system::status_bytes(status, "RssShmem") +
                         system::status_bytes(status, "VmSwap");
    if (own >= least_share(room.limit)) consider(room.free, room.limit, needed);
    consider(address_space - std::min(address_space, system::status_bytes(status, "VmSize")), address_space,
             MemoryBudget::address_space_for_snapshot(blocks));
}

// Other threads whose allocations fail meanwhile wait too, since any of them may end the process.
void serve_failure() {
    const int64_t size = ledger::heap_size::total();
    int64_t due = size_for_failure;
    if ((size < due && failures_being_served == 0) || !is_served_process()) return;
    failures_being_served++;
    if (size >= due && size_for_failure.compare_exchange_strong(due, 2 * size + 16 * mebibyte))
        want_snapshot(Trigger::failure);
    serve_now();
    await_snapshots();
    failures_being_served--;
}

}  // namespace

void start_limit_watch() {
    if (settings().limit_percent != 0) ledger::on_failure = serve_failure;
}

void restart_limit_watch() {
    is_look_due = false;
    failures_being_served = 0;
    if (is_armed) return;
    inherited_size = next_heap_size = ledger::heap_size::total();
}

void want_look_at_limit() { is_look_due = settings().limit_percent != 0; }

void note_heap_size_for_limit(int64_t size) {
    int64_t mark = next_heap_size.load(std::memory_order_relaxed);
    if (size < mark || !next_heap_size.compare_exchange_strong(mark, size + mebibyte)) return;
    is_look_due = true;
    serve_now();
}

void look_at_limit_if_due() {
    constexpr int64_t quiet_time = 600 * system::second;
    if (!is_look_due.exchange(false)) return;
    nearest = {};
    freeze::run_errand(measure);
    if (nearest.limit == 0) return;
    if (inherited_size &&
        ledger::heap_size::total() - *inherited_size >= static_cast<int64_t>(least_share(nearest.limit))) {
        is_armed = true;
    }
    if (is_armed && nearest.bytes <= 0) {
        is_armed = false;
        inherited_size.reset();
        fired_at = system::now_ns();
        want_snapshot(Trigger::limit);
    }
    is_armed = is_armed || (nearest.bytes > nearest.limit / 10 && system::now_ns() - fired_at > quiet_time);
    // Check again after an eighth of the distance: a small block costs several times its size, counting what
    // a snapshot needs for it.
    const int64_t step =
        is_armed || inherited_size ? std::max(nearest.bytes / 8, nearest.limit / 1000) : nearest.limit;
    next_heap_size = ledger::heap_size::total() + step;
}

}  // namespace mi::control
