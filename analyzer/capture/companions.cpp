#include "capture/companions.h"

#include "support/error.h"

namespace mi {

std::filesystem::path find_companion(const char* name) {
    const std::filesystem::path home = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    for (const char* directory : {"../lib", MI_INSTALLED_LIBRARY_DIR}) {
        const std::filesystem::path file = home / directory / name;
        if (exists(file)) return file.lexically_normal();
    }
    throw Error("{} is missing from {}", name, (home / MI_INSTALLED_LIBRARY_DIR).lexically_normal().string());
}

}  // namespace mi
