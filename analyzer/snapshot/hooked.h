// What a program has declared through the hooks. Names are interned: a NameId is an index into Hooked::names,
// with 0 for none.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "format/schema.h"
#include "support/flat_array.h"

namespace mi {

using ObjectId = uint32_t;
using NameId = uint32_t;

inline constexpr ObjectId no_object = UINT32_MAX;

struct Declaration {
    NameId type = 0;  // 0 for a block that is not declared
    NameId tier = 0;
    ObjectId host = no_object;  // for a piece: the block or mapping that it lies in
    format::Kind kind = format::Kind::object;
    bool is_scanned = false;
    bool is_copy = false;  // it took the place of a shared value
    uint64_t unused = 0;
    uint64_t serial = 0;  // identifies the object even if it moves; 0 if it has none
};

// A heap block in which the program has declared objects, called pieces. Its size in Objects counts only the
// undeclared bytes, and `extent` is its whole size.
struct Pool {
    ObjectId id = 0;
    uint64_t extent = 0;
};

struct DeclaredEdge {
    uint64_t index = 0;
    uint32_t source = 0;  // an object, or a root's name
    ObjectId target = no_object;
    NameId field = 0;
    format::Hold hold = format::Hold::ref;
    bool is_of_root = false;
    uint8_t process_index = 0;  // of the source, among joined processes
};

// A declared edge whose target is in another process, and has not been resolved.
struct RemoteEdge {
    DeclaredEdge edge;
    NameId process = 0;
    uint64_t address = 0;
};

// A declaration that another process refers to the object, for which no matching edge has been found.
struct RemoteHold {
    ObjectId object = 0;
    NameId process = 0;
};

struct TierCalls {
    NameId method = 0, from = 0, to = 0;
    uint32_t stack = 0;
    uint64_t count = 0;
};

// Where a runtime puts the fields of a type.
struct DescribedLayout {
    struct Field {
        NameId name = 0, type = 0;
        uint32_t offset = 0, size = 0;
        uint32_t level = 0;  // of the class that declares it, counting from the topmost base
        bool is_reference = false;

        bool operator==(const Field&) const = default;
    };
    uint32_t header = 0, reference = 0, alignment = 1;
    bool is_array = false;  // its one field is the element
    std::vector<Field> fields;

    bool operator==(const DescribedLayout&) const = default;
};

struct Hooked {
    std::vector<std::string> names{1};
    FlatArray<Declaration> declarations;  // by block, up to the last that has one
    std::vector<Pool> pools;              // by rising id
    std::vector<RemoteEdge> remote_edges;
    std::vector<RemoteHold> remote_holds;
    std::vector<TierCalls> calls;
    std::map<NameId, DescribedLayout> layouts;  // by type

    // Null if the object is not declared.
    const Declaration* declaration(ObjectId id) const {
        return id < declarations.size() && declarations[id].type != 0 ? &declarations[id] : nullptr;
    }
    void declare(ObjectId id, const Declaration& declaration) {
        while (declarations.size() < id) declarations.push_back({});
        declarations.push_back(declaration);
    }
};

}  // namespace mi
