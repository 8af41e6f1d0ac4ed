#include "ledger/mappings.h"

#include <mutex>

#include "ledger/extent_hooks.h"
#include "ledger/jemalloc.h"
#include "ledger/live_map.h"
#include "ledger/page_settings.h"
#include "system/file.h"
#include "system/proc_maps.h"
#include "system/regions.h"

namespace mi::ledger {
namespace {

using system::Owner;
using system::Range;

Range pages_at(uintptr_t begin, size_t size) { return {begin, system::page_up(begin + size)}; }

// Memory that the program maps over its own heap block is still that block.
bool is_allocators(Range range) {
    bool all = true;
    system::for_each_piece(
        range, [&all](const system::Region& piece) { all = all && piece.owner == Owner::allocator; });
    return all;
}

}  // namespace

void record_mapping(void* begin, size_t size, unwind::StackId stack, bool is_fixed) {
    const Range range = pages_at(system::address_of(begin), size);
    // Never mark a mapping as the profiler's. Another allocator serves all its callers from it, even if the
    // profiler's allocation was what made it map the memory.
    if (stack >= unwind::overhead_stack) stack = unwind::no_stack;
    const std::lock_guard guard(system::regions_lock());
    const auto around = is_fixed ? system::region_from(range.begin) : std::nullopt;
    if (around && around->owner == Owner::program && around->range.covers(range)) return;
    is_allocators(range) ? page_settings::note_replacement(range)
                         : system::claim_region({range, Owner::program, stack});
}

std::optional<unwind::StackId> forget_mapping(void* begin, size_t size) {
    const Range range = pages_at(system::address_of(begin), size);
    const bool kernel_refuses =
        range.begin % system::page_size != 0 || range.end > uintptr_t{1} << system::address_bits;
    if (range.empty() || kernel_refuses) return std::nullopt;
    const std::lock_guard guard(system::regions_lock());
    const auto region = system::region_from(range.begin);
    if (is_allocators(range) && !extent_hooks::is_lent(*region)) {
        page_settings::note_replacement(range);
        return std::nullopt;
    }
    page_settings::note_unmapping(range);
    system::drop_regions(range);
    const bool was_one = region && region->owner == Owner::program && region->range.covers(range);
    return was_one ? std::optional(region->stack) : std::nullopt;
}

bool is_in_lasting_heap(uintptr_t address) {
    const std::lock_guard guard(system::regions_lock());
    const system::Region region = system::region_at(address);
    if (!jemalloc::never_unmaps() || region.owner != Owner::allocator || extent_hooks::is_lent(region))
        return false;
    const Leaf* leaf = live_map.find(region.range.begin);
    return leaf == nullptr || leaf->slot_class(region.range.begin) != own_mapping;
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
