#include "scan/objects.h"

#include "declared/calls.h"
#include "scan/scanner.h"
#include "system/regions.h"

namespace mi::scan {

using system::Owner;

Objects::Objects(const AddressSpace& space, HeapSource& source, const Threads& threads)
    : source_(source), heap_(source.list_blocks(threads.thread_pointers(), ranks_, used_stacks_)) {
    for (const unwind::StackId stack : threads.origins_of_unjoined()) used_stacks_.mark(stack);
    add_mappings(space);
    candidates_ = Candidates(bounds());
    add_declared(space);
    // Scanned pieces may lie in globals and on stacks.
    if (has_declared_addresses_) candidates_ = Candidates(bounds());
    declared::for_each_call([this](const declared::Call& call) { used_stacks_.mark(call.stack); });
}

system::ValueBounds Objects::bounds() const {
    Range all{UINTPTR_MAX, 0};
    const auto include = [&all](Range first, Range last) {
        all = {std::min(all.begin, first.begin), std::max(all.end, last.end)};
    };
    if (heap_block_count_ > 0) include(blocks_[0], blocks_[heap_block_count_ - 1]);
    if (!mappings_.empty()) include(mappings_[0].range, mappings_.back().range);
    for (const Declared& each : declarations_.by_address().items()) {
        if (each.is_piece() && each.is_scanned()) include(each.range(), each.range());
    }
    return {all.begin, all.size()};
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
            // Start at the mapping's real start, even if that is a guard page: the program may keep a pointer
            // only to that.
            mappings_.push_back({{whole->range.begin, piece.range.end},
                                 piece.stack,
                                 area.shared,
                                 area.file && !area.name.starts_with("/dev/zero")});
            used_stacks_.mark(piece.stack);
        });
    }
    for (Mapping& mapping : mappings_) {
        const Area* next = space.area_at(mapping.range.end);
        mapping.precedes_file = next != nullptr && next->file;
    }
}

unwind::StackId Objects::stack_of(format::ObjectId id) const {
    if (id >= blocks_.size()) return mappings_[id - blocks_.size()].stack;
    if (id >= heap_block_count_) return declaration_of(id)->stack();
    return origin_of(blocks_[id]).stack;
}

void Objects::find_all(std::span<const uintptr_t> addresses, Wanted wanted, Target* targets) const {
    constexpr Target none{Scanner::no_object, 0};
    if (has_declared_addresses_) {
        for (const uintptr_t address : addresses) {
            const Target target = find_among_declared(address).value_or(none);
            *targets++ = wanted == Wanted::all || target.id < blocks_.size() ? target : none;
        }
        return;
    }
    for (const uintptr_t address : addresses) ranks_.prefetch(address);
    // Most pointers are to a block's start. Its live bit proves that, without a look at the list of blocks.
    uint8_t unproven[batch_size];
    size_t unproven_count = 0;
    for (size_t index = 0; index < addresses.size(); index++) {
        const uintptr_t address = addresses[index];
        const ledger::Leaf* leaf = ledger::live_map.find(address);
        targets[index] = {static_cast<format::ObjectId>(ranks_.up_to(leaf, address) - 1), 0};
        unproven[unproven_count] = index;
        unproven_count += leaf == nullptr || !leaf->is_live(address);
    }
    for (const size_t index : std::span(unproven, unproven_count)) {
        if (targets[index].id != none.id) __builtin_prefetch(&blocks_[targets[index].id]);
    }
    for (const size_t index : std::span(unproven, unproven_count)) {
        auto target = find_in_last_of(targets[index].id + 1, addresses[index]);
        if (!target && wanted == Wanted::all) target = find_in_mappings(addresses[index]);
        targets[index] = target.value_or(none);
    }
}

std::optional<Target> Objects::find_in_mappings(uintptr_t address) const {
    const Mapping* mapping = system::find_by_address(mappings_, address);
    // The top of a stack lies just past its mapping.
    if (mapping == nullptr) mapping = system::find_by_address(mappings_, address - 1);
    if (mapping == nullptr || (mapping->precedes_file && address == mapping->range.end)) return std::nullopt;
    return Target{static_cast<format::ObjectId>(blocks_.size() + (mapping - mappings_.begin())),
                  address - mapping->range.begin};
}

}  // namespace mi::scan
