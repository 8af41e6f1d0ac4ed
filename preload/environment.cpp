// Before version 2.76, GLib cuts small objects out of slabs of its own. One that is in use would then hold
// every leaked one in its slab. GLib asks the environment whether to use malloc instead, and is told to. The
// environment itself stays as it is.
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
