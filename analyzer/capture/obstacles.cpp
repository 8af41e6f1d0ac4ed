#include "capture/obstacles.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "symbols/elf/elf_file.h"
#include "symbols/elf/plumbing.h"

namespace mi {
namespace {

bool gains_privileges(const std::string& program) {
    struct stat status {};
    if (stat(program.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

}  // namespace

std::optional<Obstacle> find_obstacle(const std::string& program, const std::string& library) {
    const auto file = ElfFile::open(program);
    if (!file) return std::nullopt;  // a script, perhaps
    if (const auto profiler = ElfFile::open(library); profiler && !file->same_architecture(*profiler)) {
        return Obstacle{"it is built for another architecture than libmi.so", false};
    }
    if (!file->has_interpreter() && !is_runtime_module(program)) {
        return Obstacle{"it is linked statically, so it loads no library"};
    }
    if (gains_privileges(program)) {
        return Obstacle{"it is set-uid, set-gid or has capabilities, so the loader ignores LD_PRELOAD"};
    }

    const std::vector<Symbol> exported = file->symbols(ElfFile::Table::dynamic);
    const auto defines = [&](const std::string& name) {
        return std::ranges::find(exported, name, &Symbol::name) != exported.end();
    };
    const std::vector<std::string> needed = file->needed_libraries();
    for (const std::string sanitizer : {"asan", "hwasan", "tsan", "msan", "lsan"}) {
        const auto is_its_library = [&](const std::string& name) {
            return name.starts_with("lib" + sanitizer + ".") || name.starts_with("libclang_rt." + sanitizer);
        };
        if (defines("__" + sanitizer + "_init") || std::ranges::any_of(needed, is_its_library)) {
            return Obstacle{"it is built with a sanitizer (" + sanitizer + "), which serves the heap itself"};
        }
    }
    if (defines("malloc")) return Obstacle{"it has its own malloc, which comes before any library's"};
    return std::nullopt;
}

}  // namespace mi
