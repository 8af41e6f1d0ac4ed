// Finds the values that a path names, such as g_tenants["acme"].uploads[3]. A dot also follows a pointer.
#pragma once

#include "heap/values/values.h"

namespace mi {

// Whether the path has an actual key or index, and not only "[…]".
bool has_subscript(std::string_view path);

// `path` starts with a variable's name. Throws if its brackets or quotes are not closed.
std::vector<Item> find_values(Values& values, std::string_view path);

// The same from `item` on, for a path such as "customer.name".
std::vector<Item> find_within(Values& values, const Item& item, std::string_view path);

}  // namespace mi
