#include "scan/objects.h"

#include "declared/calls.h"
#include "system/regions.h"

namespace mi::scan {

using ledger::Leaf;
using system::Owner;

ledger::Record record_of(uintptr_t block, size_t slot, bool* overrun) {
    const auto record = ledger::trailer::read(block, slot);
    if (record && (record->stack == unwind::no_stack || record->stack >= unwind::overhead_stack ||
                   unwind::stack_table.has(record->stack))) {
        return *record;
    }
    if (overrun != nullptr) *overrun = true;
    return {slot - format::trailer_size, unwind::no_stack, 0};
}

Objects::Objects(const AddressSpace& space) {
    // One table for all leaves, since scratch memory comes in a limited number of pieces.
    size_t leaves = 0;
    ledger::live_map.for_each_leaf([&leaves](const Leaf&, uintptr_t) { leaves++; });
    auto* counts = system::scratch_array<uint32_t>(leaves * Leaf::pages);
    ledger::live_map.for_each_leaf([&](Leaf& leaf, uintptr_t first) {
        blocks_before_page_[first >> Leaf::bits] = counts;
        for (uintptr_t page = first; page < first + Leaf::span; page += system::page_size) {
            *counts++ = blocks_.size();
            leaf.for_each_in_page(page, [&](uintptr_t block) { add_block(leaf, block, space); });
        }
    });
    heap_block_count_ = blocks_.size();
    add_mappings(space);

    bounds_ = blocks_.empty() ? Range{UINTPTR_MAX, 0} : Range{blocks_[0].begin, blocks_.back().end};
    if (!mappings_.empty()) {
        bounds_ = {std::min(bounds_.begin, mappings_[0].range.begin),
                   std::max(bounds_.end, mappings_.back().range.end)};
    }
    if (count() == 0) bounds_ = {};
    add_declared(space);
    declared::for_each_call([this](const declared::Call& call) { use_stack(call.stack); });
}

void Objects::add_block(Leaf& leaf, uintptr_t address, const AddressSpace& space) {
    const size_t slot = leaf.slot_size(address);
    bool overrun = false;
    const ledger::Record record = record_of(address, slot, &overrun);
    if (overrun && !space.is_hidden(address + slot - 1)) overrun_blocks_++;
    if (record.stack >= unwind::overhead_stack) {
        leaf.mark_dead(address);
        (record.stack == unwind::overhead_stack ? overhead_blocks_ : profilers_blocks_)
            .push_back({address, address + record.size});
        return;
    }
    if (overrun) unsized_.push_back(blocks_.size());
    largest_block_ = std::max(largest_block_, record.size);
    blocks_.push_back({address, address + record.size});
    use_stack(record.stack);
}

void Objects::add_mappings(const AddressSpace& space) {
    for (const Area& area : space.areas()) {
        // Memory that has been written and then protected may hold pointers too.
        if (area.device || !(area.writable || AddressSpace::may_hold_data(area))) continue;
        system::for_each_piece(area.range, [&](const system::Region& piece) {
            if (piece.owner != Owner::program && piece.owner != Owner::nobody) return;
            // One call's mapping stays one object, whatever mprotect has done to it since.
            const auto whole = piece.owner == Owner::program ? system::region_from(piece.range.begin) : piece;
            if (!mappings_.empty() && whole->range.contains(mappings_.back().range.begin)) {
                mappings_.back().range.end = piece.range.end;
                return;
            }
            mappings_.push_back(
                {piece.range, piece.stack, area.shared, area.file && !area.name.starts_with("/dev/zero")});
            use_stack(piece.stack);
        });
    }
}

void Objects::use_stack(unwind::StackId stack) {
    for (; stack != unwind::no_stack && used_stacks_[stack] == 0; stack = unwind::stack_table[stack].parent) {
        used_stacks_[stack] = 1;
    }
}

std::optional<Target> Objects::find_in_mappings(uintptr_t address) const {
    const Mapping* mapping = system::find_by_address(mappings_, address);
    if (mapping == nullptr) return std::nullopt;
    return Target{static_cast<format::ObjectId>(blocks_.size() + (mapping - mappings_.begin())),
                  address - mapping->range.begin};
}

}  // namespace mi::scan
