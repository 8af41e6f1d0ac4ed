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
#include "scan/declarations.h"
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

    // The heap blocks, as far as they were asked for, and then the declared objects that are none.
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

    uint64_t largest_block() const { return largest_block_; }
    // False if the program has overwritten its record.
    bool is_size_known(format::ObjectId block) const { return !std::ranges::binary_search(unsized_, block); }

    // Blocks that the loader allocated for the profiler's sake. They are not the program's, but the loader
    // links them with blocks that are.
    const ScratchVector<Range>& profilers_blocks() const { return profilers_blocks_; }

    // Likewise those that runtimes allocated to describe their heaps.
    const ScratchVector<Range>& overhead_blocks() const { return overhead_blocks_; }

    bool is_stack_used(unwind::StackId stack) const { return used_stacks_[stack] != 0; }
    size_t overrun_blocks() const { return overrun_blocks_; }

    // What a scanned word refers to.
    std::optional<Target> find(uintptr_t address) const {
        return has_declared_addresses_ ? find_among_declared(address) : find_undeclared(address);
    }

private:
    // A pointer just past a block's end counts: it may be the only one, as for an empty block.
    std::optional<Target> find_undeclared(uintptr_t address) const {
        if (address - bounds_.begin > bounds_.end - bounds_.begin) [[likely]]
            return std::nullopt;
        const size_t before = blocks_up_to(address);
        if (before != 0 && address <= blocks_[before - 1].end) {
            return Target{static_cast<format::ObjectId>(before - 1), address - blocks_[before - 1].begin};
        }
        return find_in_mappings(address);
    }

    size_t blocks_up_to(uintptr_t address) const {
        using ledger::Leaf;
        const Leaf* leaf = ledger::live_map.find(address);
        if (leaf == nullptr)
            return std::ranges::upper_bound(blocks_.begin(), blocks_.begin() + heap_block_count_, address, {},
                                            &Range::begin) -
                   blocks_.begin();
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

    // In pieces.cpp:
    void add_declared(const AddressSpace& space);
    bool place(Declared& each, const AddressSpace& space);
    const Declared* piece_at(uintptr_t address) const;
    std::optional<Target> find_among_declared(uintptr_t address) const;

    Declarations declarations_;
    const bool has_declared_addresses_ = !declarations_.by_address().items().empty();
    uint32_t* declared_of_ = nullptr;  // by object: its place among the declarations, from 1
    uint64_t* piece_bytes_ = nullptr;
    size_t heap_block_count_ = 0;
    ScratchVector<Range> blocks_;
    ScratchVector<Range> profilers_blocks_, overhead_blocks_;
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
