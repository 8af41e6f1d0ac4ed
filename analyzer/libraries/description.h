// The contents of a user's --types file: more entries for the catalog, and the strength or target type of
// individual fields.
#pragma once

#include <deque>
#include <memory>

#include "libraries/entry.h"

namespace mi {

struct DescribedType {
    Entry entry;
    std::vector<MemberPath> members;  // every member path that the entry uses
    std::string source;               // FILE:LINE
};

struct DescribedField {
    enum class Strength : uint8_t { unstated, owning, unknown, borrow };
    std::string holder, name;
    Strength strength = Strength::unstated;
    std::string points_to = {};
    std::string source = {};  // FILE:LINE
};

struct Description {
    Description() = default;
    Description(const Description&) = delete;
    Description& operator=(const Description&) = delete;

    std::string path, text;           // of the file
    std::deque<std::string> strings;  // storage for the entries' string_views
    std::vector<DescribedType> types;
    std::vector<DescribedField> fields;
};

// Throws an Error that names the line and the cause.
std::shared_ptr<const Description> read_description(const std::string& path);

}  // namespace mi
