#include "symbols/dwarf_sections.h"

#include <endian.h>
#include <gelf.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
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

bool add_section(Elf* image, size_t name, uint32_t type, std::span<char> bytes) {
    Elf_Scn* section = elf_newscn(image);
    Elf_Data* data = elf_newdata(section);
    if (data == nullptr) return false;
    data->d_buf = bytes.data();
    data->d_size = bytes.size();
    GElf_Shdr header{};
    header.sh_name = name;
    header.sh_type = type;
    header.sh_size = bytes.size();
    return gelf_update_shdr(section, &header) != 0;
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

// The image is an ELF file that is never written, and whose sections are only pointers to their bytes.
Dwarf* DwarfSections::open() {
    GElf_Ehdr header;
    image_.reset(elf_clone(file_.handle(), ELF_C_EMPTY));
    bool is_made = image_ && gelf_getehdr(file_.handle(), &header) != nullptr &&
                   gelf_newehdr(image_.get(), gelf_getclass(file_.handle())) != nullptr;
    std::string names(1, '\0');
    header.e_shstrndx = 1;
    for (const auto& [name, bytes] : sections_) {
        if (bytes.empty() || name.ends_with("_index")) continue;
        is_made = is_made && add_section(image_.get(), names.size(), SHT_PROGBITS, bytes);
        names += (name == link_to_shared_file ? name : ".debug_" + name) + '\0';
        header.e_shstrndx++;
    }
    const std::span<char> table = allocate(names.size());
    std::ranges::copy(names, table.begin());
    header.e_phnum = header.e_phoff = header.e_shnum = header.e_shoff = 0;
    if (is_made && add_section(image_.get(), 0, SHT_STRTAB, table) &&
        gelf_update_ehdr(image_.get(), &header) != 0) {
        dwarf_.reset(dwarf_begin_elf(image_.get(), DWARF_C_READ, nullptr));
    }
    if (!dwarf_) throw Error("{} is damaged: its DWARF is incomplete", file_.path());
    return dwarf_.get();
}

}  // namespace mi
