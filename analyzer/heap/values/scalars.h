// Numbers and strings as text. Any bytes give printable UTF-8.
#pragma once

#include <variant>

#include "heap/values/values.h"

namespace mi {

// For a value that the snapshot lacks.
inline constexpr std::string_view unknown_value = "?";

// An enumerator, a character or a truth value is text.
using Scalar = std::variant<std::monostate, int64_t, uint64_t, float, double, std::string>;
Scalar read_scalar(Values& values, Value value);
std::string text_of(const Scalar& scalar);

struct Characters {
    std::string start;    // in UTF-8, if they are that
    uint64_t length = 0;  // 0 if they go on to an unknown end
    bool is_whole = true;
};

// The characters of a string, a C string or a character array, or of bytes that look like text.
std::optional<Characters> characters_of(Values& values, Value value, uint64_t most);
std::optional<Characters> characters_of(Values& values, const Elements& elements, uint64_t most);
// The same for untyped bytes, if they are text up to a null byte or to their end.
std::optional<Characters> characters_at(Values& values, uint64_t address, uint64_t size, uint64_t most);

// Quotes and escapes the text, and cuts it further if the escapes make it longer than `most`.
std::string quoted(Characters characters, size_t most);

}  // namespace mi
