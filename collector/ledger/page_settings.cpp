#include "ledger/page_settings.h"

#include <sys/mman.h>

#include "ledger/extent_hooks.h"
#include "ledger/own_mappings.h"

namespace mi::ledger::page_settings {
namespace {

using system::Range;

constexpr uintptr_t stretch = smallest_unmapped_by_glibc;

enum Change : uint8_t { protected_otherwise = 1, not_forked = 2, wiped_on_fork = 4, not_dumped = 8 };

// Calls `visit(changes, is_whole)` for each stretch that overlaps `pages`, in the gibibytes that have blocks.
template <class Visit>
void for_each_stretch(Range pages, Visit visit) {
    for (uintptr_t at = pages.begin / stretch * stretch; at < pages.end && at >> system::address_bits == 0;) {
        Leaf* leaf = live_map.find(at);
        if (leaf != nullptr)
            visit(leaf->page_changes[at % Leaf::span / stretch], pages.covers({at, at + stretch}));
        at = leaf != nullptr ? at + stretch : (at / Leaf::span + 1) * Leaf::span;
    }
}

// A block may reach into a gibibyte in which none starts. Then the change is noted at the end of the last one
// that has blocks.
void note(Range pages, Change change) {
    if (live_map.find(pages.begin) == nullptr) pages.begin = pages.begin / Leaf::span * Leaf::span - 1;
    for_each_stretch(pages, [change](std::atomic<uint8_t>& changes, bool /*is_whole*/) {
        if ((changes.load(std::memory_order_relaxed) & change) == 0) changes |= change;
    });
}

}  // namespace

void note_protection(Range pages, int protection) {
    if (protection != (PROT_READ | PROT_WRITE)) note(pages, protected_otherwise);
}

void note_advice(Range pages, int advice) {
    if (advice == MADV_DONTFORK) note(pages, not_forked);
    if (advice == MADV_WIPEONFORK) note(pages, wiped_on_fork);
    if (advice == MADV_DONTDUMP) note(pages, not_dumped);
}

// A program that uses jemalloc itself expects the settings to stay.
void reset(Range slot) {
    const Range pages{system::page_down(slot.begin), system::page_up(slot.end)};
    unsigned all = 0;
    for_each_stretch(pages, [&all](std::atomic<uint8_t>& changes, bool is_whole) {
        const uint8_t found = changes.load(std::memory_order_relaxed);
        if (found != 0 && is_whole) changes = 0;
        all |= found;
    });
    if (all == 0 || !own_mappings::are_allowed || extent_hooks::are_in_use()) return;
    const auto advise = [pages](int advice) { system::call(SYS_madvise, pages.begin, pages.size(), advice); };
    if ((all & protected_otherwise) != 0)
        system::call(SYS_mprotect, pages.begin, pages.size(), PROT_READ | PROT_WRITE);
    if ((all & not_forked) != 0) advise(MADV_DOFORK);
    if ((all & wiped_on_fork) != 0) advise(MADV_KEEPONFORK);
    if ((all & not_dumped) != 0) advise(MADV_DODUMP);
}

}  // namespace mi::ledger::page_settings
