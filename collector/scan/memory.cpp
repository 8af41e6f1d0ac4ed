#include "scan/memory.h"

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

}  // namespace mi::scan
