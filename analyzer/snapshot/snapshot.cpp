#include "snapshot/snapshot.h"

#include "format/schema.h"

#include "support/error.h"

namespace mi {

void Snapshot::read_names(const std::function<void(const Record&)>& read) const {
    try {
        for (const Record& record : names) read(record);
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    }
}

uint64_t Snapshot::allocated_size(ObjectId block) const {
    const auto before = [block](const UnusualBlock& other) { return other.id < block; };
    const auto found = std::partition_point(unusual_blocks.begin(), unusual_blocks.end(), before);
    if (found != unusual_blocks.end() && found->id == block) return found->allocated;
    return format::usual_allocated_size(objects.size[block]);
}

std::optional<uint64_t> Snapshot::string_bytes(ObjectId block) const {
    const auto blocks = strings.block.span();
    const auto found = std::lower_bound(blocks.begin(), blocks.end(), block);
    if (found == blocks.end() || *found != block) return std::nullopt;
    return strings.bytes[found - blocks.begin()];
}

std::optional<ObjectId> Snapshot::object_at(uint64_t address) const {
    const auto starts = objects.address.span().begin();
    for (const auto& [begin, end] : {std::pair{0U, block_count()}, {block_count(), objects.count()}}) {
        const auto after = std::upper_bound(starts + begin, starts + end, address) - starts;
        if (after == begin) continue;
        const auto id = static_cast<ObjectId>(after - 1);
        if (address - objects.address[id] < std::max<uint64_t>(objects.size[id], 1)) return id;
    }
    return std::nullopt;
}

}  // namespace mi
