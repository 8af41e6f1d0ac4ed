#include "scan/faults.h"

#include <sys/mman.h>

#include <mutex>

#include "system/lock.h"
#include "system/workers.h"

namespace mi::scan {
namespace {

using system::call;
using system::page_size;

constinit std::atomic<uint64_t> replaced{0};

// Where the replaced pages are. When the list is full, its last range grows to cover the rest.
constinit system::Range replaced_ranges[64];
constinit std::atomic<size_t> replaced_count{0};

void note_replaced(uintptr_t page) {
    replaced += page_size;
    const size_t count = replaced_count;
    if (count == std::size(replaced_ranges) || (count > 0 && replaced_ranges[count - 1].end == page)) {
        system::Range& last = replaced_ranges[count - 1];
        last = {std::min(last.begin, page), std::max(last.end, page + page_size)};
    } else {
        replaced_ranges[count] = {page, page + page_size};
        replaced_count++;
    }
}

long map_zeroes(system::Range range) {
    return call(SYS_mmap, range.begin, range.size(), PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

// Returns whether the page can be read now.
bool repair(uintptr_t page, bool is_protected) {
    if (is_protected && call(SYS_mprotect, page, page_size, PROT_READ) == 0 && system::is_readable(page))
        return true;
    // A guard page that madvise has made is empty. Before Linux 6.15, pagemap calls it swapped.
    constexpr int remove_guard = 103;  // MADV_GUARD_REMOVE
    if (call(SYS_madvise, page, page_size, remove_guard) == 0 && system::is_readable(page)) return true;
    if (page == 0 || system::failed(map_zeroes({page, page + page_size}))) return false;
    note_replaced(page);
    return true;
}

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
    if (info->si_code <= 0) return;  // sent by a process
    static constinit system::Lock lock;
    // Other workers may have faulted on a page before it was repaired, so each is excused one fault on a
    // readable page. Any further one is a bug, and would repeat forever.
    static size_t excused_faults = 0;
    const std::lock_guard guard(lock);
    const uintptr_t page = system::page_down(system::address_of(info->si_addr));
    if (system::is_readable(page)) {
        if (excused_faults-- == 0) system::exit_process(exit_faulted);
    } else if (repair(page, signal == SIGSEGV && info->si_code == SEGV_ACCERR)) {
        excused_faults += system::allowed_workers() - 1;
    } else {
        system::exit_process(exit_faulted);
    }
}

}  // namespace

void survive_faults() {
    for (const int signal : {SIGSEGV, SIGBUS}) {
        system::set_signal_action(signal, system::SignalAction::calling(on_fault, 0, system::all_signals));
        system::set_signal_mask(system::signal_bit(signal), SIG_UNBLOCK);
    }
}

void note_lost(uintptr_t page) {
    static constinit system::Lock lock;
    const std::lock_guard guard(lock);
    if (!has_faulted({page, page + page_size})) note_replaced(page);
}

uint64_t faulted_bytes() { return replaced; }

bool has_faulted(system::Range range) {
    return replaced_count != 0 &&
           std::any_of(replaced_ranges, replaced_ranges + replaced_count,
                       [range](system::Range each) { return !each.within(range).empty(); });
}

}  // namespace mi::scan
