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
    memory.swapped = system::status_bytes(process.status, "VmSwap");
    // The kernel's totals are kept for each processor, and may lag a little.
    memory.resident =
        std::max(system::status_bytes(process.status, "RssAnon"), anonymous) + memory.files + memory.shared;
    return memory;
}

// The part of a file that the program has mapped is left out, since it already counts among the mappings.
void write_memory_files(const freeze::FrozenProcess& process, format::SnapshotWriter& writer) {
    using freeze::MemoryFile;
    const std::span files(process.memory_files.begin(), process.memory_files.end());
    if (files.empty()) return;
    const auto identity = [](const MemoryFile& file) { return std::pair(file.inode, file.device); };
    std::ranges::sort(files, {}, identity);
    auto* mapped = system::scratch_array<uint64_t>(files.size());
    std::string_view maps = process.maps;
    while (const auto area = system::take_area(maps)) {
        for (auto file = std::ranges::lower_bound(files, area->inode, {}, &MemoryFile::inode);
             file != files.end() && file->inode == area->inode; ++file) {
            if (area->shared && area->writable && area->name.starts_with(file->path.view()))
                mapped[file - files.begin()] += area->range.size();
        }
    }
    for (size_t index = 0; index < files.size(); index++) {
        const MemoryFile& file = files[index];
        if (file.bytes > mapped[index] && (index == 0 || identity(file) != identity(files[index - 1])))
            writer.memory_file(file.path.view(), file.bytes - mapped[index]);
    }
}

}  // namespace mi::scan
