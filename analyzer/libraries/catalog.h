// What is known of the libraries' containers and smart pointers. To add a library, describe it in a file of
// its own, in the terms of entry.h, and list that in catalog.cpp.
#pragma once

#include "libraries/handles.h"

namespace mi {

LibraryType look_up_in_catalog(Types& types, TypeId type);

}  // namespace mi
