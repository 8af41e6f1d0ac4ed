// Makes G_SLICE appear set to "always-malloc", without changing the environment. Before version 2.76, GLib
// otherwise cuts small objects out of its own slabs, and one live object would then keep every leaked one in
// its slab reachable.
#include <cstring>

#include "next.h"

extern "C" MI_EXPORT char* getenv(const char* name) noexcept {
    // A library's IFUNC resolver may call this before the loader has relocated ours. glibc has no environment
    // by then either.
    static const volatile void* volatile const itself = &itself;
    if (itself != &itself) return nullptr;
    static char use_malloc[] = "always-malloc";
    char* value = mi::preload::next().getenv(name);
    return value == nullptr && strcmp(name, "G_SLICE") == 0 ? use_malloc : value;
}
