#pragma once

#include <optional>

#include "symbols/types/types.h"

namespace mi {

// A path from a type to one of its members or template arguments. Its steps are separated by dots, as in
// "_M_t.<1>":
//
//     name    the member of that name; bases and nested members are searched too, and the shallowest wins
//     a|b     a member of either name
//     name*   the same, but only a member that is a data pointer matches
//     name+   every member of that name; only as the first step, and only for pointers_at()
//     <1>     the template's second type argument
//
// The empty path is the type itself.
using MemberPath = std::string_view;

struct TypePart {
    TypeId type = no_type;
    uint64_t offset = 0;
};

std::optional<TypePart> part_at(Types& types, TypeId type, MemberPath path);

// Like part_at(), but if that part is not a data pointer, returns the shallowest data pointer inside it.
std::optional<TypePart> pointer_at(Types& types, TypeId type, MemberPath path);
std::vector<TypePart> pointers_at(Types& types, TypeId type, MemberPath path);

}  // namespace mi
