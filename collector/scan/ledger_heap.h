// The blocks that the library has recorded.
#pragma once

#include "scan/heap_source.h"

namespace mi::scan {

class LedgerHeap final : public HeapSource {
public:
    // `blind_spot` is what keeps the profiler from seeing the heap, if anything does.
    LedgerHeap(const AddressSpace& space, const std::optional<format::GapRecord>& blind_spot)
        : HeapSource(format::Allocator::jemalloc), space_(space), blind_spot_(blind_spot) {}

    ScratchVector<Range> parts_of_globals() const override;
    HeapBlocks list_blocks(std::span<const uintptr_t> thread_pointers, BlockRanks& ranks,
                           StackMarks& used_stacks) override;
    BlockOrigin origin_of(Range block) const override;
    void describe(format::MemoryRecord& memory) const override;
    void write_state(const Modules& modules, const uint32_t* file_ids,
                     format::SnapshotWriter& writer) const override;

private:
    const AddressSpace& space_;
    std::optional<format::GapRecord> blind_spot_;
    size_t overrun_count_ = 0;
};

}  // namespace mi::scan
