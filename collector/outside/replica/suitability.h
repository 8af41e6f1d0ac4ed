// Whether glibc's malloc serves the subject, in a release that can be read.
#pragma once

#include "outside/replica/loaded_modules.h"
#include "outside/replica/outcome.h"

namespace mi::replica {

// Says why, if not.
Status check_suitability(const Subject& subject, scan::AddressSpace& space, const LoadedModules& modules);

// The one whose malloc comes before libc's, or null.
const link_map* module_with_own_malloc(const LoadedModules& modules);

// Its file's name.
std::string_view name_of(const link_map& module, const Subject& subject);

}  // namespace mi::replica
