#include "system/elf_image.h"

#include <sys/auxv.h>

#include <cstring>

#include "system/kernel.h"
#include "system/other_process.h"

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
    return by_header(module, find_module(address_of(module.l_ld)).start);
}

std::optional<ElfImage> ElfImage::by_header(const link_map& module, uintptr_t likely_header) {
    const auto if_it_matches = [&module](std::span<const Segment> segments) {
        const ElfImage image(module.l_addr, segments);
        const Segment* dynamic = image.find(PT_DYNAMIC);
        const bool matches = dynamic != nullptr && image.range(*dynamic).begin == address_of(module.l_ld);
        return matches ? std::optional(image) : std::nullopt;
    };
    // `likely_header` can be wrong: for a module with gaps the search gives only a segment's start, and a
    // module that is still being loaded is not found at all.
    if (auto image = if_it_matches(segments_after_header(likely_header))) return image;
    if (auto image = if_it_matches(segments_after_header(module.l_addr))) return image;
    if (other_process != nullptr) return std::nullopt;
    return if_it_matches({pointer_to<const Segment>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)});
}

std::optional<ElfImage> ElfImage::at(uintptr_t header, uintptr_t bias) {
    const auto segments = segments_after_header(header);
    return segments.empty() ? std::nullopt : std::optional(ElfImage(bias, segments));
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

const link_map* module_at(uintptr_t address) { return find_module(address).module; }

const link_map& own_module() { return *module_at(reinterpret_cast<uintptr_t>(&own_module)); }

const link_map& main_module() {
    const link_map* module = &own_module();
    while (module->l_prev != nullptr) module = module->l_prev;
    return *module;
}

ScratchVector<const link_map*> list_modules() {
    ScratchVector<const link_map*> modules;
    if (other_process != nullptr) {
        for (const link_map* module : other_process->modules()) modules.push_back(module);
    } else {
        for (const link_map* module = &main_module(); module != nullptr; module = module->l_next)
            modules.push_back(module);
    }
    return modules;
}

}  // namespace mi::system
