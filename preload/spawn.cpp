// Interposers for the functions in which glibc calls exec internally, bypassing those in exec.cpp.
#include "control/trigger_signal.h"
#include "next.h"

using mi::control::IgnoredTrigger;
using mi::preload::next;

extern "C" {

#define MI_SPAWN(name)                                                                                      \
    MI_EXPORT int name(int* child, const char* file, const posix_spawn_file_actions_t* actions,             \
                       const posix_spawnattr_t* attributes, char* const* words, char* const* environment) { \
        const IgnoredTrigger ignored;                                                                       \
        return next().name(child, file, actions, attributes, words, environment);                           \
    }
MI_SPAWN(posix_spawn)
MI_SPAWN(posix_spawnp)
MI_SPAWN(pidfd_spawn)
MI_SPAWN(pidfd_spawnp)

MI_EXPORT int system(const char* command) {
    const IgnoredTrigger ignored;
    return next().system(command);
}

MI_EXPORT FILE* popen(const char* command, const char* mode) {
    const IgnoredTrigger ignored;
    return next().popen(command, mode);
}

MI_EXPORT int wordexp(const char* text, wordexp_t* words, int flags) {
    const IgnoredTrigger ignored;
    return next().wordexp(text, words, flags);
}

}  // extern "C"
