// libdw is given sections, not files. So it reads the same in every release, whichever kinds of compression
// and of split DWARF that release knows.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <span>

#include "symbols/elf_file.h"

namespace mi {

// The DWARF sections of a file that the analysis uses, uncompressed. They go by their plain names, such as
// "info" for .debug_info, .zdebug_info or .debug_info.dwo.
class DwarfSections {
public:
    enum class Kind : uint8_t { whole, split };

    // `file` must outlive this. Throws an Error that names the file and the cause.
    DwarfSections(const ElfFile& file, Kind kind);

    // Empty if there is none. They may be written to if the file is patchable, or they were set as a copy.
    std::span<char> operator[](const std::string& name) const;
    void set(const std::string& name, std::span<char> bytes) { sections_[name] = bytes; }
    void set_copy(const std::string& name, std::string_view bytes);

    // Once, when the sections are final. The result lives as long as this. Throws like the constructor.
    Dwarf* open();

private:
    std::span<char> allocate(size_t size);
    std::span<char> uncompressed(const ElfFile::Section& section);

    const ElfFile& file_;
    std::map<std::string, std::span<char>> sections_;
    std::vector<std::unique_ptr<char[]>> buffers_;
    std::string headers_;  // of the image
    std::unique_ptr<Elf, int (*)(Elf*)> image_{nullptr, &elf_end};
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, &dwarf_end};
};

inline std::string_view as_text(std::span<const char> bytes) { return {bytes.data(), bytes.size()}; }

}  // namespace mi
