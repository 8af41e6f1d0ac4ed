#include "ledger/page_settings.h"

#include <sys/mman.h>

#include "ledger/extent_hooks.h"
#include "ledger/own_mappings.h"

namespace mi::ledger::page_settings {
namespace {

using system::Range;

enum Change : uint8_t {
    protected_otherwise = 1,
    not_forked = 2,
    wiped_on_fork = 4,
    not_dumped = 8,
    any = 15
};

// Sets or clears a change for these pages, in the gibibytes that have blocks. Returns what the pages had
// before.
unsigned mark(Range pages, Change change, bool is_set) {
    unsigned all = 0;
    for (uintptr_t at = pages.begin; at < pages.end && at >> system::address_bits == 0;) {
        const uintptr_t end = std::min(pages.end, (at / Leaf::span + 1) * Leaf::span);
        for (Leaf* leaf = live_map.find(at); leaf != nullptr && at < end; at += system::page_size) {
            std::atomic<uint8_t>& changes = leaf->page_changes[Leaf::page_index(at)];
            const uint8_t found = changes.load(std::memory_order_relaxed);
            const uint8_t wanted = is_set ? found | change : found & ~change;
            if (wanted != found) changes.store(wanted, std::memory_order_relaxed);
            all |= found;
        }
        at = end;
    }
    return all;
}

// Most programs never change a page, and then the marks are not read.
constinit std::atomic<bool> has_marks{false};

void note(Range pages, Change change, bool is_set) {
    if (is_set && !has_marks.load(std::memory_order_relaxed)) has_marks = true;
    if (has_marks.load(std::memory_order_relaxed)) mark(pages, change, is_set);
}

}  // namespace

void note_protection(Range pages, int protection) {
    note(pages, protected_otherwise, protection != (PROT_READ | PROT_WRITE));
}

void note_advice(Range pages, int advice) {
    if (advice == MADV_DONTFORK || advice == MADV_DOFORK) note(pages, not_forked, advice == MADV_DONTFORK);
    if (advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK)
        note(pages, wiped_on_fork, advice == MADV_WIPEONFORK);
    if (advice == MADV_DONTDUMP || advice == MADV_DODUMP) note(pages, not_dumped, advice == MADV_DONTDUMP);
}

void note_unmapping(Range pages) { note(pages, any, false); }

// A program that uses jemalloc itself expects the settings to stay.
void reset(Range slot) {
    const Range pages{system::page_down(slot.begin), system::page_up(slot.end)};
    const unsigned all = has_marks.load(std::memory_order_relaxed) ? mark(pages, any, false) : 0;
    if (all == 0 || !own_mappings::are_allowed || extent_hooks::are_in_use()) return;
    const auto advise = [pages](int advice) { system::call(SYS_madvise, pages.begin, pages.size(), advice); };
    if ((all & protected_otherwise) != 0)
        system::call(SYS_mprotect, pages.begin, pages.size(), PROT_READ | PROT_WRITE);
    if ((all & not_forked) != 0) advise(MADV_DOFORK);
    if ((all & wiped_on_fork) != 0) advise(MADV_KEEPONFORK);
    if ((all & not_dumped) != 0) advise(MADV_DODUMP);
}

}  // namespace mi::ledger::page_settings
