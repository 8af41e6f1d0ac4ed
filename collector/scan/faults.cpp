#include "scan/faults.h"

#include <sys/mman.h>

#include "system/kernel.h"

namespace mi::scan {
namespace {

using system::call;
using system::page_size;

constinit std::atomic<uint64_t> replaced{0};

long map_zeroes(system::Range range, int placement) {
    return call(SYS_mmap, range.begin, range.size(), PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
}

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
    if (info->si_code <= 0) return;  // sent by a process
    static uintptr_t last_page = 0;
    static int repeats = 0;
    const uintptr_t page = system::page_down(system::address_of(info->si_addr));
    repeats = page == last_page ? repeats + 1 : 0;
    last_page = page;

    const bool is_protected = signal == SIGSEGV && info->si_code == SEGV_ACCERR;
    if (is_protected && repeats == 0 && call(SYS_mprotect, page, page_size, PROT_READ) == 0) return;
    if (repeats > 1 || page == 0 || system::failed(map_zeroes({page, page + page_size}, MAP_FIXED))) {
        system::exit_process(exit_faulted);
    }
    replaced += page_size;
}

}  // namespace

void survive_faults() {
    for (const int signal : {SIGSEGV, SIGBUS}) {
        system::set_signal_action(signal, system::SignalAction::calling(on_fault, 0, system::all_signals));
        system::set_signal_mask(system::signal_bit(signal), SIG_UNBLOCK);
    }
}

uint64_t faulted_bytes() { return replaced; }

bool fill_hole(system::Range range) {
    const long mapped = map_zeroes(range, MAP_FIXED_NOREPLACE);
    if (!system::failed(mapped) && static_cast<uintptr_t>(mapped) != range.begin)
        call(SYS_munmap, mapped, range.size());
    return static_cast<uintptr_t>(mapped) == range.begin;
}

}  // namespace mi::scan
