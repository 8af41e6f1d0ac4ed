// The blocks of a process that glibc's malloc serves, for the scan.
#pragma once

#include <link.h>

#include "outside/glibc_heap/free_space.h"
#include "scan/heap_source.h"

namespace mi::glibc_heap {

// The image of the process that the scan reads.
class ScannedImage final : public HeapImage {
public:
    explicit ScannedImage(scan::AddressSpace& space);

    std::span<const Range> extents() const override { return extents_; }
    uintptr_t word(uintptr_t address) const override { return system::word_at(address); }
    uintptr_t distant_word(uintptr_t address) const override;
    void for_each_run(Range range, Pages wanted, const std::function<void(Range)>& visit) const override;

private:
    scan::AddressSpace& space_;
    std::vector<Range> extents_;
};

// libc's writable segment; empty if it cannot be read.
Range data_of(const link_map& libc);

class GlibcHeap final : public scan::HeapSource {
public:
    // Claims the allocator's memory.
    GlibcHeap(scan::AddressSpace& space, const link_map& libc);

    system::ScratchVector<Range> parts_of_globals() const override;
    scan::HeapBlocks list_blocks(std::span<const uintptr_t> thread_pointers, scan::BlockRanks& ranks,
                                 scan::StackMarks& used_stacks) override;
    scan::BlockOrigin origin_of(Range /*block*/) const override { return {}; }
    void describe(format::MemoryRecord& memory) const override;
    void write_state(const scan::Modules& modules, const uint32_t* file_ids,
                     format::SnapshotWriter& writer) const override;

private:
    std::vector<Range> thread_locals_of_libc(std::span<const uintptr_t> thread_pointers) const;

    ScannedImage image_;
    const link_map& libc_;
    HeapWalk walk_;
    std::vector<format::ArenaRecord> arenas_;
    uint64_t broken_lists_ = 0;
};

}  // namespace mi::glibc_heap
