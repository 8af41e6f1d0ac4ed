#include "other_allocators.h"

#include <fcntl.h>

#include <cstring>

#include "next.h"
#include "system/dynamic_symbols.h"
#include "system/elf_image.h"
#include "system/kernel.h"
#include "system/text.h"

// Defined by each sanitizer that has an allocator.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] MI_EXPORT size_t __sanitizer_get_allocated_size(const void*);

namespace mi::preload {

const link_map& malloc_provider() {
    const link_map* found = system::module_at(reinterpret_cast<uintptr_t>(&malloc));
    // An executable that is not position-independent has a stub for each function whose address it takes.
    while (found != &system::own_module() && found->l_next != nullptr &&
           system::find_definition(*found, "malloc") == 0) {
        found = found->l_next;
    }
    return *found;
}

const link_map* sanitizer_runtime() {
    return system::module_at(reinterpret_cast<uintptr_t>(&__sanitizer_get_allocated_size));
}

void let_sanitizer_go_first(const link_map& runtime, char** arguments, char** environment) {
    constexpr std::string_view name = "LD_PRELOAD=";
    char** entry = environment;
    while (*entry != nullptr && !std::string_view(*entry).starts_with(name)) entry++;
    if (*entry == nullptr) return;
    char* const original = *entry;
    char* const list = original + name.size();

    // The loader skips the empty names, which mark the entry as ours.
    const system::Path addition("::", runtime.l_name, ":");
    if (std::string_view(list).starts_with(addition.view())) {
        memmove(list, list + addition.view().size(), strlen(list) - addition.view().size() + 1);
    } else if (&malloc_provider() == &system::own_module()) {
        const system::Text<2 * sizeof(system::Path)> changed(name, addition, list);
        char program[sizeof(system::Path)] = "";
        system::call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof program - 1);
        *entry = const_cast<char*>(changed.c_str());
        system::call(SYS_execve, program, arguments, environment);
        *entry = original;
    }
}

void redirect_glibc_allocator(const link_map& libc) {
    system::Redirection all[] = {
        {"malloc"},        {"calloc"},         {"realloc"},        {"free"},        {"memalign"},
        {"aligned_alloc"}, {"posix_memalign"}, {"valloc"},         {"pvalloc"},     {"malloc_usable_size"},
        {"__libc_malloc"}, {"__libc_calloc"},  {"__libc_realloc"}, {"__libc_free"}, {"__libc_memalign"},
        {"__libc_valloc"}, {"__libc_pvalloc"}};
    for (system::Redirection& each : all)
        each.target = system::find_definition(system::own_module(), each.name);
    system::redirect_symbols(libc, all);
}

}  // namespace mi::preload
