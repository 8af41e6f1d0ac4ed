// Where the scan learns which blocks there are: from the library's ledger, or from glibc's own lists.
#pragma once

#include "scan/block_ranks.h"
#include "scan/modules.h"
#include "unwind/stack_table.h"

namespace mi::scan {

// The stacks that the snapshot needs. Workers may mark at the same time.
class StackMarks {
public:
    bool has(unwind::StackId stack) const { return marks_[stack].load(std::memory_order_relaxed); }

    // With its callers.
    void mark(unwind::StackId stack) {
        for (; stack != unwind::no_stack && !has(stack); stack = unwind::stack_table.caller_of(stack))
            marks_[stack].store(true, std::memory_order_relaxed);
    }

private:
    std::atomic<bool>* marks_ = system::scratch_array<std::atomic<bool>>(unwind::stack_table.end());
};

// The program's blocks, those allocated for the profiler, and the runtimes' overhead, each in address order.
struct HeapBlocks {
    ScratchVector<Range> programs, profilers, overhead;
    // Among the program's blocks: those with an overwritten trailer, and the largest size.
    ScratchVector<format::ObjectId> unsized;
    uint64_t largest = 0;
};

// Each is 0 where it is not recorded.
struct BlockOrigin {
    uint64_t slot = 0;
    unwind::StackId stack = unwind::no_stack;
    uint32_t birth = 0;
};

class HeapSource {
public:
    format::Allocator allocator() const { return allocator_; }

    // The parts of modules' data that belong to the allocator, in address order. Called before the modules
    // claim their memory.
    virtual ScratchVector<Range> parts_of_globals() const = 0;

    // Lists the blocks. Afterwards `ranks` has counted the program's blocks and no others.
    virtual HeapBlocks list_blocks(std::span<const uintptr_t> thread_pointers, BlockRanks& ranks,
                                   StackMarks& used_stacks) = 0;
    // Workers may ask at the same time.
    virtual BlockOrigin origin_of(Range block) const = 0;

    // Adds the allocator's settings.
    virtual void describe(format::MemoryRecord& memory) const = 0;
    // Writes the allocator's history or arenas, and then its gaps. `file_ids` maps a StackId to its id in the
    // file.
    virtual void write_state(const Modules& modules, const uint32_t* file_ids,
                             format::SnapshotWriter& writer) const = 0;

protected:
    explicit HeapSource(format::Allocator allocator) : allocator_(allocator) {}
    ~HeapSource() = default;

private:
    format::Allocator allocator_;
};

}  // namespace mi::scan
