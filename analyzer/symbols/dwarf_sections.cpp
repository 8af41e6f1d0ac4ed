#include "symbols/dwarf_sections.h"

#include <endian.h>
#include <gelf.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/error.h"

namespace mi {
namespace {

constexpr uint32_t compressed_with_zstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack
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
    // A .dwo file has a section for each type unit.
    std::map<std::string_view, std::vector<std::span<char>>> parts;
    for (const ElfFile::Section& section : file.sections()) {
        if (const std::string_view name = plain_name(section.name, kind); !name.empty())
            parts[name].push_back(uncompressed(section));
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
    // libdw may read a few bytes past the end of a damaged section.
    constexpr size_t margin = 16;
    char* bytes = buffers_.emplace_back(new (std::nothrow) char[size + margin]).get();
    if (bytes == nullptr) throw Error("{} has a section that does not fit in memory", file_.path());
    std::fill_n(bytes + size, margin, 0);
    return {bytes, size};
}

std::span<char> DwarfSections::uncompressed(const ElfFile::Section& section) {
    constexpr uint64_t best_ratio = 1 << 15;
    const bool is_gnu = section.name.starts_with(".z");
    if (!section.is_compressed && !is_gnu)
        return {const_cast<char*>(section.bytes.data()), section.bytes.size()};
    const auto damaged = [&] {
        return Error("{} is damaged: {} cannot be uncompressed", file_.path(), section.name);
    };

    // GNU's older form starts with "ZLIB" and the size.
    Elf64_Chdr header{ELFCOMPRESS_ZLIB, 0, 0, 0};
    const size_t header_size = is_gnu ? 4 + sizeof header.ch_size : sizeof header;
    if (section.bytes.size() < header_size) throw damaged();
    if (is_gnu) {
        std::memcpy(&header.ch_size, section.bytes.data() + 4, sizeof header.ch_size);
        header.ch_size = be64toh(header.ch_size);
    } else {
        std::memcpy(&header, section.bytes.data(), sizeof header);
    }
    if (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != compressed_with_zstd)
        throw Error("{} has {} in an unknown compression, of type {}", file_.path(), section.name,
                    header.ch_type);
    const std::string_view packed = section.bytes.substr(header_size);
    if (header.ch_size / best_ratio > packed.size()) throw damaged();

    const std::span<char> bytes = allocate(header.ch_size);
    uLongf size = bytes.size();
    if (header.ch_type == compressed_with_zstd) {
        size = ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
    } else if (uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                          reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK) {
        throw damaged();
    }
    if (size != bytes.size()) throw damaged();
    return bytes;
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
    headers_ = empty_image(names);
    image_.reset(elf_memory(headers_.data(), headers_.size()));
    Elf_Scn* section = nullptr;
    for (const auto& [name, bytes] : sections_) {
        section = elf_nextscn(image_.get(), section);
        for (Elf_Data* data : {elf_rawdata(section, nullptr), elf_getdata(section, nullptr)}) {
            if (data == nullptr) throw Error("{} cannot be read: {}", file_.path(), elf_errmsg(-1));
            data->d_buf = bytes.data();
            data->d_size = bytes.size();
        }
    }
    dwarf_.reset(dwarf_begin_elf(image_.get(), DWARF_C_READ, nullptr));
    if (!dwarf_) throw Error("{} is damaged: its DWARF is incomplete", file_.path());
    return dwarf_.get();
}

}  // namespace mi
