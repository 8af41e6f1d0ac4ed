#include "ledger/mappings.h"

#include <sys/mman.h>

#include <mutex>

#include "system/file.h"
#include "system/proc_maps.h"
#include "system/regions.h"
#include "unwind/stack_memory.h"

namespace mi::ledger {
namespace {

using system::Owner;
using system::Range;

Range pages_at(uintptr_t begin, size_t size) { return {begin, system::page_up(begin + size)}; }

// Memory that the program maps over its own heap block is still that block.
bool is_allocators(Range range) {
    const auto region = system::region_from(range.begin);
    return region && region->owner == Owner::allocator && region->range.covers(range);
}

void record(long result, size_t size, unwind::StackId stack) {
    const Range range = pages_at(result, size);
    if (!is_allocators(range)) system::claim_region({range, Owner::program, stack});
}

void forget(void* begin, size_t size) {
    const Range range = pages_at(system::address_of(begin), size);
    if (!is_allocators(range)) system::drop_regions(range);
    unwind::unmap_generation++;
}

}  // namespace

// The call itself is outside the lock: MAP_POPULATE can take seconds, and nobody else has the range yet.
long map(void* hint, size_t size, int protection, int flags, int descriptor, off_t offset,
         unwind::StackId stack) {
    const long result = system::call(SYS_mmap, hint, size, protection, flags, descriptor, offset);
    if (system::failed(result)) return result;
    if ((flags & MAP_FIXED) != 0) unwind::unmap_generation++;
    const std::lock_guard guard(system::regions_lock());
    record(result, size, stack);
    return result;
}

long unmap(void* begin, size_t size) {
    const std::lock_guard guard(system::regions_lock());
    const long result = system::call(SYS_munmap, begin, size);
    if (result == 0) forget(begin, size);
    return result;
}

long remap(void* begin, size_t old_size, size_t size, int flags, void* target, unwind::StackId stack) {
    const std::lock_guard guard(system::regions_lock());
    const long result = system::call(SYS_mremap, begin, old_size, size, flags, target);
    if (system::failed(result)) return result;
    if ((flags & MREMAP_DONTUNMAP) == 0) forget(begin, old_size);
    record(result, size, stack);
    return result;
}

void claim_loader_memory() {
    const system::File maps = system::File::open("/proc/self/maps");
    constexpr size_t buffer_size = size_t{4} << 20;
    auto* buffer = static_cast<char*>(system::map_table(buffer_size));
    if (buffer == nullptr) return;
    std::string_view text = maps.read({buffer, buffer_size});
    while (const auto area = system::take_area(text)) {
        if (!area->writable || area->file || !area->name.empty()) continue;
        const std::lock_guard guard(system::regions_lock());
        system::for_each_piece(area->range, [](const system::Region& piece) {
            if (piece.owner == Owner::nobody) system::claim_region({piece.range, Owner::loader});
        });
    }
    system::unmap_table(buffer, buffer_size);
}

}  // namespace mi::ledger
