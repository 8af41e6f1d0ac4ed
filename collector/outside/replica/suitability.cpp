#include "outside/replica/suitability.h"

#include <sys/auxv.h>

#include "outside/glibc_heap/glibc_heap.h"
#include "system/dynamic_symbols.h"
#include "system/linkage.h"

namespace mi::replica {
namespace {

bool maps_glibc(const Subject& subject) {
    return std::ranges::any_of(subject.areas, [](const Area& area) {
        const std::string_view file = system::base_name(area.name);
        return file.starts_with("libc.so.6") || file.starts_with("libc-2.") || file.starts_with("ld-linux");
    });
}

Status explain_missing_glibc(const Subject& subject) {
    if (!subject.likely_defect.empty())
        return refuse("cannot read ", subject.name, ": ", subject.likely_defect);
    if (maps_glibc(subject) || subject.areas.empty() || subject.auxiliary(AT_PHDR) == 0)
        return refuse("cannot read ", subject.name, ": its list of modules is damaged, or is not ready yet");
    if (subject.auxiliary(AT_BASE) == 0)
        return refuse(subject.name,
                      " is linked statically, so its heap cannot be found; link it with a shared glibc");
    return refuse(subject.name, " does not use glibc, and no other C library's heap can be read");
}

bool has_moved_break(const link_map& libc) {
    const uintptr_t variable = system::find_definition(libc, "__curbrk");
    const uintptr_t end = system::is_readable(variable) ? system::word_at(variable) : 0;
    return end % system::page_size == 0 && system::is_readable(end - sizeof(void*));
}

// Empty if it is none of these.
std::string_view allocator_in(const link_map& module) {
    constexpr std::pair<const char*, const char*> marks[] = {
        {"mallctl", "jemalloc"}, {"tc_malloc", "tcmalloc"}, {"mi_malloc", "mimalloc"}};
    for (const auto& [function, allocator] : marks) {
        if (system::Linkage(module).defines(function)) return allocator;
    }
    return {};
}

}  // namespace

const link_map* module_with_own_malloc(const LoadedModules& modules) {
    for (const link_map* module : modules.modules()) {
        if (module == modules.libc()) break;
        if (has_symbols(*module) && system::Linkage(*module).defines("malloc")) return module;
    }
    return nullptr;
}

std::string_view name_of(const link_map& module, const Subject& subject) {
    const auto area = std::ranges::find_if(subject.areas, [&](const Area& each) {
        return each.range.contains(system::address_of(module.l_ld));
    });
    return system::base_name(area != subject.areas.end() ? area->name : module.l_name);
}

Status check_suitability(const Subject& subject, scan::AddressSpace& space, const LoadedModules& modules) {
    if (modules.libc() == nullptr || modules.loader() == nullptr ||
        glibc_heap::data_of(*modules.libc()).empty())
        return explain_missing_glibc(subject);
    if (!system::Linkage(*modules.libc()).defines("close_range"))
        return refuse(subject.name, " runs on a glibc before 2.34, which mi does not support");

    const bool has_arena =
        !glibc_heap::find_arenas(glibc_heap::ScannedImage(space), glibc_heap::data_of(*modules.libc()))
             .all.empty();
    const link_map* other = module_with_own_malloc(modules);
    if (other == nullptr) {
        // Having no arena is fine if malloc was never called. The first call sets up the arena and also moves
        // the break.
        if (has_arena || !has_moved_break(*modules.libc())) return succeeded;
        return refuse("cannot find the heap of ", subject.name,
                      ": libc's data is damaged, or this release of glibc has changed its layout");
    }
    const std::string_view name = name_of(*other, subject), allocator = allocator_in(*other);
    if (name.starts_with("libmi.so"))
        return refuse("libmi.so serves the heap of ", subject.name,
                      ", and only that library can read it; take its snapshots with `mi snapshot PID`");
    // An unknown malloc may be a mere wrapper that passes its calls on to glibc.
    if (allocator.empty() && has_arena) return succeeded;
    const bool is_executable = other == modules.modules()[0];
    return refuse(subject.name, " gets its memory from ", allocator.empty() ? "the malloc" : allocator,
                  " in ", name, ", and only glibc's heap can be read from outside; ",
                  is_executable
                      ? "build it with the system's malloc, or link that allocator as a shared library and "
                      : "",
                  "start it with `mi run -- PROGRAM`, which preloads libmi.so");
}

}  // namespace mi::replica
