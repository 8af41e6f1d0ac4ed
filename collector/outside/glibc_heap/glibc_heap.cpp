#include "outside/glibc_heap/glibc_heap.h"

#include <cstring>

#include "system/elf_image.h"
#include "system/glibc_layout.h"
#include "system/regions.h"

namespace mi::glibc_heap {

ScannedImage::ScannedImage(scan::AddressSpace& space) : space_(space) {
    for (const system::Area& area : space.areas()) {
        const bool is_anonymous = !area.file || area.huge_tlb;
        if (!is_anonymous || area.shared || area.device || space.is_hidden(area.range.begin)) continue;
        if (extents_.empty() || extents_.back().end != area.range.begin) extents_.push_back(area.range);
        extents_.back().end = area.range.end;
    }
}

uintptr_t ScannedImage::distant_word(uintptr_t address) const {
    uintptr_t value = 0;
    memcpy(&value, space_.peek({address, address + sizeof value}), sizeof value);
    return value;
}

void ScannedImage::for_each_run(Range range, Pages wanted, const std::function<void(Range)>& visit) const {
    space_.for_each_run(range, wanted, std::cref(visit));
}

Range data_of(const link_map& libc) {
    const auto image = system::ElfImage::of(libc);
    Range data;
    for (const auto& segment : image ? image->segments() : std::span<const system::ElfImage::Segment>()) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0)
            data = {image->range(segment).begin, image->range(segment).begin + segment.p_filesz};
    }
    return system::is_readable(data.begin) && system::is_readable(data.end - sizeof(void*)) ? data : Range{};
}

GlibcHeap::GlibcHeap(scan::AddressSpace& space, const link_map& libc)
    : HeapSource(format::Allocator::glibc),
      image_(space),
      libc_(libc),
      walk_(walk_heap(image_, data_of(libc))) {
    for (const Range range : walk_.owned) system::claim_region({range, system::Owner::allocator});
}

// The main arena's bins point at the headers of free chunks. Those overlap the end of the preceding block,
// and would count as references to it.
system::ScratchVector<Range> GlibcHeap::parts_of_globals() const {
    system::ScratchVector<Range> parts;
    if (!walk_.arenas.all.empty()) parts.push_back(walk_.arenas.all[0].state);
    return parts;
}

std::vector<Range> GlibcHeap::thread_locals_of_libc(std::span<const uintptr_t> thread_pointers) const {
    const auto* segment = system::ElfImage::of(libc_)->find(PT_TLS);
    const uintptr_t offset = system::glibc::static_tls_offset(libc_);
    std::vector<Range> blocks;
    for (const uintptr_t pointer : thread_pointers) {
        if (segment == nullptr || offset == 0 || offset % sizeof(void*) != 0) break;
        const Range block{pointer - offset, pointer - offset + std::min(segment->p_memsz, offset)};
        if (system::is_readable(block.begin)) blocks.push_back(block);
    }
    return blocks;
}

scan::HeapBlocks GlibcHeap::list_blocks(std::span<const uintptr_t> thread_pointers, scan::BlockRanks& ranks,
                                        scan::StackMarks& /*used_stacks*/) {
    const Uses uses = find_uses(image_, walk_, thread_locals_of_libc(thread_pointers));
    arenas_ = measure_arenas(image_, walk_, uses);
    broken_lists_ = uses.broken_lists + (walk_.arenas.is_list_broken ? 1 : 0);

    scan::HeapBlocks blocks;
    size_t kept = 0;
    for (size_t index = 0; index < walk_.blocks.size(); index++) {
        if (uses.of_block[index] != Use::program) continue;
        const Range block = walk_.blocks[kept++] = walk_.blocks[index];
        blocks.largest = std::max(blocks.largest, block.size());
        scan::BlockRanks::note_start(block.begin);
    }
    walk_.blocks.resize(kept);
    blocks.programs = walk_.blocks;
    ranks.count([](uintptr_t, uint32_t) {});
    return blocks;
}

void GlibcHeap::describe(format::MemoryRecord& memory) const {
    // A program turns a threshold off by setting it to -1.
    const auto bounded = [](uint64_t value) { return std::min(value, uint64_t{1} << system::address_bits); };
    if (const auto& parameters = walk_.arenas.parameters)
        memory.settings = {bounded(parameters->mmap_threshold), bounded(parameters->trim_threshold),
                           bounded(parameters->arena_max)};
}

void GlibcHeap::write_state(const scan::Modules& /*modules*/, const uint32_t* /*file_ids*/,
                            format::SnapshotWriter& writer) const {
    for (const format::ArenaRecord& arena : arenas_) writer.arena(arena);
    if (walk_.unwalked_bytes != 0) writer.gap({format::GapKind::unwalked, walk_.unwalked_bytes});
    if (broken_lists_ != 0) writer.gap({format::GapKind::broken_lists, broken_lists_});
}

}  // namespace mi::glibc_heap
