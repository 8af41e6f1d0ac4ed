#include "ledger/zeroing.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cstring>
#include <utility>

#include "system/file.h"
#include "system/kernel.h"
#include "system/proc_maps.h"
#include "system/word_filter.h"

namespace mi::ledger {
namespace {

using system::is_all_zero;
using system::page_size;
using system::Range;

void write_zeroes(Range range) {
    if (!range.empty()) memset(system::pointer_to(range.begin), 0, range.size());
}

// It fails for locked memory.
bool give_back(Range pages) {
    return system::call(SYS_madvise, pages.begin, pages.size(), MADV_DONTNEED) == 0;
}

constinit std::atomic<bool> may_count_faults{false};

// Clean pages are either untouched, or were filled with zeroes, as by std::vector. Giving back the second
// kind costs a page fault for each at the next use. So a thread that has had that many faults since it last
// gave pages back keeps those of its next buffers. If it cannot count them, it keeps what is quick to read.
bool should_give_back(Range pages) {
    constexpr uint32_t buffers_to_keep = 64;
    constexpr size_t quick_to_read = size_t{2} << 20;
    static constinit thread_local struct {
        size_t bytes;
        long faults;
        uint32_t left_to_keep;
    } last{};
    if (last.left_to_keep > 0) {
        if (--last.left_to_keep > 0) return pages.size() > 2 * last.bytes;
        last.bytes = 0;
    }
    rusage usage{};
    if (!may_count_faults.load(std::memory_order_relaxed) ||
        system::call(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
        return pages.size() > quick_to_read;
    if (last.bytes != 0 && (usage.ru_minflt - last.faults) * page_size >= last.bytes / 2) {
        last.left_to_keep = buffers_to_keep;
        return pages.size() > 2 * last.bytes;
    }
    last = {pages.size(), usage.ru_minflt, 0};
    return true;
}

}  // namespace

// Asking prctl about the filter would be one more call that it may forbid.
void start_counting_faults() {
    char status[4096];
    may_count_faults =
        system::status_field(system::File::open("/proc/self/status").read(status), "Seccomp") == "0";
}

void stop_counting_faults() { may_count_faults = false; }

// Writes zeroes to the pages that the previous owner used. After a few clean pages it returns the rest to the
// kernel, unless reading them is quicker than a system call. The last page is kept, since the next trailer
// goes there.
void zero_pages(Range pages) {
    constexpr size_t clean_end_of_data = 4 * page_size, quicker_to_read = 32 * page_size;
    // One long memset is much quicker than one for each page.
    Range dirty{pages.begin, pages.begin};
    for (uintptr_t page = pages.begin, clean_since = page; page < pages.end; page += page_size) {
        if (!is_all_zero({page, page + page_size})) {
            if (dirty.end != page) write_zeroes(std::exchange(dirty, {page, page}));
            clean_since = dirty.end = page + page_size;
        } else if (const Range rest{page + page_size, pages.end - page_size};
                   rest.begin - clean_since == clean_end_of_data && rest.begin + quicker_to_read < rest.end &&
                   should_give_back(rest) && give_back(rest)) {
            page = rest.end - page_size;
        }
    }
    write_zeroes(dirty);
}

// Reading a fresh page costs a page fault, so we first guess whether the slot is fresh. A recycled slot has
// its previous owner's trailer at the end. A wrong guess only costs time.
void zero_slot_of_pages(Range slot, bool has_own_pages) {
    constexpr size_t telling_bytes = 512;
    const Range inner{has_own_pages ? system::page_down(slot.begin) : system::page_up(slot.begin),
                      system::page_down(slot.end - 1)};
    // The first access is a write: reading a fresh page and then writing it would fault twice.
    const bool seems_fresh = std::atomic_ref(*system::pointer_to<uint64_t>(slot.end - sizeof(uint64_t)))
                                     .exchange(0, std::memory_order_relaxed) == 0 &&
                             is_all_zero({slot.end - telling_bytes, slot.end});
    if (!seems_fresh || !give_back(inner)) zero_pages(inner);
    if (!has_own_pages) write_zeroes({slot.begin, inner.begin});
    write_zeroes({inner.end, slot.end});
}

}  // namespace mi::ledger
