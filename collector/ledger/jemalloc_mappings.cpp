// What jemalloc calls in place of mmap and munmap. Each mapping gets an unused page in front, its "spacer".
// Otherwise a pointer just past the end of the mapping below would equal the first block's address.
//
// These leave errno alone: a successful malloc must not change it, and jemalloc only prints it.
#include <sys/mman.h>

#include <mutex>

#include "ledger/freed_pages.h"
#include "system/regions.h"

namespace mi::ledger::jemalloc {
namespace {

using system::Owner;
using system::page_size;
using system::Range;
using system::region_at;

// The regions' lock guards these. The first is the spacer of the newest mapping, if that is writable and
// nothing has been unmapped since. The second estimates how many mappings the kernel has, after it has merged
// neighbours.
constinit uintptr_t newest_spacer = 0;
constinit long separate_mappings = 0;

int count_neighbours(Range range) {
    return (region_at(range.begin - 1).owner != Owner::nobody ? 1 : 0) +
           (region_at(range.end).owner != Owner::nobody ? 1 : 0);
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
    constexpr long most_mappings = 40'000;
    constexpr size_t worth_a_mapping = size_t{1} << 20;
    return separate_mappings > most_mappings && range.size() < worth_a_mapping &&
           count_neighbours(range) == 2;
}

}  // namespace

extern "C" {

// Under a limit on address space, jemalloc maps each slab separately, and a spacer for each would halve the
// room for small blocks. So a slab that lands right below the previous one moves up into that one's spacer.
void* jemalloc_calls_mmap(void* hint, size_t size, int protection, int flags, int descriptor, off_t offset) {
    constexpr size_t largest_slab = 64 * page_size;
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
    if (hint == nullptr) separate_mappings += 1 - count_neighbours({begin - spacer, begin + size});
    system::claim_region({{begin - spacer, begin}, Owner::spacer});
    system::claim_region({{begin, begin + size}, Owner::allocator});
    return system::pointer_to(begin);
}

// What is not unmapped becomes a spacer, and goes with a neighbour later.
int jemalloc_calls_munmap(void* begin, size_t size) {
    freed_pages::remove(size);
    const std::lock_guard guard(system::regions_lock());
    newest_spacer = 0;
    const Range range = with_adjoining_spacers({system::address_of(begin), system::address_of(begin) + size});
    Range gone = range;
    if (region_at(range.end).owner == Owner::allocator) gone.end -= page_size;
    if (gone.empty() || would_waste_a_mapping(range) ||
        system::call(SYS_munmap, gone.begin, gone.size()) != 0) {
        gone.end = gone.begin;
    } else {
        separate_mappings += count_neighbours(gone) - 1;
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
