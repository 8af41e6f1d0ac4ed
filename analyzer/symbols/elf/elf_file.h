#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

struct Elf;
struct Dwarf_CFI_s;  // NOLINT(readability-identifier-naming): libdw's name

namespace mi {

// The names point into the file's mapping.
struct Symbol {
    enum class Kind : uint8_t { function, variable, thread_local_variable };
    uint64_t start = 0;
    uint64_t size = 0;
    std::string_view name;
    std::string_view source_file;  // only for a local symbol, and not always
    Kind kind = Kind::function;
    bool global = false;
    bool folded = false;  // the linker has merged it with an identical function of another name
};

class ElfFile {
public:
    // The bytes of a patchable file may be changed in memory.
    enum class Access : uint8_t { read_only, patchable };
    // Null unless `path` is a regular ELF file that can be read.
    static std::unique_ptr<ElfFile> open(const std::string& path, Access access = Access::read_only);
    explicit ElfFile(Elf* elf, std::string path) : elf_(elf), path_(std::move(path)) {}
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;
    ~ElfFile();

    Elf* handle() const { return elf_; }
    const std::string& path() const { return path_; }

    std::string build_id() const;  // in hexadecimal; empty if it has none
    uint64_t checksum() const;     // as the snapshot format defines it
    uint32_t crc() const;          // as a debug link states it

    struct DebugLink {
        std::string name;
        uint32_t crc = 0;
    };
    std::optional<DebugLink> debug_link() const;
    bool is_truncated() const;

    struct Section {
        std::string_view name;
        std::string_view bytes;
        bool is_compressed = false;
    };
    // Those whose bytes are in the file.
    std::vector<Section> sections() const;
    bool has_dwarf() const;
    // The file in .gnu_debugdata, where Fedora keeps the symbols that are not dynamic. Null if there is none;
    // throws if it is damaged.
    std::unique_ptr<ElfFile> embedded_symbol_file() const;

    // From a loaded address to the end of its segment; empty if none has it.
    std::string_view bytes_at(uint64_t address) const;
    // The symbol that the loader stores at `slot`; empty if none.
    std::string_view import_at(uint64_t slot) const;
    Dwarf_CFI_s* unwind_tables() const;  // null if it has none

    enum class Table : uint8_t { full, dynamic };
    // Those that the file defines and gives a size.
    std::vector<Symbol> symbols(Table table) const;

    bool has_interpreter() const;
    std::vector<std::string> needed_libraries() const;
    bool same_architecture(const ElfFile& other) const;

private:
    std::string_view bytes() const;

    Elf* elf_;
    std::string path_;
    std::vector<char> image_;  // of a file that is only in memory
    mutable std::optional<std::unordered_map<uint64_t, std::string_view>> imports_;
    mutable Dwarf_CFI_s* unwind_tables_ = nullptr;
};

// What is wrong with the file at `path`, as a sentence that names it. `file` is the result of opening it.
// Empty if the file is intact, or does not exist.
std::string fault_of(const std::string& path, const ElfFile* file);

std::string to_hex_digits(const void* bytes, size_t count);

}  // namespace mi
