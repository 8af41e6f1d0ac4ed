#include "symbols/elf/compressed_sections.h"

#include <elf.h>
#include <endian.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/parallel.h"

namespace mi {
namespace {

constexpr uint32_t compressed_with_zstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack

struct PackedSection {
    std::string_view name;
    std::string_view bytes;  // without the header
    uint64_t full_size = 0;
    bool is_zstd = false;
};

bool has_gnu_compression(const ElfFile::Section& section) { return section.name.starts_with(".z"); }

// libdeflate is over twice as fast as zlib.
bool fill_from_zlib(std::span<char> bytes, std::string_view packed) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
        libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
    if (!decompressor) throw std::bad_alloc();
    return libdeflate_zlib_decompress(decompressor.get(), packed.data(), packed.size(), bytes.data(),
                                      bytes.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

bool fill_from_zstd(std::span<char> bytes, std::string_view packed) {
    return ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) == bytes.size();
}

Error damage_in(const ElfFile& file, std::string_view section) {
    return Error("{} is damaged: {} cannot be uncompressed", file.path(), section);
}

PackedSection read_compression_header(const ElfFile& file, const ElfFile::Section& section) {
    constexpr uint64_t best_ratio = 1 << 15;

    // GNU's older form starts with "ZLIB" and the size.
    Elf64_Chdr header{ELFCOMPRESS_ZLIB, 0, 0, 0};
    const size_t header_size = has_gnu_compression(section) ? 4 + sizeof header.ch_size : sizeof header;
    if (section.bytes.size() < header_size) throw damage_in(file, section.name);
    if (has_gnu_compression(section)) {
        std::memcpy(&header.ch_size, section.bytes.data() + 4, sizeof header.ch_size);
        header.ch_size = be64toh(header.ch_size);
    } else {
        std::memcpy(&header, section.bytes.data(), sizeof header);
    }
    if (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != compressed_with_zstd)
        throw Error("{} has {} in an unknown compression, of type {}", file.path(), section.name,
                    header.ch_type);
    const std::string_view packed = section.bytes.substr(header_size);
    if (header.ch_size / best_ratio > packed.size()) throw damage_in(file, section.name);
    return {section.name, packed, header.ch_size, header.ch_type == compressed_with_zstd};
}

void uncompress_into(const std::vector<std::span<char>>& tables, const ElfFile& file,
                     const std::vector<PackedSection>& sections) {
    std::vector<std::function<void()>> tasks;
    tasks.reserve(sections.size());
    for (size_t index = 0; index < sections.size(); index++) {
        tasks.emplace_back([&, index] {
            const PackedSection& section = sections[index];
            const auto fill = section.is_zstd ? fill_from_zstd : fill_from_zlib;
            if (!fill(tables[index], section.bytes)) throw damage_in(file, section.name);
        });
    }
    run_together(tasks);
}

}  // namespace

bool is_compressed(const ElfFile::Section& section) {
    return section.is_compressed || has_gnu_compression(section);
}

Tables uncompressed(const ElfFile& file, const std::vector<ElfFile::Section>& sections,
                    const TableSource& source) {
    constexpr std::string_view kind = "sections";
    if (std::optional<Tables> known = load_tables(kind, source)) return std::move(*known);
    std::vector<PackedSection> packed;
    std::vector<uint64_t> sizes;
    for (const ElfFile::Section& section : sections) {
        packed.push_back(read_compression_header(file, section));
        sizes.push_back(packed.back().full_size);
    }
    const auto fill = [&](const std::vector<std::span<char>>& tables) {
        uncompress_into(tables, file, packed);
    };
    if (std::optional<Tables> stored = store_tables(kind, source, sizes, fill)) return std::move(*stored);

    Tables tables;
    std::vector<std::span<char>> buffers;
    for (const uint64_t size : sizes) {
        const std::shared_ptr<char[]> buffer = section_buffer(file, size);
        buffers.emplace_back(buffer.get(), size);
        tables.add({buffer.get(), size}, buffer);
    }
    fill(buffers);
    return tables;
}

// libdw may read a few bytes past the end of a damaged section.
std::shared_ptr<char[]> section_buffer(const ElfFile& file, size_t size) {
    char* bytes = new (std::nothrow) char[size + table_margin];
    if (bytes == nullptr) throw Error("{} has a section that does not fit in memory", file.path());
    std::fill_n(bytes + size, table_margin, 0);
    return std::shared_ptr<char[]>(bytes);
}

}  // namespace mi
