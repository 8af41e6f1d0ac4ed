// What jemalloc calls in place of mmap and munmap. Each mapping gets an unused page in front, its "spacer".
// Otherwise a pointer just past the end of the mapping below would equal the first block's address.
//
// These leave errno alone: a successful malloc must not change it, and jemalloc only prints it.
#include <sys/mman.h>

#include <mutex>

#include "ledger/freed_pages.h"
#include "ledger/jemalloc.h"
#include "system/regions.h"
#include "system/text.h"

namespace mi::ledger::jemalloc {
namespace {

using system::Owner;
using system::page_size;
using system::Range;
using system::region_at;

// The regions' lock guards these. The first is the spacer of the newest mapping, if that is writable and
// nothing has been unmapped since. Each change adds at most one to the kernel's mappings.
constinit uintptr_t newest_spacer = 0;
constinit size_t counted_mappings = 0, changes_since_count = 0;

constinit thread_local bool is_refusing = false;

// The kernel merges neighbours.
size_t count_mappings() {
    size_t gaps = 0;
    system::for_each_piece({0, UINTPTR_MAX}, [&gaps](const system::Region& piece) {
        gaps += piece.owner == Owner::nobody ? 1 : 0;
    });
    return gaps;
}

Range with_adjoining_spacers(Range range) {
    for (system::Region below; (below = region_at(range.begin - 1)).owner == Owner::spacer;)
        range.begin = below.range.begin;
    for (system::Region above; (above = region_at(range.end)).owner == Owner::spacer;)
        range.end = above.range.end;
    return range;
}

// The kernel allows 65,530 mappings, and the program needs some for its threads.
bool would_waste_a_mapping(Range range) {
    constexpr size_t most_mappings = 40'000, changes_worth_a_count = 4000, worth_a_mapping = size_t{1} << 20;
    if (counted_mappings + changes_since_count > most_mappings &&
        changes_since_count >= changes_worth_a_count) {
        counted_mappings = count_mappings();
        changes_since_count = 0;
    }
    return counted_mappings > most_mappings && range.size() < worth_a_mapping &&
           region_at(range.begin - 1).owner != Owner::nobody && region_at(range.end).owner != Owner::nobody;
}

}  // namespace

// jemalloc has no call for this. But it serves a request from what it has retained if it cannot map more, and
// unmaps that when it is freed and purged.
void unmap_retained() {
    constexpr int no_cache = 1 << 8;
    constexpr size_t largest = size_t{1} << 30, most_tries = 10'000;
    unsigned arenas = 0;
    size_t length = sizeof arenas;
    if (!freed_pages::give_back() || jemalloc_mallctl("arenas.narenas", &arenas, &length, nullptr, 0) != 0)
        return;
    refresh_statistics();
    is_refusing = true;
    for (unsigned arena = 0; arena < arenas; arena++) {
        const system::Text<40> state("arena.", arena, ".initialized"), purging("arena.", arena, ".purge");
        bool exists = false;
        length = sizeof exists;
        if (jemalloc_mallctl(state.c_str(), &exists, &length, nullptr, 0) != 0 || !exists) continue;
        // Other threads may keep freeing pages of that arena.
        for (size_t size = largest, left = most_tries; size > largest_cached_slot && left > 0; left--) {
            void* slot = jemalloc_mallocx(size, static_cast<int>(arena + 1) << 20 | no_cache);
            slot != nullptr ? jemalloc_sdallocx(slot, size, no_cache) : void(size /= 2);
            jemalloc_mallctl(purging.c_str(), nullptr, nullptr, nullptr, 0);
        }
    }
    is_refusing = false;
}

extern "C" {

// Under a limit on address space, jemalloc maps each slab separately, and a spacer for each would halve the
// room for small blocks. So a slab that lands right below the previous one moves up into that one's spacer.
void* jemalloc_calls_mmap(void* hint, size_t size, int protection, int flags, int descriptor, off_t offset) {
    constexpr size_t largest_slab = 64 * page_size;
    if (is_refusing) return MAP_FAILED;
    const size_t spacer = hint == nullptr ? page_size : 0;
    const std::lock_guard guard(system::regions_lock());
    const long result = system::call(SYS_mmap, hint, spacer + size, protection, flags, descriptor, offset);
    if (system::failed(result)) return MAP_FAILED;
    uintptr_t begin = result + spacer;
    const bool is_plain = spacer != 0 && protection == (PROT_READ | PROT_WRITE);
    if (is_plain && size <= largest_slab && begin + size == newest_spacer &&
        system::call(SYS_munmap, result, page_size) == 0)
        begin += page_size;
    newest_spacer = is_plain ? begin - spacer : 0;
    changes_since_count++;
    system::claim_region({{begin - spacer, begin}, Owner::spacer});
    system::claim_region({{begin, begin + size}, Owner::allocator});
    return system::pointer_to(begin);
}

// What is not unmapped becomes a spacer, and goes with a neighbour later.
int jemalloc_calls_munmap(void* begin, size_t size) {
    freed_pages::remove(size);
    const std::lock_guard guard(system::regions_lock());
    newest_spacer = 0;
    changes_since_count++;
    const Range range = with_adjoining_spacers({system::address_of(begin), system::address_of(begin) + size});
    Range gone = range;
    if (region_at(range.end).owner == Owner::allocator) gone.end -= page_size;
    if (gone.empty() || would_waste_a_mapping(range) ||
        system::call(SYS_munmap, gone.begin, gone.size()) != 0) {
        gone.end = gone.begin;
    } else {
        system::drop_regions(gone);
    }
    if (const Range kept{gone.end, range.end}; !kept.empty()) {
        system::call(SYS_madvise, kept.begin, kept.size(), MADV_DONTNEED);
        system::claim_region({kept, Owner::spacer});
    }
    return 0;
}

}  // extern "C"

}  // namespace mi::ledger::jemalloc
