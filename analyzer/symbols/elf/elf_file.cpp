#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <lzma.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "support/descriptor.h"
#include "support/error.h"

namespace mi {
namespace {

std::vector<GElf_Phdr> segments_of(Elf* elf) {
    std::vector<GElf_Phdr> segments;
    GElf_Phdr segment;
    while (gelf_getphdr(elf, static_cast<int>(segments.size()), &segment) != nullptr) {
        segments.push_back(segment);
    }
    return segments;
}

template <class Visit>
void for_sections(Elf* elf, uint32_t type, Visit visit) {
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr;
         section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) visit(section, header);
    }
}

std::string_view string_at(Elf* elf, size_t section, size_t offset) {
    const char* text = elf_strptr(elf, section, offset);
    return text != nullptr ? text : "";
}

std::optional<Symbol::Kind> kind_of(const GElf_Sym& symbol) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC) return Symbol::Kind::function;
    if (type == STT_OBJECT) return Symbol::Kind::variable;
    if (type == STT_TLS) return Symbol::Kind::thread_local_variable;
    return std::nullopt;
}

// Empty if it is damaged. An xz stream does not start with its size.
std::vector<char> from_xz(std::string_view packed) {
    constexpr size_t largest = size_t{1} << 30;
    for (size_t room = 8 * packed.size() + 1; room < largest; room *= 4) {
        std::vector<char> bytes(room);
        uint64_t memory = largest;
        size_t read = 0, written = 0;
        const lzma_ret status = lzma_stream_buffer_decode(
            &memory, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &read, packed.size(),
            reinterpret_cast<uint8_t*>(bytes.data()), &written, room);
        bytes.resize(written);
        if (status != LZMA_BUF_ERROR) return bytes;
    }
    return {};
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path, Access access) {
    // The path comes from a snapshot. Opening a pipe or a device could hang, or do worse.
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
    const Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    elf_version(EV_CURRENT);
    Elf* elf = elf_begin(descriptor.get(),
                         access == Access::patchable ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ_MMAP, nullptr);
    if (elf == nullptr) return nullptr;
    auto file = std::make_unique<ElfFile>(elf, path);
    // From here on libelf does without the descriptor, of which a thousand modules would take too many.
    if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0) return nullptr;
    return file;
}

ElfFile::~ElfFile() {
    dwarf_cfi_end(unwind_tables_);
    elf_end(elf_);
}

std::string_view ElfFile::bytes_at(uint64_t address) const {
    for (const GElf_Phdr& segment : segments_of(elf_)) {
        const uint64_t into = address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || into >= segment.p_filesz) continue;
        return bytes().substr(std::min<uint64_t>(segment.p_offset + into, bytes().size()),
                              segment.p_filesz - into);
    }
    return {};
}

std::string_view ElfFile::import_at(uint64_t slot) const {
    if (!imports_) {
        imports_.emplace();
        for_sections(elf_, SHT_RELA, [&](Elf_Scn* section, const GElf_Shdr& header) {
            Elf_Scn* table = elf_getscn(elf_, header.sh_link);
            GElf_Shdr table_header;
            if (gelf_getshdr(table, &table_header) == nullptr) return;
            Elf_Data *relocations = elf_getdata(section, nullptr), *symbols = elf_getdata(table, nullptr);
            GElf_Rela relocation;
            GElf_Sym symbol;
            for (int i = 0; gelf_getrela(relocations, i, &relocation) != nullptr; i++) {
                const auto index = static_cast<int>(GELF_R_SYM(relocation.r_info));
                if (index == 0 || gelf_getsym(symbols, index, &symbol) == nullptr) continue;
                (*imports_)[relocation.r_offset] = string_at(elf_, table_header.sh_link, symbol.st_name);
            }
        });
    }
    const auto found = imports_->find(slot);
    return found != imports_->end() ? found->second : "";
}

Dwarf_CFI_s* ElfFile::unwind_tables() const {
    if (unwind_tables_ == nullptr) unwind_tables_ = dwarf_getcfi_elf(elf_);
    return unwind_tables_;
}

std::string_view ElfFile::bytes() const {
    size_t size = 0;
    const char* start = elf_rawfile(elf_, &size);
    return {start, size};
}

std::string ElfFile::build_id() const {
    const void* id = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id);
    return size > 0 ? to_hex_digits(id, size) : "";
}

uint64_t ElfFile::checksum() const {
    uint64_t sum = 0;
    for (const GElf_Phdr& segment : segments_of(elf_)) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
        const auto content = bytes().substr(std::min(segment.p_offset, bytes().size()), segment.p_filesz);
        sum = XXH3_64bits_withSeed(content.data(), content.size(), sum);
    }
    return sum;
}

uint32_t ElfFile::crc() const {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes().data()), bytes().size());
}

std::optional<ElfFile::DebugLink> ElfFile::debug_link() const {
    GElf_Word crc = 0;
    const char* name = dwelf_elf_gnu_debuglink(elf_, &crc);
    return name != nullptr ? std::optional(DebugLink{name, crc}) : std::nullopt;
}

