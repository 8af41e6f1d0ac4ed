#include "system/elf_image.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <cstring>

#include "system/kernel.h"

namespace mi::system {
namespace {

std::span<const ElfImage::Segment> segments_after_header(uintptr_t address) {
    if (!is_readable(address)) return {};
    const auto* header = pointer_to<const ElfW(Ehdr)>(address);
    const uintptr_t first = address + header->e_phoff;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || !is_readable(first)) return {};
    return {pointer_to<const ElfImage::Segment>(first), header->e_phnum};
}

}  // namespace

std::optional<ElfImage> ElfImage::of(const link_map& module) {
    const auto if_it_matches = [&module](std::span<const Segment> segments) {
        const ElfImage image(module.l_addr, segments);
        const Segment* dynamic = image.find(PT_DYNAMIC);
        const bool matches = dynamic != nullptr && image.range(*dynamic).begin == address_of(module.l_ld);
        return matches ? std::optional(image) : std::nullopt;
    };
    // A module with gaps is found segment by segment, and one that is being loaded is not found yet.
    dl_find_object found{};
    if (_dl_find_object(module.l_ld, &found) == 0) {
        if (auto image = if_it_matches(segments_after_header(address_of(found.dlfo_map_start)))) return image;
    }
    if (auto image = if_it_matches(segments_after_header(module.l_addr))) return image;
    return if_it_matches({pointer_to<const Segment>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)});
}

const ElfImage::Segment* ElfImage::find(uint32_t type) const {
    const auto found = std::ranges::find(segments_, type, &Segment::p_type);
    return found == segments_.end() ? nullptr : &*found;
}

const ElfImage::Segment* ElfImage::segment_at(uintptr_t address) const {
    for (const Segment& segment : segments_) {
        if (segment.p_type == PT_LOAD && range(segment).contains(address)) return &segment;
    }
    return nullptr;
}

Range ElfImage::extent() const {
    Range all{UINTPTR_MAX, 0};
    for (const Segment& segment : segments_) {
        if (segment.p_type != PT_LOAD) continue;
        all = {std::min(all.begin, page_down(range(segment).begin)),
               std::max(all.end, page_up(range(segment).end))};
    }
    return all;
}

std::string_view ElfImage::build_id() const {
    for (const Segment& segment : segments_) {
        const Range notes = range(segment);
        if (segment.p_type != PT_NOTE || segment_at(notes.begin) == nullptr) continue;
        const uintptr_t rounding = segment.p_align == 8 ? 7 : 3;
        for (uintptr_t at = notes.begin; at + sizeof(ElfW(Nhdr)) <= notes.end;) {
            const auto* note = pointer_to<const ElfW(Nhdr)>(at);
            const uintptr_t name = at + sizeof *note;
            const uintptr_t value = (name + note->n_namesz + rounding) & ~rounding;
            if (value + note->n_descsz > notes.end) break;
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(pointer_to(name), "GNU", 4) == 0) {
                return {pointer_to<const char>(value), note->n_descsz};
            }
            at = (value + note->n_descsz + rounding) & ~rounding;
        }
    }
    return {};
}

const link_map* module_at(uintptr_t address) {
    dl_find_object found{};
    return _dl_find_object(pointer_to(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

const link_map& own_module() { return *module_at(reinterpret_cast<uintptr_t>(&own_module)); }

const link_map& main_module() {
    const link_map* module = &own_module();
    while (module->l_prev != nullptr) module = module->l_prev;
    return *module;
}

size_t dynamic_size(const link_map& module, long tag) {
    for (const ElfW(Dyn)* entry = module.l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

uintptr_t dynamic_address(const link_map& module, long tag) {
    // The loader relocates some entries in place, and none where the section is read-only.
    const uintptr_t value = dynamic_size(module, tag);
    return value != 0 && value < module.l_addr ? module.l_addr + value : value;
}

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

uintptr_t find_definition(const link_map& module, std::string_view name) {
    const auto* names = pointer_to<const char>(dynamic_address(module, DT_STRTAB));
    for (const ElfW(Sym) & symbol : dynamic_symbols(module)) {
        if (symbol.st_shndx != SHN_UNDEF && names + symbol.st_name == name)
            return module.l_addr + symbol.st_value;
    }
    return 0;
}

}  // namespace mi::system
