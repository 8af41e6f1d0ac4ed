#include "ledger/page_settings.h"

#include <sys/mman.h>

#include "ledger/extent_hooks.h"
#include "ledger/own_mappings.h"

namespace mi::ledger::page_settings {
namespace {

using system::Range;

constexpr int install_guard = 102, remove_guard = 103;  // MADV_GUARD_*, since Linux 6.13

enum Change : uint16_t {
    nothing = 0,
    write_protected = 1 << 0,
    executable = 1 << 1,
    locked = 1 << 2,
    not_dumped = 1 << 3,
    not_forked = 1 << 4,
    wiped_on_fork = 1 << 5,
    guarded = 1 << 6,
    replaced = 1 << 7,  // nothing but a new mapping would make it readable again
    touched = 1 << 8,   // it had one of the others
    any = UINT16_MAX
};

struct Advice {
    Change change;
    int to_set, to_clear;
};
constexpr Advice lasting_advice[] = {{not_dumped, MADV_DONTDUMP, MADV_DODUMP},
                                     {not_forked, MADV_DONTFORK, MADV_DOFORK},
                                     {wiped_on_fork, MADV_WIPEONFORK, MADV_KEEPONFORK},
                                     {guarded, install_guard, remove_guard}};

// Most programs never change a page, and then the marks are not read.
constinit std::atomic<bool> has_marks{false};

struct Marks {
    unsigned of_any_page = nothing, of_each_page = any;
};

// Sets or clears changes for these pages, in the gibibytes that have blocks. Returns what the pages had
// before.
Marks mark(Range pages, unsigned changes, bool is_set) {
    if (is_set && !has_marks.load(std::memory_order_relaxed)) has_marks = true;
    if (!has_marks.load(std::memory_order_relaxed)) return {};
    Marks before;
    for (uintptr_t at = pages.begin; at < pages.end && at >> system::address_bits == 0;) {
        const uintptr_t end = std::min(pages.end, (at / Leaf::span + 1) * Leaf::span);
        for (Leaf* leaf = live_map.find(at); leaf != nullptr && at < end; at += system::page_size) {
            std::atomic<uint16_t>& marks = leaf->page_changes[Leaf::page_index(at)];
            const uint16_t found = marks.load(std::memory_order_relaxed);
            const uint16_t wanted = is_set ? found | changes | touched : found & ~changes;
            if (wanted != found) marks.store(wanted, std::memory_order_relaxed);
            before = {before.of_any_page | found, before.of_each_page & found};
        }
        at = end;
    }
    return before;
}

Range pages_around(Range range) { return {system::page_down(range.begin), system::page_up(range.end)}; }

// A program that uses jemalloc itself expects the settings to stay with the pages, not with the block.
Marks marks_of(Range pages) {
    return own_mappings::are_allowed && !extent_hooks::are_in_use() ? mark(pages, nothing, false) : Marks{};
}

long call_and_note(long number, Range pages, int argument = 0) {
    const long result = system::call(number, pages.begin, pages.size(), argument);
    if (result == 0) note_call(number, pages, argument, true);
    return result;
}

// mprotect fails for a page that MADV_DONTFORK has kept from this process.
bool make_writable(Range pages, unsigned changes) {
    const int protection = PROT_READ | PROT_WRITE | ((changes & executable) != 0 ? PROT_EXEC : 0);
    return ((changes & guarded) == 0 || call_and_note(SYS_madvise, pages, remove_guard) == 0) &&
           call_and_note(SYS_mprotect, pages, protection) == 0;
}

}  // namespace

void note_call(long number, Range pages, long argument, bool has_succeeded) {
    const auto value = static_cast<int>(argument);
    // A call that fails may still have changed the first pages. So they must be reset later, but a setting
    // that is not sure must not be passed on.
    const auto note = [&](Change change, bool is_set) {
        const unsigned sure = has_succeeded ? UINT16_MAX : write_protected | guarded | replaced;
        if (has_succeeded || is_set) mark(pages_around(pages), change & sure, is_set);
    };
    if (number == SYS_mprotect || number == SYS_pkey_mprotect) {
        note(write_protected, (value & PROT_WRITE) == 0);
        note(executable, (value & PROT_EXEC) != 0);
        if (number == SYS_pkey_mprotect) note(replaced, true);
    } else if (number == SYS_madvise) {
        for (const Advice& advice : lasting_advice) {
            if (value == advice.to_set || value == advice.to_clear)
                note(advice.change, value == advice.to_set);
        }
    } else {
        note(locked, number != SYS_munlock);
    }
}

void note_replacement(Range pages) { mark(pages, replaced, true); }

void note_unmapping(Range pages) { mark(pages, any, false); }

bool are_changed(Range slot) { return marks_of(pages_around(slot)).of_any_page != nothing; }

void unprotect(Range part) {
    const Range pages = pages_around(part);
    const unsigned changes = marks_of(pages).of_any_page;
    if ((changes & (write_protected | guarded)) != 0) make_writable(pages, changes);
}

// A program cannot name a part of a page, so it may have left out the first and the last one.
Settings shared_by(Range block) {
    const Marks marks = marks_of({system::page_up(block.begin), system::page_down(block.end)});
    return {marks.of_any_page & marks.of_each_page & ~(write_protected | guarded | replaced | touched)};
}

void apply(Settings settings, Range block) {
    const Range pages = pages_around(block);
    if ((settings.changes & executable) != 0) make_writable(pages, executable);
    if ((settings.changes & locked) != 0) call_and_note(SYS_mlock, pages);
    for (const Advice& advice : lasting_advice) {
        if ((settings.changes & advice.change) != 0) call_and_note(SYS_madvise, pages, advice.to_set);
    }
}

bool expose_trailer(Range slot) {
    const Range pages = pages_around({slot.end - 2 * format::trailer_size, slot.end});
    const unsigned changes = marks_of(pages).of_any_page;
    if (changes == nothing || ((changes & (replaced | guarded)) == 0 && make_writable(pages, changes)))
        return true;
    reset(slot);
    return false;
}

void reset(Range unused) {
    const Range pages = pages_around(unused);
    if (marks_of(pages).of_any_page == nothing) return;
    mark(pages, any, false);
    system::call(SYS_mmap, pages.begin, pages.size(), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

}  // namespace mi::ledger::page_settings
