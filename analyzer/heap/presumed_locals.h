// An optimiser often leaves a local smart pointer without a location, or drops it:
//
//     auto server = std::make_unique<Server>();
//     std::thread worker(serve, server.get());
//
// Then no word is known to own the server, and the worker seems to hold it as much as `main` does. Such a
// local is presumed to point at a block that has the right type, and that its function allocated at or after
// the local's declaration. There must be exactly one such block. The frame must also still have the block's
// address, unless only other threads reach the block.
#pragma once

#include "inference/typing.h"

namespace mi {

struct PresumedLocal {
    struct Word {
        uint64_t offset;  // in the local
        uint64_t into;
    };
    static constexpr uint64_t largest = 16;  // bytes

    ThreadId thread = 0;
    std::string name;
    TypeId type = no_type;
    Node block = none;
    std::vector<Word> words;  // the local's words that point at the block
};

// `linked` must have only the objects' references. `root_references` are the roots' references from the file.
std::vector<PresumedLocal> presume_locals(const Snapshot& snapshot, const LinkedSnapshot& linked,
                                          const References& root_references, Symbolizer& symbolizer,
                                          Types& types, Slots& slots);

}  // namespace mi
