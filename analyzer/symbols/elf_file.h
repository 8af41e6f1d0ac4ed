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
    bool folded = false;  // the linker has made it one with a function of another name
};

class ElfFile {
public:
    // Null unless `path` is a regular ELF file that can be read.
    static std::unique_ptr<ElfFile> open(const std::string& path);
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
    bool has_dwarf() const;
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
    mutable std::optional<std::unordered_map<uint64_t, std::string_view>> imports_;
    mutable Dwarf_CFI_s* unwind_tables_ = nullptr;
};

std::string to_hex_digits(const void* bytes, size_t count);

}  // namespace mi
