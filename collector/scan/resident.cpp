#include "scan/resident.h"

#include "system/regions.h"

namespace mi::scan {
namespace {

using system::Owner;

uint64_t* share_of(Owner owner, format::MemoryRecord& memory) {
    switch (owner) {
        case Owner::nobody:
        case Owner::program:
            return &memory.mappings;
        case Owner::allocator:
        case Owner::spacer:
            return &memory.allocator;
        case Owner::profiler:
            return &memory.profiler;
        case Owner::loader:
        case Owner::module:
            return &memory.static_data;
        case Owner::stack:
            return &memory.stacks;
        case Owner::scratch:
            break;
    }
    return nullptr;
}

}  // namespace

format::MemoryRecord measure_resident(const freeze::FrozenProcess& process, AddressSpace& space) {
    format::MemoryRecord memory{};
    uint64_t anonymous = 0;
    for (const Area& area : space.areas()) {
        if (area.anonymous == 0) continue;
        system::for_each_piece(area.range, [&](const system::Region& piece) {
            uint64_t* share = share_of(piece.owner, memory);
            if (share == nullptr) return;
            const uint64_t bytes = space.resident_bytes(piece.range);
            *share += bytes;
            anonymous += bytes;
        });
    }
    memory.files = system::status_bytes(process.status, "RssFile");
    memory.shared = system::status_bytes(process.status, "RssShmem");
    // The kernel's totals are kept for each processor, and may lag a little.
    memory.resident =
        std::max(system::status_bytes(process.status, "RssAnon"), anonymous) + memory.files + memory.shared;
    return memory;
}

}  // namespace mi::scan
