#include "symbols/code/program.h"

#include <dwarf.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include "arch/code/abi.h"

namespace mi::code {

struct Relocation {
    uint64_t slot = 0;
    uint64_t addend = 0;
    const char* symbol = nullptr;
    uint32_t type = 0;
};

namespace {

constexpr uint64_t longest_vtable = 1 << 15;

std::vector<Relocation> relocations_of(Elf* elf) {
    std::vector<Relocation> found;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header, table_header{};
        if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_RELA ||
            (header.sh_flags & SHF_ALLOC) == 0)
            continue;
        Elf_Scn* table = elf_getscn(elf, header.sh_link);
        gelf_getshdr(table, &table_header);
        Elf_Data *entries = elf_getdata(section, nullptr), *symbols = elf_getdata(table, nullptr);
        GElf_Rela entry;
        for (int i = 0; gelf_getrela(entries, i, &entry) != nullptr; i++) {
            GElf_Sym symbol;
            const auto index = static_cast<int>(GELF_R_SYM(entry.r_info));
            const bool is_named = index != 0 && gelf_getsym(symbols, index, &symbol) != nullptr;
            found.push_back({entry.r_offset, static_cast<uint64_t>(entry.r_addend),
                             is_named ? elf_strptr(elf, table_header.sh_link, symbol.st_name) : nullptr,
                             static_cast<uint32_t>(GELF_R_TYPE(entry.r_info))});
        }
    }
    std::ranges::stable_sort(found, {}, &Relocation::slot);
    return found;
}

// A separate debug file may list its binary's segments, with other bytes at their offsets.
bool lacks_its_code(Elf* elf) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_NOBITS &&
            (header.sh_flags & SHF_EXECINSTR) != 0)
            return true;
    }
    return false;
}

// From the search table of .eh_frame_hdr, in the one encoding that linkers write.
std::vector<uint64_t> function_starts_in(std::string_view table, uint64_t address) {
    constexpr char header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                               DW_EH_PE_datarel | DW_EH_PE_sdata4};
    std::vector<uint64_t> starts;
    if (!table.starts_with(std::string_view(header, sizeof header))) return starts;
    for (size_t at = 12; at + 8 <= table.size(); at += 8) {
        int32_t distance = 0;
        std::memcpy(&distance, &table[at], sizeof distance);
        starts.push_back(address + distance);
    }
    std::ranges::sort(starts);
    return starts;
}

}  // namespace

struct Program::Image {
    struct Segment {
        uint64_t start;
        std::string_view bytes;
        uint32_t flags;
    };

    const Segment* segment_at(uint64_t address) const {
        const auto found = std::ranges::find_if(
            segments, [&](const Segment& segment) { return address - segment.start < segment.bytes.size(); });
        return found != segments.end() ? &*found : nullptr;
    }

    const Relocation* relocation_at(uint64_t slot) {
        if (file == nullptr) return nullptr;
        if (!relocations) relocations = relocations_of(file->handle());
        const auto found = std::ranges::lower_bound(*relocations, slot, {}, &Relocation::slot);
        return found != relocations->end() && found->slot == slot ? &*found : nullptr;
    }

    const ElfFile* file = nullptr;
    std::vector<Segment> segments;
    Extent fixed_after_loading;
    std::vector<uint64_t> function_starts;
    std::optional<std::vector<Relocation>> relocations;
    std::optional<std::unordered_map<std::string_view, uint64_t>> exports;
};

Program::Program(const Snapshot& snapshot, Symbolizer& symbolizer)
    : snapshot_(snapshot), symbolizer_(symbolizer), images_(snapshot.modules.size()) {}

Program::~Program() = default;

Program::Image& Program::image_of(ModuleId module) {
    if (images_[module]) return *images_[module];
    Image& image = *(images_[module] = std::make_unique<Image>());
    const ElfFile* file = symbolizer_.binary(module);
    GElf_Ehdr header;
    if (file == nullptr || gelf_getehdr(file->handle(), &header) == nullptr ||
        header.e_machine != arch::elf_machine || lacks_its_code(file->handle()))
        return image;
    image.file = file;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->handle(), i, &segment) != nullptr; i++) {
        const uint64_t start = segment.p_vaddr;
        if (segment.p_type == PT_LOAD)
            image.segments.push_back({start, file->bytes_at(start), segment.p_flags});
        if (segment.p_type == PT_GNU_RELRO) image.fixed_after_loading = {start, start + segment.p_memsz};
        if (segment.p_type == PT_GNU_EH_FRAME)
            image.function_starts =
                function_starts_in(file->bytes_at(start).substr(0, segment.p_filesz), start);
    }
    return image;
}

bool Program::has_file(ModuleId module) { return image_of(module).file != nullptr; }

std::string_view Program::bytes_at(Place place) {
    const Image::Segment* segment = image_of(place.module).segment_at(place.address);
    return segment != nullptr ? segment->bytes.substr(place.address - segment->start) : "";
}

bool Program::is_code(Place place) {
    const Image::Segment* segment = image_of(place.module).segment_at(place.address);
    return segment != nullptr && (segment->flags & PF_X) != 0;
}

