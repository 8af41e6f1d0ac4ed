// Looks up and changes a loaded module's dynamic symbols. Unlike dlsym, these functions do not allocate, take
// a lock or change dlerror.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace mi::system {

// The address of the module's own definition of `name`, or 0.
uintptr_t find_definition(const link_map& module, std::string_view name);
// The same for a function. Picks the default version, and calls the resolver of an indirect function (IFUNC).
uintptr_t find_function(const link_map& module, std::string_view name);

struct Redirection {
    std::string_view name;
    uintptr_t target = 0;
};

// Changes the table, so that whatever binds to these names from now on gets the targets. False if the table
// cannot be written.
bool redirect_symbols(const link_map& module, std::span<const Redirection> redirections);

// Makes `module` call the functions of `provider` directly, where another module has interposed them.
// `module` must have been linked with -z now.
void bind_imports(const link_map& module, const link_map& provider);

}  // namespace mi::system
