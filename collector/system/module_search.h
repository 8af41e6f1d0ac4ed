// Finds the module that holds an address. Nothing here takes the loader's lock or allocates.
#pragma once

#include <link.h>

#include "system/range.h"

namespace mi::system {

struct FoundModule {
    const link_map* module = nullptr;
    uintptr_t start = 0;  // of its mapping; of the segment only, if it has gaps
};

// Through glibc's _dl_find_object, or else through search_loaders_lists.
FoundModule find_module(uintptr_t address);

// For glibc 2.34, which lacks that function.
FoundModule search_loaders_lists(uintptr_t address);

// Lets search_loaders_lists reach the namespaces that dlmopen creates. It must run before the program has
// closed one.
void learn_namespaces();

}  // namespace mi::system
