// The functions whose effect is known by name, so that their code is not read: the allocators' frees, and the
// C library, which is large and mostly assembly.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace mi::code {

enum class Behaviour : uint8_t {
    has_code,       // the effect must be found by reading its code
    frees,          // its first argument
    resizes,        // returns its first argument, or a block that takes its place
    copies,         // as memcpy does
    fills,          // as memset does
    searches,       // returns a pointer into its first argument
    only_looks,     // keeps and frees nothing
    never_returns,  // as abort
    opaque,         // as a call through a function pointer
    missing,        // it may do anything
};

std::optional<Behaviour> behaviour_by_name(std::string_view symbol);
// Whether it is an `operator delete` whose second argument is the size.
bool is_sized_delete(std::string_view symbol);

// The C library, the loader and the unwinder.
bool is_system_library(std::string_view path);

}  // namespace mi::code
