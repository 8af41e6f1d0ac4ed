#include "snapshot/snapshot.h"

#include "runtimes/runtime.h"
#include "support/error.h"

namespace mi {

void Snapshot::read_names(const std::function<void(const Record&)>& read) const {
    try {
        for (const Record& record : names) read(record);
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    }
}

void Snapshot::require_stacks(std::string_view wanted) const {
    if (is_from_outside())
        throw Error("{} needs allocation stacks, and {} was taken without libmi.so, which records them",
                    wanted, path);
}

std::string JoinedProcess::title() const {
    return process.name.empty() ? fmt::format("{}-{}", process.program, process.pid) : process.name;
}

std::optional<uint32_t> Snapshot::process_named(std::string_view name) const {
    const auto found =
        std::ranges::find_if(processes, [=](const JoinedProcess& each) { return each.process.name == name; });
    return found != processes.end() ? std::optional<uint32_t>(found - processes.begin()) : std::nullopt;
}

// With one for each declaration, which may be a piece's edge to its host.
uint64_t SnapshotFile::reference_count() const {
    return references.target.size() + root_references.target.size() + edge_count() +
           hooked.declarations.size();
}

bool Snapshot::is_described_runtime(ModuleId module) const {
    return !hooked.layouts.empty() && hosted_runtime_in(modules[module].path) != nullptr;
}

bool Snapshot::is_allocated_by_described_runtime(ObjectId id) const {
    const StackId stack = hooked.layouts.empty() ? 0 : objects.stack[id];
    return stack != 0 && frames[stack].kind == StackFrame::Kind::code &&
           is_described_runtime(frames[stack].place.module);
}

uint64_t Snapshot::extent_among_pools(ObjectId id) const {
    const auto pool = std::ranges::lower_bound(hooked.pools, id, {}, &Pool::id);
    return pool != hooked.pools.end() && pool->id == id ? pool->extent : objects.size[id];
}

uint64_t Snapshot::allocated_size(ObjectId block) const {
    if (block >= heap_block_count) return objects.size[block];
    if (is_from_outside())
        return objects.size[block] + (format::has_own_mapping(objects.size[block]) ? 16 : 8);
    const auto found = std::ranges::lower_bound(unusual_blocks, block, {}, &UnusualBlock::id);
    const bool is_unusual = found != unusual_blocks.end() && found->id == block;
    const uint64_t whole = extent(block);
    return (is_unusual ? found->allocated : format::usual_allocated_size(whole)) -
           (whole - objects.size[block]);
}

std::optional<uint64_t> Snapshot::string_bytes(ObjectId block) const {
    const auto blocks = strings.block.span();
    const auto found = std::lower_bound(blocks.begin(), blocks.end(), block);
    if (found == blocks.end() || *found != block) return std::nullopt;
    return strings.bytes[found - blocks.begin()];
}

std::optional<ObjectId> Snapshot::object_at(uint64_t address) const {
    for (const auto& [begin, end] : {std::pair{heap_block_count, block_count()},
                                     {0U, heap_block_count},
                                     {block_count(), objects.count()}}) {
        const size_t after = objects.address.upper_bound(begin, end, address);
        if (after == begin) continue;
        const auto id = static_cast<ObjectId>(after - 1);
        const bool has_bytes_there = own_address(objects.address[id]) < format::id_base;
        if (address - objects.address[id] < std::max<uint64_t>(has_bytes_there ? extent(id) : 0, 1))
            return id;
    }
    return std::nullopt;
}

}  // namespace mi
