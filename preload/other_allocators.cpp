#include "other_allocators.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>

#include "next.h"
#include "system/elf_image.h"
#include "system/kernel.h"
#include "system/text.h"

// Defined by each sanitizer that has an allocator.
extern "C" [[gnu::weak]] MI_EXPORT size_t
__sanitizer_get_allocated_size(const void*);  // NOLINT(bugprone-reserved-identifier)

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
    const auto symbols = system::dynamic_symbols(libc);
    const auto image = system::ElfImage::of(libc);
    const auto* segment = image ? image->segment_at(system::address_of(symbols.data())) : nullptr;
    // Code that has been writable may be refused execution afterwards.
    if (segment == nullptr || segment->p_flags != PF_R) return;

    constexpr std::string_view names[] = {
        "malloc",        "calloc",         "realloc", "free",    "memalign",
        "aligned_alloc", "posix_memalign", "valloc",  "pvalloc", "malloc_usable_size"};
    uintptr_t ours[std::size(names)] = {};
    std::ranges::transform(names, ours, [](std::string_view name) {
        return system::find_definition(system::own_module(), name);
    });

    const uintptr_t first_page = system::page_down(system::address_of(symbols.data()));
    const size_t size = system::address_of(symbols.data() + symbols.size()) - first_page;
    if (system::call(SYS_mprotect, first_page, size, PROT_READ | PROT_WRITE) != 0) return;
    const auto* strings = system::pointer_to<const char>(system::dynamic_address(libc, DT_STRTAB));
    for (ElfW(Sym) & symbol : symbols) {
        std::string_view name = strings + symbol.st_name;
        constexpr std::string_view alias = "__libc_";
        if (name.starts_with(alias)) name.remove_prefix(alias.size());
        const auto* match = std::ranges::find(names, name);
        if (match != std::end(names) && symbol.st_shndx != SHN_UNDEF)
            symbol.st_value = ours[match - names] - libc.l_addr;
    }
    system::call(SYS_mprotect, first_page, size, PROT_READ);
}

}  // namespace mi::preload
