#include "symbols/compressed_sections.h"

#include <elf.h>
#include <endian.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "storage/cached_tables.h"
#include "support/error.h"
#include "support/parallel.h"

namespace mi {
namespace {

constexpr uint32_t compressed_with_zstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack

struct UncompressedSection {
    std::shared_ptr<char[]> bytes;
    size_t size = 0;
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

UncompressedSection uncompress_section(const ElfFile& file, const ElfFile::Section& section) {
    constexpr uint64_t best_ratio = 1 << 15;
    const auto damaged = [&] {
        return Error("{} is damaged: {} cannot be uncompressed", file.path(), section.name);
    };

    // GNU's older form starts with "ZLIB" and the size.
    Elf64_Chdr header{ELFCOMPRESS_ZLIB, 0, 0, 0};
    const size_t header_size = has_gnu_compression(section) ? 4 + sizeof header.ch_size : sizeof header;
    if (section.bytes.size() < header_size) throw damaged();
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
    if (header.ch_size / best_ratio > packed.size()) throw damaged();

    UncompressedSection result{section_buffer(file, header.ch_size), header.ch_size};
    const auto fill = header.ch_type == compressed_with_zstd ? fill_from_zstd : fill_from_zlib;
    if (!fill({result.bytes.get(), result.size}, packed)) throw damaged();
    return result;
}

}  // namespace

bool is_compressed(const ElfFile::Section& section) {
    return section.is_compressed || has_gnu_compression(section);
}

Tables uncompressed(const ElfFile& file, const std::vector<ElfFile::Section>& sections) {
    std::vector<UncompressedSection> results(sections.size());
    std::vector<std::function<void()>> tasks;
    tasks.reserve(sections.size());
    for (size_t index = 0; index < sections.size(); index++)
        tasks.emplace_back([&, index] { results[index] = uncompress_section(file, sections[index]); });
    run_together(tasks);
    Tables tables;
    for (const auto& [bytes, size] : results) tables.add({bytes.get(), size}, bytes);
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
