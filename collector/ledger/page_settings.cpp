#include "ledger/page_settings.h"

#include <sys/mman.h>

#include "ledger/extent_hooks.h"
#include "ledger/own_mappings.h"

namespace mi::ledger::page_settings {
namespace {

using system::Range;

enum Change : uint8_t {
    nothing = 0,
    write_protected = 1,
    executable = 2,
    replaced = 4,  // mprotect would not make it readable again
    guarded = 8,
    other = 16,
    any = 31
};

constexpr int install_guard = 102, remove_guard = 103;  // MADV_GUARD_*, since Linux 6.13

// Most programs never change a page, and then the marks are not read.
constinit std::atomic<bool> has_marks{false};

// Sets or clears a change for these pages, in the gibibytes that have blocks. Returns what the pages had
// before.
unsigned mark(Range pages, Change change, bool is_set) {
    if (is_set && !has_marks.load(std::memory_order_relaxed)) has_marks = true;
    if (!has_marks.load(std::memory_order_relaxed)) return nothing;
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

Range pages_around(Range range) { return {system::page_down(range.begin), system::page_up(range.end)}; }

// A program that uses jemalloc itself expects the settings to stay.
unsigned changes_to_undo(Range pages) {
    return own_mappings::are_allowed && !extent_hooks::are_in_use() ? mark(pages, nothing, false) : 0;
}

bool make_writable(Range pages, unsigned changes) {
    const int protection = PROT_READ | PROT_WRITE | ((changes & executable) != 0 ? PROT_EXEC : 0);
    return system::call(SYS_mprotect, pages.begin, pages.size(), protection) == 0;
}

}  // namespace

// A call that fails may still have changed the first pages.
void note_call(long number, Range pages, long argument, bool has_succeeded) {
    const auto value = static_cast<int>(argument);
    if (number == SYS_mprotect) {
        const auto note = [&](Change change, bool is_set) {
            if (has_succeeded || is_set) mark(pages, change, is_set);
        };
        note(write_protected, (value & PROT_WRITE) == 0);
        note(executable, (value & PROT_EXEC) != 0);
    } else if (number == SYS_pkey_mprotect) {
        mark(pages, replaced, true);
    } else if (number == SYS_madvise && value == install_guard) {
        mark(pages, guarded, true);
    } else if (number != SYS_madvise || value == MADV_DONTFORK || value == MADV_WIPEONFORK ||
               value == MADV_DONTDUMP) {
        mark(pages_around(pages), other, true);
    }
}

void note_replacement(Range pages) { mark(pages, replaced, true); }

void note_unmapping(Range pages) { mark(pages, any, false); }

bool are_changed(Range slot) { return changes_to_undo(pages_around(slot)) != nothing; }

// A program may have left out the pages at both ends, since the block has only a part of them.
bool is_executable(Range block) {
    const uintptr_t first = std::min(system::page_up(block.begin), system::page_down(block.end));
    const uintptr_t end = std::max(system::page_down(block.end), first + system::page_size);
    for (uintptr_t page = first; page < end; page += system::page_size) {
        if ((changes_to_undo({page, page + system::page_size}) & executable) == 0) return false;
    }
    return true;
}

void make_executable(Range part) {
    if (make_writable(pages_around(part), executable)) mark(pages_around(part), executable, true);
}

void unprotect(Range part) {
    const Range pages = pages_around(part);
    const unsigned changes = changes_to_undo(pages);
    if ((changes & guarded) != 0) system::call(SYS_madvise, pages.begin, pages.size(), remove_guard);
    if ((changes & write_protected) == 0 || !make_writable(pages, changes)) return;
    mark(pages, write_protected, false);
    mark(pages, other, true);
}

// mprotect fails for a page that MADV_DONTFORK has kept from this process.
bool expose_trailer(Range slot) {
    const Range pages = pages_around({slot.end - 2 * format::trailer_size, slot.end});
    const unsigned changes = changes_to_undo(pages);
    if (changes == nothing || ((changes & (replaced | guarded)) == 0 && make_writable(pages, changes)))
        return true;
    reset(slot);
    return false;
}

void reset(Range unused) {
    const Range pages = pages_around(unused);
    if (changes_to_undo(pages) == nothing) return;
    mark(pages, any, false);
    system::call(SYS_mmap, pages.begin, pages.size(), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

}  // namespace mi::ledger::page_settings
