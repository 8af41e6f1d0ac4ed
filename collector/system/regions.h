// Records who owns each range of the address space. /proc tells which addresses are mapped, but it merges
// neighbouring mappings and does not know whether they belong to jemalloc, the profiler or the program. To
// "claim" a range is to record its owner. A later claim replaces the part of an earlier one that it overlaps.
#pragma once

#include <cstdint>
#include <optional>

#include "system/lock.h"
#include "system/range.h"

namespace mi::system {

enum class Owner : uint8_t { nobody, program, allocator, spacer, profiler, loader, module, stack, scratch };

struct Region {
    Range range;
    Owner owner = Owner::nobody;
    uint32_t stack = 0;  // the stack of the program's call that mapped it
};

// Guards the next five functions. No other lock is taken while it is held.
Lock& regions_lock();

void claim_region(const Region& region);
void drop_regions(Range range);
// The first region that ends after `address`.
std::optional<Region> region_from(uintptr_t address);
// Its owner is nobody if the address is unclaimed.
Region region_at(uintptr_t address);

// Cuts `range` at the borders of regions, and calls `visit(piece)` for each piece, claimed or not.
template <class Visit>
void for_each_piece(Range range, Visit visit) {
    while (!range.empty()) {
        Region piece = region_from(range.begin).value_or(Region{{range.end, range.end}});
        if (piece.range.begin > range.begin) piece = Region{{range.begin, piece.range.begin}};
        piece.range = piece.range.within(range);
        range.begin = piece.range.end;
        visit(piece);
    }
}

// Zeroed memory for the profiler's lasting tables; null if refused. Takes the lock.
void* map_table(size_t size);
void unmap_table(void* table, size_t size);

}  // namespace mi::system
