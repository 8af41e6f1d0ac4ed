// The snapshot's objects, and which of them an address points into.
//
// Blocks are numbered by address. The number of the last block that starts at or before an address is the
// count of live bits up to it: a stored count for the pages before, plus the bits of its own page.
#pragma once

#include <optional>

#include "format/records.h"
#include "ledger/live_map.h"
#include "ledger/trailer.h"
#include "scan/address_space.h"
#include "unwind/stack_table.h"

namespace mi::scan {

struct Target {
    format::ObjectId id;
    uint64_t offset;
};

struct Mapping {
    Range range;
    unwind::StackId stack;
    bool shared, file;
};

class Objects {
public:
    // Smaller blocks are zeroed by writing, so all their pages exist.
    static constexpr size_t may_be_untouched = size_t{16} << 10;

    // After all other memory has been claimed: what is left, the program has mapped.
    explicit Objects(const AddressSpace& space);

    // Of the bytes that were asked for.
    const ScratchVector<Range>& blocks() const { return blocks_; }
    const ScratchVector<Mapping>& mappings() const { return mappings_; }
    size_t count() const { return blocks_.size() + mappings_.size(); }

    uint64_t largest_block() const { return largest_block_; }
    // False if the program has overwritten its record.
    bool is_size_known(format::ObjectId block) const { return !std::ranges::binary_search(unsized_, block); }

    // Blocks that the loader allocated for the profiler's sake. They are not the program's, but the loader
    // links them with blocks that are.
    const ScratchVector<Range>& profilers_blocks() const { return profilers_blocks_; }

    bool is_stack_used(unwind::StackId stack) const { return used_stacks_[stack] != 0; }
    size_t overrun_blocks() const { return overrun_blocks_; }

    // A pointer just past a block's end counts: it may be the only one, as for an empty block.
    std::optional<Target> find(uintptr_t address) const {
        if (address - bounds_.begin > bounds_.end - bounds_.begin) [[likely]]
            return std::nullopt;
        const size_t before = blocks_up_to(address);
        if (before != 0 && address <= blocks_[before - 1].end) {
            return Target{static_cast<format::ObjectId>(before - 1), address - blocks_[before - 1].begin};
        }
        return find_in_mappings(address);
    }

private:
    size_t blocks_up_to(uintptr_t address) const {
        using ledger::Leaf;
        const Leaf* leaf = ledger::live_map.find(address);
        if (leaf == nullptr)
            return std::ranges::upper_bound(blocks_, address, {}, &Range::begin) - blocks_.begin();
        size_t count = blocks_before_page_[address >> Leaf::bits][Leaf::page_index(address)];
        const size_t last = Leaf::word_index(address);
        for (size_t word = last - last % Leaf::words_per_page; word < last; word++) {
            count += std::popcount(leaf->live[word].load(std::memory_order_relaxed));
        }
        return count +
               std::popcount(leaf->live[last].load(std::memory_order_relaxed) & (2 * Leaf::bit(address) - 1));
    }

    std::optional<Target> find_in_mappings(uintptr_t address) const;
    void add_block(ledger::Leaf& leaf, uintptr_t address, const AddressSpace& space);
    void add_mappings(const AddressSpace& space);
    void use_stack(unwind::StackId stack);

    ScratchVector<Range> blocks_;
    ScratchVector<Range> profilers_blocks_;
    ScratchVector<Mapping> mappings_;
    uint32_t** blocks_before_page_ = system::scratch_array<uint32_t*>(ledger::LiveMap::leaf_count);
    uint8_t* used_stacks_ = system::scratch_array<uint8_t>(unwind::stack_table.end());
    ScratchVector<format::ObjectId> unsized_;
    Range bounds_;
    uint64_t largest_block_ = 0;
    size_t overrun_blocks_ = 0;
};

// A trailer that the program has overwritten gives the whole slot, and no stack.
ledger::Record record_of(uintptr_t block, size_t slot, bool* overrun = nullptr);

}  // namespace mi::scan
