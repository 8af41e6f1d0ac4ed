// Interns the strings that are passed to the hooks. They are never freed. Nothing here takes a lock of its
// own.
#pragma once

#include <cstdint>
#include <string_view>

#include "format/schema.h"

namespace mi::declared {

using NameId = uint32_t;  // 0 for none

// Null and "" give 0, and so does a name for which there is no room. A long name is cut.
NameId name_id(const char* text);
// Empty for an id that was never given out.
std::string_view name_text(NameId id);
// All ids are below this.
NameId names_end();

// Numbers other processes from 1, densely enough to fit in a key. 0 if there is no room.
uint32_t process_number(NameId name);
// 0 for a number that was never given out.
NameId process_name(uint32_t number);

// A type's name and kind.
struct Tag {
    NameId name;
    format::Kind kind;

    static constexpr Tag from(uint32_t bits) { return {bits >> 3, static_cast<format::Kind>(bits & 7)}; }
    constexpr uint32_t bits() const { return name << 3 | static_cast<uint32_t>(kind); }
    bool is_valid() const { return kind <= format::Kind::box && !name_text(name).empty(); }
};

}  // namespace mi::declared
