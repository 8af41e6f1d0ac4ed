#include "system/dynamic_symbols.h"

#include <sys/mman.h>

#include "system/elf_image.h"
#include "system/kernel.h"

namespace mi::system {
namespace {

uintptr_t dynamic_value(const link_map& module, long tag) {
    for (const ElfW(Dyn)* entry = module.l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

uintptr_t dynamic_address(const link_map& module, long tag) {
    // The loader relocates these in place, unless the section is read-only.
    const uintptr_t value = dynamic_value(module, tag);
    return value != 0 && value < module.l_addr ? value + module.l_addr : value;
}

// The module's GNU hash table of its symbols.
class SymbolTable {
public:
    explicit SymbolTable(const link_map& module)
        : header_(pointer_to<const Header>(dynamic_address(module, DT_GNU_HASH))),
          symbols_(pointer_to<ElfW(Sym)>(dynamic_address(module, DT_SYMTAB))),
          names_(pointer_to<const char>(dynamic_address(module, DT_STRTAB))) {
        if (header_ == nullptr) return;
        buckets_ = {
            pointer_to<const uint32_t>(address_of(header_ + 1) + header_->filter_words * sizeof(ElfW(Addr))),
            header_->bucket_count};
    }

    // Empty for a module without such a table.
    std::span<ElfW(Sym)> all() const {
        uint32_t last = buckets_.empty() ? 0 : std::ranges::max(buckets_);
        if (!is_hashed(last)) return {};
        while (!ends_chain(last)) last++;
        return {symbols_, last + 1};
    }

    // Calls `visit(symbol)` for each version of `name` that the module defines.
    template <class Visit>
    void for_each_definition(std::string_view name, Visit visit) const {
        uint32_t hash = 5381;
        for (const unsigned char byte : name) hash = hash * 33 + byte;
        for (uint32_t index = buckets_.empty() ? 0 : buckets_[hash % buckets_.size()]; is_hashed(index);
             index++) {
            ElfW(Sym)& symbol = symbols_[index];
            if (symbol.st_shndx != SHN_UNDEF && name == names_ + symbol.st_name) visit(symbol);
            if (ends_chain(index)) break;
        }
    }

private:
    struct Header {
        uint32_t bucket_count, first_hashed, filter_words, filter_shift;
    };

    bool is_hashed(uint32_t index) const { return index != 0 && index >= header_->first_hashed; }
    bool ends_chain(uint32_t index) const {
        const uint32_t* chains = buckets_.data() + buckets_.size();
        return chains[index - header_->first_hashed] % 2 != 0;
    }

    const Header* header_;
    ElfW(Sym) * symbols_;
    const char* names_;
    std::span<const uint32_t> buckets_;
};

std::span<const ElfW(Rela)> relocations(const link_map& module, long table_tag, long size_tag) {
    return {pointer_to<const ElfW(Rela)>(dynamic_address(module, table_tag)),
            dynamic_value(module, size_tag) / sizeof(ElfW(Rela))};
}

}  // namespace

uintptr_t find_definition(const link_map& module, std::string_view name) {
    uintptr_t address = 0;
    SymbolTable(module).for_each_definition(
        name, [&](const ElfW(Sym) & symbol) { address = module.l_addr + symbol.st_value; });
    return address;
}

uintptr_t find_function(const link_map& module, std::string_view name) {
    constexpr ElfW(Half) old_version = 0x8000;
    const auto* versions = pointer_to<const ElfW(Half)>(dynamic_address(module, DT_VERSYM));
    const auto* first = pointer_to<const ElfW(Sym)>(dynamic_address(module, DT_SYMTAB));
    uintptr_t address = 0;
    SymbolTable(module).for_each_definition(name, [&](const ElfW(Sym) & symbol) {
        if (versions != nullptr && (versions[&symbol - first] & old_version) != 0) return;
        address = module.l_addr + symbol.st_value;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC) address = pointer_to<uintptr_t()>(address)();
    });
    return address;
}

bool redirect_symbols(const link_map& module, std::span<const Redirection> redirections) {
    const SymbolTable table(module);
    const auto symbols = table.all();
    const auto image = ElfImage::of(module);
    const auto* segment = image ? image->segment_at(address_of(symbols.data())) : nullptr;
    // Code that has been writable may be refused execution afterwards.
    if (segment == nullptr || segment->p_flags != PF_R) return false;

    const uintptr_t first_page = page_down(address_of(symbols.data()));
    const size_t size = address_of(symbols.data() + symbols.size()) - first_page;
    if (call(SYS_mprotect, first_page, size, PROT_READ | PROT_WRITE) != 0) return false;
    for (const Redirection& each : redirections) {
        table.for_each_definition(each.name,
                                  [&](ElfW(Sym) & symbol) { symbol.st_value = each.target - module.l_addr; });
    }
    call(SYS_mprotect, first_page, size, PROT_READ);
    return true;
}

void bind_imports(const link_map& module, const link_map& provider) {
    const auto* symbols = pointer_to<const ElfW(Sym)>(dynamic_address(module, DT_SYMTAB));
    const auto* names = pointer_to<const char>(dynamic_address(module, DT_STRTAB));
    const auto image = ElfImage::of(module);
    const auto* segment = image ? image->find(PT_GNU_RELRO) : nullptr;
    if (segment == nullptr) return;
    const Range sealed{page_down(image->range(*segment).begin), page_down(image->range(*segment).end)};
    if (call(SYS_mprotect, sealed.begin, sealed.size(), PROT_READ | PROT_WRITE) != 0) return;

    for (const auto table :
         {relocations(module, DT_RELA, DT_RELASZ), relocations(module, DT_JMPREL, DT_PLTRELSZ)}) {
        for (const ElfW(Rela) & relocation : table) {
            const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
            if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
            uintptr_t& slot = *pointer_to<uintptr_t>(module.l_addr + relocation.r_offset);
            if (module_at(slot) == &provider) continue;
            if (const uintptr_t direct = find_function(provider, names + symbol.st_name)) slot = direct;
        }
    }
    call(SYS_mprotect, sealed.begin, sealed.size(), PROT_READ);
}

}  // namespace mi::system
