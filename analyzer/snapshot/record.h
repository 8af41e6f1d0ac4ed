#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/limits.h"

namespace mi {

// One element of a <names> block. The layers that know names and types give it its meaning.
struct Record {
    std::string name;
    std::vector<std::pair<std::string, std::string>> attributes = {};

    // set() omits empty text and zero. In turn, an absent attribute reads as empty text or zero.
    Record& set(const char* attribute, std::string_view value);
    Record& set(const char* attribute, uint64_t value) {
        return set(attribute, value == 0 ? "" : std::to_string(value));
    }

    const std::string& text(std::string_view attribute) const;
    // Throws unless it is below `bound`.
    uint64_t number(std::string_view attribute, uint64_t bound = limits::address) const;
};

}  // namespace mi
