// Which alternative a variant, an optional or one of Rust's enums has, according to its tag.
#pragma once

#include "libraries/handles.h"
#include "snapshot/memory_image.h"

namespace mi {

struct Alternative {
    TypePart part = {};            // its type is no_type if the value is empty
    const Field* field = nullptr;  // for a Rust enum: the field that has the variant's name
};

bool has_tag(const Type& type, const LibraryType& known);

// Reads the tag of the value at `address`. Returns nothing if the snapshot lacks the tag.
std::optional<Alternative> active_alternative(Types& types, const Type& type, const LibraryType& known,
                                              const MemoryImage& image, uint64_t address);

}  // namespace mi
