#include "glibc_heap/mapped_chunks.h"

#include "glibc_heap/chunk.h"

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
        if (const uintptr_t end = end_by_header(image, room, block - header_size - room.begin); end > block)
            return MappedChunk{{room.begin, end}, {block, end}};
    }
    const uintptr_t end = end_by_header(image, room, 0);
    if (end <= room.begin) return std::nullopt;
    return MappedChunk{{room.begin, end}, {room.begin + header_size, end}};
}

}  // namespace mi::glibc_heap
