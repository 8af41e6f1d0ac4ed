#include "system/linkage.h"

#include <sys/mman.h>

#include "arch/system/abi.h"
#include "system/elf_image.h"
#include "system/kernel.h"
#include "system/text.h"

namespace mi::system {
namespace {

uintptr_t value_of(const ElfW(Dyn) * entry, long tag) {
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

template <class T>
T* table_of(const link_map& module, long tag) {
    // The loader relocates these in place, unless the section is read-only.
    const uintptr_t value = value_of(module.l_ld, tag);
    return pointer_to<T>(value != 0 && value < module.l_addr ? value + module.l_addr : value);
}

std::span<const ElfW(Rela)> relocations_of(const link_map& module, long table_tag, long size_tag) {
    return {table_of<ElfW(Rela)>(module, table_tag), value_of(module.l_ld, size_tag) / sizeof(ElfW(Rela))};
}

// A bucket holds the index of its first symbol. Its other symbols follow, up to one with an odd chain entry.
struct GnuHash {
    explicit GnuHash(const uint32_t* header)
        : first_hashed(header[1]), buckets(header + 4 + 2 * size_t{header[2]}, header[0]) {}

    uint32_t end_of_chain(uint32_t index) const {
        if (index == 0 || index < first_hashed) return index;
        while (buckets.data()[buckets.size() + index - first_hashed] % 2 == 0) index++;
        return index + 1;
    }

    uint32_t first_hashed;
    std::span<const uint32_t> buckets;
};

Range sealed_data(const ElfImage& image) {
    const auto* segment = image.find(PT_GNU_RELRO);
    return segment != nullptr ? image.range(*segment) : Range{};
}

}  // namespace

Linkage::Linkage(const link_map& module)
    : bias_(module.l_addr),
      entries_(module.l_ld),
      symbols_(table_of<Symbol>(module, DT_SYMTAB)),
      versions_(table_of<ElfW(Half)>(module, DT_VERSYM)),
      names_(table_of<char>(module, DT_STRTAB)),
      gnu_hash_(table_of<uint32_t>(module, DT_GNU_HASH)),
      old_hash_(table_of<uint32_t>(module, DT_HASH)),
      relocations_{relocations_of(module, DT_RELA, DT_RELASZ),
                   relocations_of(module, DT_JMPREL, DT_PLTRELSZ)} {}

bool Linkage::is_function(const Symbol& symbol) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    return symbol.st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

bool Linkage::stores_address(const ElfW(Rela) & relocation) {
    return stores_symbols_address(ELF64_R_TYPE(relocation.r_info));
}

size_t Linkage::symbol_count() const {
    if (gnu_hash_ == nullptr) return old_hash_ != nullptr ? old_hash_[1] : 0;
    const GnuHash table(gnu_hash_);
    return table.buckets.empty() ? 0 : table.end_of_chain(std::ranges::max(table.buckets));
}

std::span<Linkage::Symbol> Linkage::symbols_hashed_like(std::string_view name) const {
    if (gnu_hash_ == nullptr) return symbols();
    const GnuHash table(gnu_hash_);
    if (table.buckets.empty()) return {};
    uint32_t hash = 5381;
    for (const char byte : name) hash = hash * 33 + static_cast<unsigned char>(byte);
    const uint32_t first = table.buckets[hash % table.buckets.size()];
    return {symbols_ + first, symbols_ + table.end_of_chain(first)};
}

bool Linkage::defines(std::string_view name) const {
    bool is_defined = false;
    for_each_definition(name, [&](const Symbol& symbol) { is_defined = is_defined || is_function(symbol); });
    return is_defined;
}

// Imports come before the symbols that GNU's table hashes.
bool Linkage::imports(std::string_view name) const {
    const size_t count = gnu_hash_ != nullptr ? GnuHash(gnu_hash_).first_hashed : symbol_count();
    return std::any_of(symbols_, symbols_ + count, [&](const Symbol& symbol) {
        return symbol.st_shndx == SHN_UNDEF && name_of(symbol) == name;
    });
}

bool Linkage::lies_within(Range extent) const {
    const void* hash = gnu_hash_ != nullptr ? gnu_hash_ : old_hash_;
    return extent.contains(address_of(symbols_)) && extent.contains(address_of(names_)) &&
           extent.contains(address_of(hash));
}

bool Linkage::is_default_version(const Symbol& symbol) const {
    constexpr ElfW(Half) hidden = 0x8000;
    return versions_ == nullptr || (versions_[&symbol - symbols_] & hidden) == 0;
}

bool Linkage::needs(const link_map& library) const {
    const uintptr_t own_name = value_of(library.l_ld, DT_SONAME);
    const std::string_view name =
        base_name(own_name != 0 ? table_of<char>(library, DT_STRTAB) + own_name : library.l_name);
    for (const ElfW(Dyn)* entry = entries_; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && base_name(names_ + entry->d_un.d_val) == name) return true;
    }
    return false;
}

void store_in_module(const link_map& module, uintptr_t slot, uintptr_t value) {
    const auto image = ElfImage::of(module);
    const auto* segment = image ? image->segment_at(slot) : nullptr;
    if (segment == nullptr || (segment->p_flags & PF_W) == 0) return;
    const Range sealed = sealed_data(*image);
    const bool is_sealed = Range{page_down(sealed.begin), page_down(sealed.end)}.contains(slot);
    if (is_sealed && call(SYS_mprotect, page_down(slot), page_size, PROT_READ | PROT_WRITE) != 0) return;
    *pointer_to<uintptr_t>(slot) = value;
    if (is_sealed) call(SYS_mprotect, page_down(slot), page_size, PROT_READ);
}

void replace_in_sealed_data(const link_map& module, uintptr_t from, uintptr_t to) {
    const auto image = ElfImage::of(module);
    const Range sealed = image ? sealed_data(*image) : Range{};
    for (uintptr_t slot = sealed.begin & ~(sizeof from - 1); slot < sealed.end; slot += sizeof from) {
        if (word_at(slot) == from) store_in_module(module, slot, to);
    }
}

}  // namespace mi::system
