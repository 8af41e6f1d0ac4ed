#include "freeze/holes.h"

#include <sys/mman.h>

#include <bitset>

#include "system/kernel.h"
#include "system/proc_maps.h"

namespace mi::freeze {
namespace {

constinit std::bitset<1 << 22> holes;

bool fill_if_empty(system::Range range) {
    const long mapped =
        system::call(SYS_mmap, range.begin, range.size(), PROT_READ,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (static_cast<uintptr_t>(mapped) == range.begin) return true;
    if (!system::failed(mapped)) system::call(SYS_munmap, mapped, range.size());
    return false;
}

}  // namespace

void fill_holes(const FrozenProcess& process) {
    std::string_view text = process.maps;
    for (size_t index = 0; const auto area = system::take_area(text); index++) {
        if ((area->writable || area->file) && fill_if_empty(area->range)) holes[index % holes.size()] = true;
    }
}

bool was_hole(size_t area) { return holes[area % holes.size()]; }

}  // namespace mi::freeze
