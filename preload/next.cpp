#include "next.h"

#include <dlfcn.h>

namespace mi::preload {

const Next& next() {
    static constinit Next functions{};
    if (functions.execvpe == nullptr) [[unlikely]] {
#define MI_LOOK_UP(name) functions.name = reinterpret_cast<decltype(functions.name)>(dlsym(RTLD_NEXT, #name));
        MI_NEXT_FUNCTIONS(MI_LOOK_UP)
    }
    return functions;
}

}  // namespace mi::preload
