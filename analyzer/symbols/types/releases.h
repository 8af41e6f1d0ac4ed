// What a function frees behind a pointer that it is given, as read from its machine code.
//
// It is a small graph. Each Value stands for pointers that the function may hold, and each Load for a word
// that it reads through one. A loop over a list gives a cycle:
//
//     ~Table() { for (Row* row = first; row != nullptr;) delete std::exchange(row, row->next); }
//
//     value 0 (this) --first--> value 1 (freed) --next--> value 1
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "symbols/code/condition.h"

namespace mi {

struct Releases {
    enum class Source : uint8_t {
        unknown,   // no such function was found, or its code is not there
        implicit,  // a C++ class without a destructor of its own, and without code for one: its members tell
        code,
    };

    // The word at `offset` from where a value points. With a stride, also those at any whole number of
    // strides before and after it, as in a loop over an array. The loop's bounds are not known, and
    // `offset` may be one stride outside them. Several loads may read one word.
    struct Load {
        int64_t offset = 0;
        uint64_t stride = 0;
        uint32_t value = 0;
    };

    // A call through the vtable of the object at `offset` from where a value points, with that object as
    // `this`.
    struct VirtualCall {
        int64_t offset = 0;
        uint32_t slot = 0;  // as Types::releases_of_method takes it
        code::Condition condition = {};
    };

    struct Value {
        std::vector<Load> loads;
        std::vector<VirtualCall> virtual_calls;
        // On some path, the block that it points into is freed. The last release of a reference count is one.
        bool is_freed = false;
        // It is an argument of a call through a function pointer.
        bool reaches_callback = false;
        // It goes where the analysis could not follow, so it and all that lies behind it may be freed.
        bool is_lost = false;
        code::Condition condition = {};  // of the free
        // What is freed lies before where it points, as with a header or container_of.
        bool is_freed_from_before = false;
    };

    Source source = Source::unknown;
    std::string function;       // as people write it: "Storage::~Storage"
    std::vector<Value> values;  // the first is the argument; empty unless the source is code
};

}  // namespace mi
