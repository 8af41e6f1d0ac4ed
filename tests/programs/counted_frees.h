// With COUNT_FREES, drop_named destroys those of its variables that the program's arguments name, prints the
// bytes that this frees, and exits. Without, it does nothing.
#pragma once

#include <algorithm>
#include <memory>

#include "host.h"

#define NAMED(variable) std::pair(#variable, &(variable))

#ifdef COUNT_FREES
inline size_t freed_bytes = 0;

// NOLINTBEGIN(misc-definitions-in-headers): replacements cannot be inline, and each program is one file
NOINLINE void* operator new(size_t size) {
    auto* header = static_cast<size_t*>(malloc(size + 2 * sizeof size));
    header[0] = size;
    return header + 2;
}
NOINLINE void operator delete(void* block) noexcept {
    if (block != nullptr) freed_bytes += keep(static_cast<size_t*>(block))[-2];
}
void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
// NOLINTEND(misc-definitions-in-headers)
#endif

template <class... Named>
[[gnu::always_inline]] inline void drop_named([[maybe_unused]] int count, [[maybe_unused]] char** names,
                                              [[maybe_unused]] Named... variables) {
#ifdef COUNT_FREES
    freed_bytes = 0;
    const auto drop = [&](auto variable) {
        if (std::find(names + 1, names + count, std::string_view(variable.first)) != names + count)
            std::destroy_at(variable.second);
    };
    (drop(variables), ...);
    dprintf(1, "%zu\n", *keep(&freed_bytes));
    _exit(0);
#endif
}
