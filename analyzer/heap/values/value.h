// The program's values, in a snapshot with contents.
#pragma once

#include "graph/graph.h"
#include "libraries/handles.h"

namespace mi {

struct Value {
    TypeId type = no_type;
    uint64_t address = 0;
    Node root = none;   // the variable or thread that it lies in, if that is a node of the graph
    uint32_t bits = 0;  // of a bit field
    uint32_t first_bit = 0;

    Value part(TypeId part_type, uint64_t offset) const { return {part_type, address + offset, root}; }
};

struct NamedValue {
    std::string name;
    Value value;
    bool is_in_paths = true;  // false if paths omit this name
};

// A container's element, or another value that a path leads to.
struct Item {
    Value value;
    std::optional<Value> key = {};  // in a set, that is the value again
    std::optional<uint64_t> index = {};
    Node node = none;  // the block that holds only this item, if there is one
};

struct Elements {
    struct Run {
        uint64_t address = 0;
        uint64_t count = 0;
        uint64_t key_address = 0;  // of the first key, if keys are stored apart from the values
        Node node = none;
    };
    TypeId type = no_type;
    uint64_t stride = 0;
    std::vector<Run> runs = {};
    Node root = none;
    Handle::Lookup lookup = Handle::Lookup::position;
    TypeId key = no_type;
    bool is_in_order = true;
    bool is_boxed = false;        // each slot is a pointer to the element
    uint32_t character_size = 0;  // 0 unless they are known to be text

    uint64_t count() const {
        uint64_t sum = 0;
        for (const Run& run : runs) sum += run.count;
        return sum;
    }
};

// A row of `mi show`. Those after it with a greater depth are its parts.
struct ValueLine {
    std::string name;
    std::string text;
    uint32_t depth = 0;
};

}  // namespace mi
