#include "system/scratch.h"

#include <sys/mman.h>

#include "system/kernel.h"

namespace mi::system {
namespace {

Range ranges[512];
size_t range_count = 0;

// Tables with an entry for each object are reached at random, which is slow with small pages.
void prefer_huge_pages(Range range) {
    constexpr size_t worth_it = size_t{16} << 20;
    if (range.size() >= worth_it) call(SYS_madvise, range.begin, range.size(), MADV_HUGEPAGE);
}

}  // namespace

void* try_map_scratch(size_t size) {
    void* memory = range_count < std::size(ranges) ? map_pages(size) : nullptr;
    if (memory == nullptr) return nullptr;
    // The flag keeps the kernel from merging this with a neighbour whose resident size is to be measured.
    call(SYS_madvise, memory, size, MADV_DONTDUMP);
    ranges[range_count++] = {address_of(memory), page_up(address_of(memory) + size)};
    prefer_huge_pages(ranges[range_count - 1]);
    return memory;
}

void* grow_scratch(void* memory, size_t size) {
    if (memory == nullptr) {
        if (void* fresh = try_map_scratch(size)) return fresh;
    }
    for (Range& range : std::span(ranges, range_count)) {
        if (range.begin != address_of(memory)) continue;
        const long moved = call(SYS_mremap, memory, range.size(), size, MREMAP_MAYMOVE);
        if (failed(moved)) break;
        range = {static_cast<uintptr_t>(moved), page_up(moved + size)};
        prefer_huge_pages(range);
        return pointer_to(range.begin);
    }
    exit_process(exit_out_of_memory);
}

std::span<const Range> scratch_ranges() { return {ranges, range_count}; }

void release_all_scratch() {
    for (const Range& range : scratch_ranges()) call(SYS_munmap, range.begin, range.size());
    range_count = 0;
}

}  // namespace mi::system
