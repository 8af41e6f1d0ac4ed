#pragma once

#include "heap/presumed_locals.h"
#include "symbols/elf/symbolizer.h"

namespace mi {

struct Root {
    enum class Kind : uint8_t {
        global,
        thread_local_variable,
        thread,
        specific,
        loader,
        overhead,
        runtime,
        mapping,
        declared,
        process,
        kernel,
        emergency_pool,
        unjoined
    };
    Kind kind = Kind::global;
    // Depends on `kind`: the module of a variable, pool or runtime; the thread; the object of the first
    // mapping; an interned name; or, for the kernel, a RootSource::Kind.
    uint32_t owner = 0;
    // Of a variable, in its module or its TLS segment. A declared root has the index of its process here,
    // and a root of mappings has their count.
    uint64_t address = 0;
    const Symbol* symbol = nullptr;  // null for a word that no symbol covers
    size_t symbol_index = 0;
    // For a field of a root, which is a node but no root:
    Node whole = none;
    std::string field = {};  // with the variable's name, for a local
};

struct Roots {
    std::vector<Root> list;
    // For each reference of a root, in order: its index in Snapshot::root_sources, or none.
    std::vector<uint32_t> source_of_reference;
};

// Groups the snapshot's root references by variable or thread, and appends each root to `graph` as a node
// after the objects. A presumed local has no place on a stack, so its references get the offsets that it
// would have in an array of all presumed locals.
Roots gather_roots(const Snapshot& snapshot, const References& loose, std::span<const PresumedLocal> presumed,
                   Symbolizer& symbolizer, References& graph);

// The block that libstdc++ sets aside at start-up, to throw exceptions from when memory has run out.
bool is_emergency_pool(const Snapshot& snapshot, ObjectId object);
constexpr std::string_view emergency_pools_block = "room for exceptions";

// Resolves Root::symbol again for roots that were loaded from the cache, where the pointers are invalid.
void find_symbols_again(Roots& roots, Symbolizer& symbolizer);

}  // namespace mi
