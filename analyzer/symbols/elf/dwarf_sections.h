// libdw is given sections, not files, so that the results do not depend on which kinds of compression and of
// split DWARF its release supports.
#pragma once

#include <elfutils/libdw.h>

#include <list>
#include <map>
#include <span>

#include "cache/tables/cached_tables.h"
#include "symbols/elf/elf_file.h"

namespace mi {

// The DWARF sections of a file that the analysis uses, uncompressed. They go by their plain names, such as
// "info" for .debug_info, .zdebug_info or .debug_info.dwo.
class DwarfSections {
public:
    enum class Kind : uint8_t { whole, split };

    // `file` must outlive this. Throws an Error that names the file and the cause.
    DwarfSections(const ElfFile& file, Kind kind);

    // Empty if there is none. Those of a split file may be written to if it is patchable.
    std::span<char> operator[](const std::string& name) const;
    void set(const std::string& name, std::span<char> bytes) { sections_[name] = bytes; }
    void set_copy(const std::string& name, std::string_view bytes);

    // Gives a new handle, which lives as long as this. The sections must be final. Throws like the
    // constructor.
    Dwarf* open();

private:
    struct Handle {
        std::string headers;  // of the image
        std::unique_ptr<Elf, int (*)(Elf*)> image{nullptr, &elf_end};
        std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf{nullptr, &dwarf_end};
    };

    std::span<char> allocate(size_t size);

    const ElfFile& file_;
    std::map<std::string, std::span<char>> sections_;
    Tables uncompressed_;
    std::vector<std::shared_ptr<char[]>> buffers_;
    std::list<Handle> handles_;
};

// Below this size, DWARF is not worth caching, or reading on several threads.
inline constexpr uint64_t large_dwarf_size = 1 << 20;

// The cache key for tables computed from the DWARF of `file` and of the files at `other_paths`.
TableSource table_source_of(const ElfFile& file, std::vector<std::string> other_paths = {});

inline std::string_view as_text(std::span<const char> bytes) { return {bytes.data(), bytes.size()}; }

}  // namespace mi
