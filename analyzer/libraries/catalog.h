// The catalog describes the containers and smart pointers of the libraries that the analyzer knows. To add a
// library, write a table of entries (see entry.h) in a file of its own. Declare the function that returns the
// table in entry.h, and add it to index_of_entries() in catalog.cpp.
#pragma once

#include "libraries/entry.h"

namespace mi {

LibraryType look_up_in_catalog(Types& types, TypeId type);

// Resolves the entry's member paths in `type`, which is one instance of the entry's template. Returns nothing
// if the type does not fit, as when it lacks one of those members.
std::optional<LibraryType> fit_entry(Types& types, TypeId type, const Entry& entry);

// Whether the function belongs to a container that has unused slots. A thread that is stopped in it may be
// moving elements, so the container's length cannot be trusted.
bool is_container_code(std::string_view function);

}  // namespace mi
