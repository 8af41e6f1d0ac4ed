#pragma once

#include <optional>

#include "symbols/types/types.h"

namespace mi {

// Steps from a type to a part of it, separated by dots, such as "_M_t.<1>":
//
//     name    the nearest member of that name, at any depth
//     a|b     of either name
//     name*   the nearest one that is a pointer to data
//     name+   as the first step for pointers_at: each member of that name
//     <1>     the template's second type argument
using MemberPath = std::string_view;

struct TypePart {
    TypeId type = no_type;
    uint64_t offset = 0;
};

std::optional<TypePart> part_at(Types& types, TypeId type, MemberPath path);

// That part if it is a pointer to data, or else the nearest such pointer in it.
std::optional<TypePart> pointer_at(Types& types, TypeId type, MemberPath path);
std::vector<TypePart> pointers_at(Types& types, TypeId type, MemberPath path);

}  // namespace mi
