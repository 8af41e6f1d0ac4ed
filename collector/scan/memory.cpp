#include "scan/memory.h"

#include <sys/ioctl.h>
#include "system/kernel.h"

namespace mi::scan {

bool read_pagemap(int pagemap, Range pages, PageState* states, bool counts_files_pages) {
    constexpr int present_bit = 63, swapped_bit = 62, file_page_bit = 61, guard_bit = 58;
    uint64_t entries[2048];
    for (uint64_t page = pages.begin / system::page_size, end = pages.end / system::page_size; page < end;) {
        const size_t count = std::min<uint64_t>(end - page, std::size(entries));
        if (system::call(SYS_pread64, pagemap, entries, count * sizeof *entries, page * sizeof *entries) !=
            static_cast<long>(count * sizeof *entries))
            return false;
        states = std::transform(entries, entries + count, states, [counts_files_pages](uint64_t entry) {
            if (((entry >> file_page_bit & 1) != 0 && !counts_files_pages) || (entry >> guard_bit & 1) != 0)
                return PageState::empty;
            return (entry >> present_bit & 1) != 0   ? PageState::resident
                   : (entry >> swapped_bit & 1) != 0 ? PageState::swapped
                                                     : PageState::empty;
        });
        page += count;
    }
    return true;
}

std::optional<uint64_t> scan_for_zero_pages(int pagemap, Range pages) {
    // The kernel's page_region and pm_scan_arg, which the headers of Debian 12 lack.
    struct Run {
        uint64_t begin, end, categories;
    } runs[256];
    struct Request {
        uint64_t size, flags, begin, end, reached, runs, most_runs, most_pages;
        uint64_t inverted, all_of, any_of, reported;
    };
    static_assert(pagemap_scan_request == _IOWR('f', 16, Request));
    constexpr uint64_t is_zero_page = 1 << 5;

    if (!may_scan_pagemap) return std::nullopt;
    uint64_t bytes = 0;
    for (uintptr_t begin = system::page_down(pages.begin); begin < pages.end;) {
        Request request{sizeof request,
                        0,
                        begin,
                        system::page_up(pages.end),
                        0,
                        system::address_of(runs),
                        std::size(runs),
                        0,
                        0,
                        is_zero_page,
                        0,
                        is_zero_page};
        const long count = system::call(SYS_ioctl, pagemap, pagemap_scan_request, &request);
        if (count < 0 || request.reached <= begin) return std::nullopt;
        for (const Run& run : std::span(runs, count)) bytes += Range{run.begin, run.end}.within(pages).size();
        begin = request.reached;
    }
    return bytes;
}

}  // namespace mi::scan
