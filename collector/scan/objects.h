// The snapshot's objects, and which of them an address points into.
#pragma once

#include <optional>

#include "format/records.h"
#include "scan/address_space.h"
#include "scan/candidates.h"
#include "scan/declarations.h"
#include "scan/heap_source.h"
#include "scan/threads.h"

namespace mi::scan {

struct Target {
    format::ObjectId id;
    uint64_t offset;
};

struct Mapping {
    Range range;
    unwind::StackId stack;
    bool shared, file;
    bool precedes_file = false;  // a pointer to its end then belongs to the file mapping
};

class Objects {
public:
    // The library zeroes smaller blocks by writing, so all their pages exist. Blocks of this size or more may
    // have untouched pages.
    static constexpr size_t smallest_untouched = size_t{8} << 10;

    // Call this after all other memory has been claimed: whatever is left counts as the program's mappings.
    Objects(const AddressSpace& space, HeapSource& source, const Threads& threads);

    // The heap blocks, with their requested sizes, followed by the declared objects that are not whole heap
    // blocks.
    const ScratchVector<Range>& blocks() const { return blocks_; }
    const ScratchVector<Mapping>& mappings() const { return mappings_; }
    size_t count() const { return blocks_.size() + mappings_.size(); }

    size_t heap_block_count() const { return heap_block_count_; }
    Range range_of(format::ObjectId id) const {
        return id < blocks_.size() ? blocks_[id] : mappings_[id - blocks_.size()].range;
    }

    const Declarations& declarations() const { return declarations_; }
    // Null if it has none.
    const Declared* declaration_of(format::ObjectId id) const {
        return declared_of_ != nullptr && declared_of_[id] != 0 ? &declarations_.all()[declared_of_[id] - 1]
                                                                : nullptr;
    }
    bool is_managed(format::ObjectId id) const {
        return declaration_of(id) != nullptr && !declaration_of(id)->is_scanned();
    }
    bool is_piece(format::ObjectId id) const { return id >= heap_block_count_ && id < blocks_.size(); }
    // The bytes of the pieces in a block or mapping.
    uint64_t piece_bytes(format::ObjectId id) const { return piece_bytes_ != nullptr ? piece_bytes_[id] : 0; }

    unwind::StackId stack_of(format::ObjectId id) const;
    BlockOrigin origin_of(Range heap_block) const { return source_.origin_of(heap_block); }

    // Whether libmi.so recorded the blocks. Only then are their requested sizes and stacks known.
    bool has_ledger() const { return has_ledger_; }
    // How many bytes at the end of a heap block the program may not have asked for.
    uint64_t most_rounding(Range block) const {
        return has_ledger_ ? 0 : format::most_rounding(block.size());
    }

    uint64_t largest_block() const { return heap_.largest; }
    // False if the program has overwritten its record.
    bool is_size_known(format::ObjectId block) const {
        return !std::ranges::binary_search(heap_.unsized, block);
    }

    // Blocks that the loader allocated on the profiler's behalf. They are not the program's, but the loader
    // links them to blocks that are.
    const ScratchVector<Range>& profilers_blocks() const { return heap_.profilers; }

    // Likewise those that runtimes allocated to describe their heaps.
    const ScratchVector<Range>& overhead_blocks() const { return heap_.overhead; }

    bool is_stack_used(unwind::StackId stack) const { return used_stacks_.has(stack); }

    // For a pass over the objects in order: starts to fetch one that comes soon.
    void prefetch_after(format::ObjectId id) const {
        constexpr size_t distance = 24, most_bytes = 4 * system::cache_line;
        if (id + distance >= heap_block_count_) return;
        const Range block = blocks_[id + distance];
        system::prefetch({block.begin, std::min(block.end + format::trailer_size, block.begin + most_bytes)});
    }

    const Candidates& candidates() const { return candidates_; }

    // What a scanned word refers to.
    std::optional<Target> find(uintptr_t address) const {
        return has_declared_addresses_ ? find_among_declared(address) : find_undeclared(address);
    }

    enum class Wanted { all, blocks };
    static constexpr size_t batch_size = 128;

    // The same for up to `batch_size` words, whose cache misses then overlap. A word that refers to nothing
    // gets the id Scanner::no_object.
    void find_all(std::span<const uintptr_t> addresses, Wanted wanted, Target* targets) const;

private:
    std::optional<Target> find_undeclared(uintptr_t address) const {
        if (!candidates_.admit(address)) return std::nullopt;
        const auto block = find_in_last_of(ranks_.up_to(ledger::live_map.find(address), address), address);
        return block ? block : find_in_mappings(address);
    }

    // A pointer just past a block's end counts: it may be the only one, as for an empty block.
    std::optional<Target> find_in_last_of(format::ObjectId blocks, uintptr_t address) const {
        if (blocks == 0 || address > blocks_[blocks - 1].end) return std::nullopt;
        return Target{blocks - 1, address - blocks_[blocks - 1].begin};
    }

    std::optional<Target> find_in_mappings(uintptr_t address) const;
    void add_mappings(const AddressSpace& space);
    system::ValueBounds bounds() const;

    // In pieces.cpp:
    void add_declared(const AddressSpace& space);
    bool place(Declared& each, const AddressSpace& space);
    const Declared* piece_at(uintptr_t address) const;
    std::optional<Target> find_among_declared(uintptr_t address) const;

    const HeapSource& source_;
    const bool has_ledger_ = source_.allocator() == format::Allocator::jemalloc;
    Declarations declarations_;
    const bool has_declared_addresses_ = !declarations_.by_address().items().empty();
    uint32_t* declared_of_ = nullptr;  // by object: its place among the declarations, from 1
    uint64_t* piece_bytes_ = nullptr;
    StackMarks used_stacks_;
    BlockRanks ranks_;
    HeapBlocks heap_;
    ScratchVector<Range> blocks_ = heap_.programs;
    size_t heap_block_count_ = blocks_.size();
    ScratchVector<Mapping> mappings_;
    Candidates candidates_{{}};
};

}  // namespace mi::scan
