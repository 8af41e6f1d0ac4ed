#pragma once

#include "cache/tables/cached_tables.h"
#include "symbols/elf/elf_file.h"

namespace mi {

bool is_compressed(const ElfFile::Section& section);

// Decompresses these sections of `file` into one table each, cached under `source`. Throws an Error that
// names the file and the cause.
Tables uncompressed(const ElfFile& file, const std::vector<ElfFile::Section>& sections,
                    const TableSource& source);

// Memory for a section of `file`, with zeros after it. Throws likewise.
std::shared_ptr<char[]> section_buffer(const ElfFile& file, size_t size);

}  // namespace mi
