#pragma once

#include <cstdint>
#include <string>

namespace mi {

struct SourceFrame {
    std::string function;  // empty if unknown
    std::string file;      // empty if unknown
    uint64_t line = 0;
    bool inlined = false;
};

}  // namespace mi
