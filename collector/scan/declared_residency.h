// Works out how much of each object is resident. A declared object's bytes are not counted again in the block
// or mapping that contains it.
#pragma once

#include "scan/objects.h"

namespace mi::scan {

class DeclaredResidency {
public:
    // Moves the bytes of the objects that lie in no heap block to `memory.declared`, and those of the
    // runtimes' overhead to `memory.profiler`.
    DeclaredResidency(AddressSpace& space, const Objects& objects, format::MemoryRecord& memory);

    // Of a block, without its pieces.
    uint64_t absent_bytes(format::ObjectId block) const {
        const Range range = objects_.blocks()[block];
        return range.size() >= Objects::smallest_untouched ? absent_in_large(block, range) : 0;
    }
    // Of a mapping, without the objects in it.
    uint64_t resident_bytes(format::ObjectId mapping) const;

private:
    uint64_t absent_in_large(format::ObjectId block, Range range) const;
    void set_apart(uint64_t bytes, uint64_t& from);
    void set_apart_in_mapping(uint64_t bytes, format::ObjectId mapping);
    void add_piece(const Declared& piece);
    void add_objects_with_ids();

    AddressSpace& space_;
    const Objects& objects_;
    format::MemoryRecord& memory_;
    // By object: for a block, the absent bytes of its pieces; for a mapping, the resident bytes of its
    // objects.
    uint64_t* inside_ = nullptr;
};

}  // namespace mi::scan