std::optional<Program::Word> Program::word_at(Place place) {
    Image& image = image_of(place.module);
    const std::string_view bytes = bytes_at(place);
    Word word;
    if (bytes.size() < sizeof word.value) return std::nullopt;
    std::memcpy(&word.value, bytes.data(), sizeof word.value);
    word.is_fixed = (image.segment_at(place.address)->flags & PF_W) == 0 ||
                    image.fixed_after_loading.holds(place.address);
    const Relocation* relocation = image.relocation_at(place.address);
    if (relocation == nullptr) return word;
    word.value = relocation->addend;
    if (relocation->type == arch::relative_relocation) return word;
    const bool is_linkers_table = arch::fills_linkers_table(relocation->type);
    if (relocation->symbol == nullptr || !(is_linkers_table || relocation->type == arch::address_relocation))
        return std::nullopt;
    word.import = relocation->symbol;
    word.is_fixed = word.is_fixed || is_linkers_table;
    return word;
}

std::optional<Extent> Program::extent_around(Place place) {
    if (!is_code(place)) return std::nullopt;
    const uint64_t segment_end = place.address + bytes_at(place).size();
    if (const Symbol* symbol =
            symbolizer_.symbols(place.module, Symbol::Kind::function).covering(place.address))
        return Extent{symbol->start, std::min(symbol->start + symbol->size, segment_end)};
    const std::vector<uint64_t>& starts = image_of(place.module).function_starts;
    const auto next = std::ranges::upper_bound(starts, place.address);
    if (next == starts.begin()) return std::nullopt;
    return Extent{next[-1], next == starts.end() ? segment_end : std::min(*next, segment_end)};
}

std::string_view Program::symbol_at(Place place) {
    const Symbol* symbol = symbolizer_.symbols(place.module, Symbol::Kind::function).covering(place.address);
    return symbol != nullptr && symbol->start == place.address ? symbol->name : "";
}

bool Program::is_global(Place function) {
    const Symbol* symbol =
        symbolizer_.symbols(function.module, Symbol::Kind::function).covering(function.address);
    return symbol != nullptr && symbol->start == function.address && symbol->global;
}

std::vector<ModuleId> Program::modules_beside(ModuleId module) const {
    std::vector<ModuleId> modules{module};
    for (ModuleId other = 0; other < images_.size(); other++) {
        if (other != module && snapshot_.process_with_module(other) == snapshot_.process_with_module(module))
            modules.push_back(other);
    }
    return modules;
}

std::optional<Place> Program::exported_by(ModuleId module, std::string_view symbol) {
    Image& image = image_of(module);
    if (image.file == nullptr) return std::nullopt;
    if (!image.exports) {
        image.exports.emplace();
        for (const Symbol& entry : image.file->symbols(ElfFile::Table::dynamic))
            image.exports->emplace(entry.name, entry.start);
    }
    const auto found = image.exports->find(symbol);
    return found != image.exports->end() ? std::optional(Place{module, found->second}) : std::nullopt;
}

std::optional<Place> Program::exported(std::string_view symbol, ModuleId importer) {
    std::vector<ModuleId> modules = modules_beside(importer);
    // The executable's definition overrides a library's own.
    std::stable_partition(modules.begin(), modules.end(),
                          [&](ModuleId module) { return snapshot_.modules[module].main; });
    for (const ModuleId module : modules) {
        if (const auto place = exported_by(module, symbol)) return place;
    }
    return std::nullopt;
}

// A class's vtables lie one after another. Before each are the distance back to the object's start and the
// address of the class's type_info, which is null without RTTI.
std::optional<Place> Program::vtable_slot(Place vtable, uint64_t offset, uint32_t slot) {
    uint64_t length = longest_vtable;
    if (const Symbol* symbol = variable_around(vtable)) {
        const uint64_t into = vtable.address - symbol->start;
        length = std::min(length, symbol->size - into);
        // The loader has filled this one from a library.
        const Relocation* copy = image_of(vtable.module).relocation_at(symbol->start);
        if (copy != nullptr && copy->type == arch::copy_relocation) {
            std::optional<Place> original;
            for (const ModuleId module : modules_beside(vtable.module)) {
                if (!original && module != vtable.module) original = exported_by(module, symbol->name);
            }
            if (!original) return std::nullopt;
            vtable = {original->module, original->address + into};
        }
    }
    const auto word = [&](uint64_t at) { return word_at({vtable.module, vtable.address + at}); };
    const std::optional<Word> type_info = word(-uint64_t{8});
    for (uint64_t start = 0; type_info && start + uint64_t{8} * slot < length; start += 8) {
        const std::optional<Word> back = word(start - 16), type = word(start - 8);
        if (back && type && back->import.empty() && back->value == -offset &&
            type->value == type_info->value && type->import == type_info->import)
            return Place{vtable.module, vtable.address + start + uint64_t{8} * slot};
        if (offset == 0) break;
    }
    return std::nullopt;
}

}  // namespace mi::code
