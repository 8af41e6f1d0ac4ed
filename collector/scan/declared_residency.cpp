#include "scan/declared_residency.h"

#include "system/regions.h"

namespace mi::scan {

using format::ObjectId;

DeclaredResidency::DeclaredResidency(AddressSpace& space, const Objects& objects,
                                     format::MemoryRecord& memory)
    : space_(space), objects_(objects), memory_(memory) {
    uint64_t overhead = 0;
    for (const Range block : objects.overhead_blocks())
        overhead += format::usual_allocated_size(block.size());
    memory.profiler += std::min(overhead, memory.allocator);
    memory.allocator -= std::min(overhead, memory.allocator);

    if (objects.declarations().all().empty()) return;
    inside_ = system::scratch_array<uint64_t>(objects.count());
    for (const Declared& each : objects.declarations().by_address().items()) {
        if (each.is_piece()) add_piece(each);
    }
    add_objects_with_ids();
}

uint64_t DeclaredResidency::absent_in_large(ObjectId block, Range range) const {
    if (declared::is_id(range.begin)) return 0;
    const uint64_t absent = range.size() - space_.present_bytes(range);
    const uint64_t of_pieces = inside_ != nullptr ? std::min(absent, inside_[block]) : 0;
    return std::min(absent - of_pieces, range.size() - objects_.piece_bytes(block));
}

uint64_t DeclaredResidency::resident_bytes(ObjectId mapping) const {
    const uint64_t resident = space_.resident_bytes(objects_.range_of(mapping));
    return resident - (inside_ != nullptr ? std::min(resident, inside_[mapping]) : 0);
}

void DeclaredResidency::set_apart(uint64_t bytes, uint64_t& from) {
    memory_.declared += std::min(bytes, from);
    from -= std::min(bytes, from);
}

void DeclaredResidency::set_apart_in_mapping(uint64_t bytes, ObjectId mapping) {
    inside_[mapping] += bytes;
    set_apart(bytes, objects_.mappings()[mapping - objects_.blocks().size()].shared ? memory_.shared
                                                                                    : memory_.mappings);
}

void DeclaredResidency::add_piece(const Declared& piece) {
    const uint64_t absent = absent_bytes(piece.id);
    if (piece.host == Declared::none) {
        const auto region = system::region_from(piece.key);
        const bool on_stack =
            region && region->range.contains(piece.key) && region->owner == system::Owner::stack;
        set_apart(piece.size - absent, on_stack ? memory_.stacks : memory_.static_data);
    } else if (piece.host < objects_.heap_block_count()) {
        inside_[piece.host] += absent;
    } else {
        set_apart_in_mapping(piece.size - absent, piece.host);
    }
}

// We do not know where in its runtime's heap an object with an id lies, so we assume that these objects fill
// the heap's resident pages in order.
void DeclaredResidency::add_objects_with_ids() {
    uint64_t rest = 0;
    for (const Declared& each : objects_.declarations().by_id().items()) rest += each.size;
    for (ObjectId id = objects_.blocks().size(); id < objects_.count(); id++) {
        for (const Range heap : objects_.declarations().heaps()) {
            const Range part = heap.within(objects_.range_of(id));
            const uint64_t bytes = part.empty() ? 0 : std::min(rest, space_.resident_bytes(part));
            set_apart_in_mapping(bytes, id);
            rest -= bytes;
        }
    }
}

}  // namespace mi::scan