// Linkers put the table of sections last, and libelf takes a file without it for one that has no sections.
bool ElfFile::is_truncated() const {
    GElf_Ehdr header;
    if (gelf_getehdr(elf_, &header) == nullptr) return true;
    const auto is_cut = [this](uint64_t offset, uint64_t size) {
        return offset > bytes().size() || size > bytes().size() - offset;
    };
    bool found = is_cut(header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize);
    for_sections(elf_, SHT_PROGBITS, [&](Elf_Scn*, const GElf_Shdr& section) {
        found = found || is_cut(section.sh_offset, section.sh_size);
    });
    return found;
}

std::vector<ElfFile::Section> ElfFile::sections() const {
    std::vector<Section> sections;
    size_t names = 0;
    if (elf_getshdrstrndx(elf_, &names) != 0) return sections;
    for_sections(elf_, SHT_PROGBITS, [&](Elf_Scn*, const GElf_Shdr& header) {
        sections.push_back({string_at(elf_, names, header.sh_name),
                            bytes().substr(std::min(header.sh_offset, bytes().size()), header.sh_size),
                            (header.sh_flags & SHF_COMPRESSED) != 0});
    });
    return sections;
}

bool ElfFile::has_dwarf() const {
    return std::ranges::any_of(sections(), [](const Section& section) {
        return section.name == ".debug_info" || section.name == ".zdebug_info";
    });
}

std::unique_ptr<ElfFile> ElfFile::embedded_symbol_file() const {
    const std::vector<Section> all = sections();
    const auto section = std::ranges::find(all, ".gnu_debugdata", &Section::name);
    if (section == all.end()) return nullptr;
    std::vector<char> image = from_xz(section->bytes);
    auto file = std::make_unique<ElfFile>(elf_memory(image.data(), image.size()), path_);
    file->image_ = std::move(image);
    if (elf_kind(file->elf_) != ELF_K_ELF) throw Error("{} is damaged: .gnu_debugdata cannot be read", path_);
    return file;
}

std::vector<Symbol> ElfFile::symbols(Table table) const {
    std::vector<Symbol> symbols;
    for_sections(
        elf_, table == Table::full ? SHT_SYMTAB : SHT_DYNSYM, [&](Elf_Scn* section, GElf_Shdr& header) {
            Elf_Data* data = elf_getdata(section, nullptr);
            std::string_view source_file;
            GElf_Sym entry;
            for (int i = 0; gelf_getsym(data, i, &entry) != nullptr; i++) {
                const std::string_view name = string_at(elf_, header.sh_link, entry.st_name);
                if (GELF_ST_TYPE(entry.st_info) == STT_FILE) source_file = name;
                const auto kind = kind_of(entry);
                const bool defined = entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS;
                if (!kind || !defined || entry.st_size == 0 || name.empty()) continue;
                const bool global = GELF_ST_BIND(entry.st_info) != STB_LOCAL;
                // Linkers list hidden symbols as local ones, after whichever file came last.
                const bool follows_its_file = !global && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT;
                symbols.push_back({entry.st_value, entry.st_size, name.substr(0, name.find('@')),
                                   follows_its_file ? source_file : "", *kind, global});
            }
        });
    return symbols;
}

bool ElfFile::has_interpreter() const {
    const auto is_interpreter = [](const GElf_Phdr& segment) { return segment.p_type == PT_INTERP; };
    return std::ranges::any_of(segments_of(elf_), is_interpreter);
}

std::vector<std::string> ElfFile::needed_libraries() const {
    std::vector<std::string> names;
    for_sections(elf_, SHT_DYNAMIC, [&](Elf_Scn* section, const GElf_Shdr& header) {
        Elf_Data* data = elf_getdata(section, nullptr);
        GElf_Dyn entry;
        for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr; i++) {
            if (entry.d_tag == DT_NEEDED)
                names.emplace_back(string_at(elf_, header.sh_link, entry.d_un.d_val));
        }
    });
    return names;
}

bool ElfFile::same_architecture(const ElfFile& other) const {
    GElf_Ehdr mine, theirs;
    return gelf_getehdr(elf_, &mine) != nullptr && gelf_getehdr(other.elf_, &theirs) != nullptr &&
           mine.e_machine == theirs.e_machine && mine.e_ident[EI_CLASS] == theirs.e_ident[EI_CLASS];
}

std::string fault_of(const std::string& path, const ElfFile* file) {
    if (file != nullptr) return file->is_truncated() ? path + " is truncated" : "";
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
    if (access(path.c_str(), R_OK) != 0) return fmt::format("{} cannot be read: {}", path, strerror(errno));
    return path +
           (status.st_size < static_cast<off_t>(sizeof(Elf64_Ehdr)) ? " is truncated" : " is no ELF file");
}

std::string to_hex_digits(const void* bytes, size_t count) {
    std::string digits;
    for (size_t i = 0; i < count; i++) digits += fmt::format("{:02x}", static_cast<const uint8_t*>(bytes)[i]);
    return digits;
}

}  // namespace mi
