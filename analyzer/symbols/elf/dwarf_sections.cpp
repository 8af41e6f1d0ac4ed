#include "symbols/elf/dwarf_sections.h"

#include <gelf.h>

#include <algorithm>
#include <array>

#include "support/error.h"
#include "symbols/elf/compressed_sections.h"

namespace mi {
namespace {

constexpr uint64_t usual_compression = 4;
constexpr std::string_view link_to_shared_file = ".gnu_debugaltlink";
constexpr std::string_view used[] = {"info",   "types",    "abbrev",   "str",      "str_offsets",
                                     "addr",   "line",     "line_str", "loc",      "loclists",
                                     "ranges", "rnglists", "cu_index", "tu_index", "sup"};

// Empty for a section that is not wanted.
std::string_view plain_name(std::string_view name, DwarfSections::Kind kind) {
    if (name == link_to_shared_file) return name;
    if (!name.starts_with(".debug_") && !name.starts_with(".zdebug_")) return "";
    name.remove_prefix(name.find('_') + 1);
    const bool is_split = name.ends_with(".dwo") || name.ends_with("_index");
    name = name.substr(0, name.find(".dwo"));
    return is_split == (kind == DwarfSections::Kind::split) && std::ranges::count(used, name) > 0 ? name : "";
}

// An ELF file with sections of these names, each of one byte.
std::string empty_image(const std::vector<std::string>& names) {
    std::string strings(1, '\0');
    std::vector<Elf64_Shdr> sections(names.size() + 2);
    for (size_t index = 0; index < names.size(); index++) {
        Elf64_Shdr& section = sections[index + 1];
        section.sh_name = strings.size();
        section.sh_type = SHT_PROGBITS;
        section.sh_size = 1;
        strings += names[index] + '\0';
    }
    const size_t table_size = sections.size() * sizeof(Elf64_Shdr);
    sections.back().sh_type = SHT_STRTAB;
    sections.back().sh_offset = sizeof(Elf64_Ehdr) + table_size;
    sections.back().sh_size = strings.size();

    Elf64_Ehdr header{};
    std::ranges::copy(
        std::array<unsigned char, 7>{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        header.e_ident);
    header.e_type = ET_DYN;
    header.e_version = EV_CURRENT;
    header.e_shoff = header.e_ehsize = sizeof header;
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = sections.size();
    header.e_shstrndx = sections.size() - 1;
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) +
           std::string(reinterpret_cast<const char*>(sections.data()), table_size) + strings;
}

}  // namespace

DwarfSections::DwarfSections(const ElfFile& file, Kind kind) : file_(file) {
    std::vector<ElfFile::Section> wanted = file.sections(), compressed;
    std::erase_if(wanted, [&](const ElfFile::Section& each) { return plain_name(each.name, kind).empty(); });
    std::ranges::copy_if(wanted, std::back_inserter(compressed), is_compressed);
    uint64_t compressed_size = 0;
    for (const ElfFile::Section& section : compressed) compressed_size += section.bytes.size();
    // Split units are rewritten in place, which a cache entry must not be.
    const bool is_cached = kind == Kind::whole && compressed_size >= large_dwarf_size / usual_compression;
    uncompressed_ = uncompressed(file, compressed, is_cached ? table_source_of(file) : TableSource());

    // A .dwo file has a section for each type unit.
    std::map<std::string_view, std::vector<std::span<char>>> parts;
    auto next_uncompressed = uncompressed_.bytes().begin();
    for (const ElfFile::Section& section : wanted) {
        const std::string_view bytes = is_compressed(section) ? *next_uncompressed++ : section.bytes;
        parts[plain_name(section.name, kind)].emplace_back(const_cast<char*>(bytes.data()), bytes.size());
    }
    for (const auto& [name, list] : parts) {
        std::span<char>& whole = sections_[std::string(name)] = list[0];
        if (list.size() == 1) continue;
        size_t size = 0;
        for (const std::span<char> part : list) size += part.size();
        whole = allocate(size);
        auto end = whole.begin();
        for (const std::span<char> part : list) end = std::ranges::copy(part, end).out;
    }
    for (const char* name : {"str", "line_str"}) {
        if (const std::span<char> strings = (*this)[name]; !strings.empty() && strings.back() != '\0')
            throw Error("{} is damaged: .debug_{} has no end", file.path(), name);
    }
}

std::span<char> DwarfSections::operator[](const std::string& name) const {
    const auto found = sections_.find(name);
    return found != sections_.end() ? found->second : std::span<char>();
}

void DwarfSections::set_copy(const std::string& name, std::string_view bytes) {
    std::ranges::copy(bytes, (sections_[name] = allocate(bytes.size())).begin());
}

std::span<char> DwarfSections::allocate(size_t size) {
    return {buffers_.emplace_back(section_buffer(file_, size)).get(), size};
}

// Nothing is copied: the image's sections are pointed at their bytes. libdw asks for the raw data in some
// releases, and for the converted data in others.
Dwarf* DwarfSections::open() {
    std::erase_if(sections_,
                  [](const auto& each) { return each.second.empty() || each.first.ends_with("_index"); });
    std::vector<std::string> names;
    names.reserve(sections_.size());
    for (const auto& [name, bytes] : sections_)
        names.push_back(name == link_to_shared_file ? name : ".debug_" + name);
    Handle& handle = handles_.emplace_back();
    handle.headers = empty_image(names);
    handle.image.reset(elf_memory(handle.headers.data(), handle.headers.size()));
    Elf_Scn* section = nullptr;
    for (const auto& [name, bytes] : sections_) {
        section = elf_nextscn(handle.image.get(), section);
        for (Elf_Data* data : {elf_rawdata(section, nullptr), elf_getdata(section, nullptr)}) {
            if (data == nullptr) throw Error("{} cannot be read: {}", file_.path(), elf_errmsg(-1));
            data->d_buf = bytes.data();
            data->d_size = bytes.size();
        }
    }
    handle.dwarf.reset(dwarf_begin_elf(handle.image.get(), DWARF_C_READ, nullptr));
    if (!handle.dwarf) throw Error("{} is damaged: its DWARF is incomplete", file_.path());
    return handle.dwarf.get();
}

// The file may have been replaced since it was mapped, so the version also has what the mapping shows.
TableSource table_source_of(const ElfFile& file, std::vector<std::string> other_paths) {
    other_paths.push_back(file.path());
    const std::string id = file.build_id();
    TableSource source = TableSource::of_files(id.empty() ? file.path() : id, other_paths);
    for (const ElfFile::Section& section : file.sections())
        source.version += fmt::format("{} ", section.bytes.size());
    if (id.empty()) source.version += std::to_string(file.checksum());
    return source;
}

}  // namespace mi
