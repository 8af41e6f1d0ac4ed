#include "outside/glibc_heap/mapped_chunks.h"

#include "outside/glibc_heap/chunk.h"

namespace mi::glibc_heap {
namespace {

// Where the mapping ends, if a header `offset` bytes into it says so. Its first word is that offset. From
// glibc 2.43 on, that has a flag for huge pages, and the size leaves out 16 bytes.
uintptr_t end_by_header(const HeapImage& image, Range room, uintptr_t offset) {
    constexpr uintptr_t flags = 7, only_mapped = 2, huge_pages = 1;
    const uintptr_t chunk = room.begin + offset;
    const SizeField field{image.distant_word(chunk + word)};
    if ((field.bits & flags) != only_mapped || field.size() > room.end - chunk ||
        (image.distant_word(chunk) & ~huge_pages) != offset)
        return 0;
    const uintptr_t end = system::page_up(chunk + field.size()), spare = end - chunk - field.size();
    return spare == 0 || spare == header_size ? end : 0;
}

std::optional<MappedChunk> chunk_with_block(const HeapImage& image, Range room, uintptr_t block) {
    const uintptr_t end = end_by_header(image, room, block - header_size - room.begin);
    return end > block ? std::optional(MappedChunk{{room.begin, end}, {block, end}}) : std::nullopt;
}

// Finds an aligned chunk that realloc has moved. Its block still starts at a page boundary, but may have lost
// any larger alignment. Nothing has been written between the two headers.
std::optional<MappedChunk> moved_chunk_in(const HeapImage& image, Range room, uintptr_t reach) {
    constexpr int most_pages = 1024;
    int pages = 0;
    uintptr_t block = 0;
    image.for_each_run({room.begin, room.begin + reach}, Pages::written, [&](Range run) {
        for (uintptr_t end = system::page_down(run.begin) + system::page_size;
             block == 0 && end <= run.end && pages++ < most_pages; end += system::page_size)
            block = image.distant_word(end - word) != 0 ? end : 0;
    });
    return block != 0 ? chunk_with_block(image, room, block) : std::nullopt;
}

}  // namespace

// memalign writes a second header before the aligned block. realloc then keeps only that one up to date.
std::optional<MappedChunk> mapped_chunk_in(const HeapImage& image, Range room) {
    const SizeField first{image.distant_word(room.begin + word)};
    if (!first.is_mapped() || first.size() < system::page_size - header_size ||
        (first.size() + header_size) % system::page_size > header_size || image.distant_word(room.begin) > 1)
        return std::nullopt;
    const uintptr_t reach = std::min(first.size(), room.size());
    for (uintptr_t alignment = smallest_chunk; alignment < reach; alignment *= 2) {
        const uintptr_t aligned = (room.begin + header_size + alignment - 1) & ~(alignment - 1);
        // What is cut off must be as large as a chunk.
        const uintptr_t block =
            aligned - header_size - room.begin >= smallest_chunk ? aligned : aligned + alignment;
        if (block - room.begin >= reach) break;
        if (const auto chunk = chunk_with_block(image, room, block)) return chunk;
    }
    if (const auto chunk = moved_chunk_in(image, room, system::page_down(reach))) return chunk;
    return chunk_with_block(image, room, room.begin + header_size);
}

}  // namespace mi::glibc_heap
