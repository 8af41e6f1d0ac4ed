// What is known of the libraries' containers and smart pointers. To add a library, describe it in a file of
// its own, in the terms of entry.h, and list that in catalog.cpp.
#pragma once

#include "libraries/entry.h"

namespace mi {

LibraryType look_up_in_catalog(Types& types, TypeId type);

// Lays the entry over one instance of its template. Nothing if that lacks one of its members.
std::optional<LibraryType> fit_entry(Types& types, TypeId type, const Entry& entry);

// Whether the function belongs to a container that has unused slots, and so may be moving its elements.
bool is_container_code(std::string_view function);

}  // namespace mi
