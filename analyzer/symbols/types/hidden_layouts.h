// Structures that a library defines only in its own sources, and whose debug package is rarely installed. A
// header may show the start of one, or hide the type of a pointer in it. Only the pointers that the catalog
// needs are listed, under the library's own names for them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mi {

struct HiddenLayout {
    struct Pointer {
        std::string_view name = {};
        uint64_t offset = 0;
        std::string_view target = {};  // another hidden layout, or std::string; empty for void
    };
    std::string_view name;
    uint64_t size;
    std::array<Pointer, 3> pointers;
};

// Null for any other name.
const HiddenLayout* hidden_layout_of(std::string_view name);

}  // namespace mi
