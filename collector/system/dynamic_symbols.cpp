#include "system/dynamic_symbols.h"

#include <sys/mman.h>

#include "system/elf_image.h"
#include "system/kernel.h"

namespace mi::system {
namespace {

uintptr_t dynamic_address(const link_map& module, long tag) {
    for (const ElfW(Dyn)* entry = module.l_ld; entry->d_tag != DT_NULL; entry++) {
        // The loader relocates these in place, unless the section is read-only.
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr + (entry->d_un.d_ptr < module.l_addr ? module.l_addr : 0);
    }
    return 0;
}

// Empty for a module without a GNU hash table.
std::span<ElfW(Sym)> dynamic_symbols(const link_map& module) {
    struct GnuHash {
        uint32_t bucket_count, first_hashed, filter_words, filter_shift;
    };
    const auto* hash = pointer_to<const GnuHash>(dynamic_address(module, DT_GNU_HASH));
    if (hash == nullptr || hash->bucket_count == 0) return {};
    const auto* buckets =
        pointer_to<const uint32_t>(address_of(hash + 1) + hash->filter_words * sizeof(ElfW(Addr)));
    const uint32_t* chains = buckets + hash->bucket_count;
    // The table ends with the last bucket's chain, whose last entry is odd.
    uint32_t last = *std::max_element(buckets, chains);
    if (last < hash->first_hashed) return {};
    while (chains[last - hash->first_hashed] % 2 == 0) last++;
    return {pointer_to<ElfW(Sym)>(dynamic_address(module, DT_SYMTAB)), last + 1};
}

// Calls `visit(name, symbol)`.
template <class Visit>
void for_each_definition(const link_map& module, Visit visit) {
    const auto* names = pointer_to<const char>(dynamic_address(module, DT_STRTAB));
    for (ElfW(Sym) & symbol : dynamic_symbols(module)) {
        if (symbol.st_shndx != SHN_UNDEF) visit(std::string_view(names + symbol.st_name), symbol);
    }
}

}  // namespace

uintptr_t find_definition(const link_map& module, std::string_view name) {
    uintptr_t address = 0;
    for_each_definition(module, [&](std::string_view each, const ElfW(Sym) & symbol) {
        if (each == name) address = module.l_addr + symbol.st_value;
    });
    return address;
}

bool redirect_symbols(const link_map& module, std::span<const Redirection> redirections) {
    const auto symbols = dynamic_symbols(module);
    const auto image = ElfImage::of(module);
    const auto* segment = image ? image->segment_at(address_of(symbols.data())) : nullptr;
    // Code that has been writable may be refused execution afterwards.
    if (segment == nullptr || segment->p_flags != PF_R) return false;

    const uintptr_t first_page = page_down(address_of(symbols.data()));
    const size_t size = address_of(symbols.data() + symbols.size()) - first_page;
    if (call(SYS_mprotect, first_page, size, PROT_READ | PROT_WRITE) != 0) return false;
    for_each_definition(module, [&](std::string_view name, ElfW(Sym) & symbol) {
        const auto match = std::ranges::find(redirections, name, &Redirection::name);
        if (match != redirections.end()) symbol.st_value = match->target - module.l_addr;
    });
    call(SYS_mprotect, first_page, size, PROT_READ);
    return true;
}

}  // namespace mi::system
