#include "system/dynamic_symbols.h"

#include <sys/mman.h>

#include "system/elf_image.h"
#include "system/kernel.h"
#include "system/linkage.h"

namespace mi::system {

using Symbol = Linkage::Symbol;

uintptr_t find_definition(const link_map& module, std::string_view name) {
    uintptr_t address = 0;
    Linkage(module).for_each_definition(
        name, [&](const Symbol& symbol) { address = module.l_addr + symbol.st_value; });
    return address;
}

uintptr_t find_function(const link_map& module, std::string_view name) {
    const Linkage linkage(module);
    uintptr_t address = 0;
    linkage.for_each_definition(name, [&](const Symbol& symbol) {
        if (!linkage.is_default_version(symbol)) return;
        address = module.l_addr + symbol.st_value;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC) address = pointer_to<uintptr_t()>(address)();
    });
    return address;
}

bool redirect_symbols(const link_map& module, std::span<const Redirection> redirections) {
    const Linkage linkage(module);
    const auto symbols = linkage.symbols();
    const auto image = ElfImage::of(module);
    const auto* segment = image ? image->segment_at(address_of(symbols.data())) : nullptr;
    // Change only read-only data: a security policy may refuse to execute code that was once writable.
    if (segment == nullptr || segment->p_flags != PF_R) return false;

    const uintptr_t first_page = page_down(address_of(symbols.data()));
    const size_t size = address_of(symbols.data() + symbols.size()) - first_page;
    if (call(SYS_mprotect, first_page, size, PROT_READ | PROT_WRITE) != 0) return false;
    for (const Redirection& each : redirections)
        linkage.for_each_definition(each.name,
                                    [&](Symbol& symbol) { symbol.st_value = each.target - module.l_addr; });
    call(SYS_mprotect, first_page, size, PROT_READ);
    return true;
}

void bind_imports(const link_map& module, const link_map& provider) {
    Linkage(module).for_each_binding([&](const Linkage::Binding& binding) {
        if (!binding.is_import || !binding.is_function || module_at(word_at(binding.slot)) == &provider)
            return;
        if (const uintptr_t direct = find_function(provider, binding.name))
            store_in_module(module, binding.slot, direct);
    });
}

}  // namespace mi::system
