// Allocates heap blocks from jemalloc, zeroes them and records them. A block's "slot" is the memory that is
// set aside for it, trailer included. Everything here runs inside the program's call.
//
// A snapshot may stop a thread at any instruction. So a block is marked live only when its slot is zeroed and
// its trailer written, and is marked dead before jemalloc can give the slot to another thread.
//
// A block takes over the reference to its stack that unwind::capture took, and drops it once no snapshot can
// see the stack's id.
//
// Blocks are zeroed because pointers left in recycled memory would be mistaken for references.
#pragma once

#include <cstring>

#include "declared/objects.h"
#include "ledger/ages.h"
#include "ledger/heap_size.h"
#include "ledger/jemalloc.h"
#include "ledger/live_map.h"
#include "ledger/sampler.h"
#include "ledger/trailer.h"

namespace mi::ledger {

inline constexpr size_t largest_request = size_t{1} << (system::address_bits - 1);
// Slots up to this size are zeroed by writing. A larger one has pages that the program may never touch, and
// that should not become resident.
inline constexpr size_t largest_plain_slot = 2 * system::page_size;

// At start-up.
void start_history();

// Called when there is no memory for a block.
using FailureHandler = void (*)();
inline constinit FailureHandler on_failure = nullptr;

// A block that the ledger knows.
struct Block {
    uintptr_t address = 0;
    Leaf* leaf = nullptr;

    explicit operator bool() const { return leaf != nullptr; }
    bool has_own_mapping() const { return leaf->slot_class(address) == own_mapping; }
    size_t slot() const { return leaf->slot_size(address); }
    // The size that the program asked for. If it has overwritten the trailer, the slot's size less the
    // trailer.
    size_t size() const {
        const auto record = trailer::read(address, slot());
        return record ? record->size : slot() - format::trailer_size;
    }
};

// False for null, for a freed block and for another allocator's.
inline Block find(const void* pointer) {
    const uintptr_t address = system::address_of(pointer);
    Leaf* leaf = live_map.find(address);
    return {address, leaf != nullptr && leaf->is_live(address) ? leaf : nullptr};
}

// Whether `pointer` is in jemalloc's memory, and so not another allocator's.
bool is_in_heap(const void* pointer);

// The live block whose slot holds `address`. It searches, so it is for rare paths.
Block find_around(uintptr_t address);

// The slot that mallocx would use; 0 for an impossible request.
size_t slot_for(size_t size, int flags);

// `flags` are those of mallocx. Null, with errno set to ENOMEM, on failure.
void* allocate(size_t size, int flags, unwind::StackId stack);

namespace detail {

void* refuse();
// Tests whether the kernel would grant an ordinary mapping of this size. glibc's malloc refuses sizes that
// the machine could never provide, and programs rely on that. Our memory is mapped with MAP_NORESERVE, so we
// have to check separately.
bool kernel_would_commit(size_t size);
void* allocate_with(bool is_own_mapping, size_t size, int flags, unwind::StackId stack);
// Lets the sampler look at a block, and returns the block's record.
Record looked_at(Block block, size_t size, unwind::StackId stack);
// Removes the block from the samples, if it is one, and returns its size.
size_t end_sample(Block block, size_t slot);
// The slow path of `release`. It is a separate function so that the usual free needs no stack frame.
void release_with_care(Block block, int flags);

struct Slot {
    size_t size;
    SlotClass slot_class;
};

inline Slot small_slot_for(size_t size) {
    struct Entry {
        uint16_t size;
        SlotClass slot_class;
    };
    static constexpr auto by_last_granule = [] {
        std::array<Entry, largest_plain_slot / granule> entries{};
        for (size_t index = 0; index < entries.size(); index++) {
            const size_t slot = format::usual_allocated_size(index * granule);
            entries[index] = {static_cast<uint16_t>(slot), class_of_slot(slot)};
        }
        return entries;
    }();
    const Entry& entry = by_last_granule[(size + format::trailer_size - 1) / granule];
    return {entry.size, entry.slot_class};
}

inline void zero_slot(void* pointer, size_t slot) {
    if (slot > 4 * granule) {
        memset(pointer, 0, slot);
        return;
    }
    // Four stores that may overlap serve the commonest sizes without a call or a further branch.
    const size_t last = slot - granule, middle = slot / 2 & ~(granule - 1);
    auto* bytes = static_cast<char*>(pointer);
    memset(bytes, 0, granule);
    memset(bytes + last - middle, 0, granule);
    memset(bytes + middle, 0, granule);
    memset(bytes + last, 0, granule);
}

[[gnu::always_inline]] inline void enter(Block block, Slot slot, const Record& record) {
    trailer::write(block.address, slot.size, record);
    block.leaf->set_slot_class(block.address, slot.slot_class);
    block.leaf->mark_live(block.address);
}

// The slow paths at the end of `record`, which return the block. The first frees it and fails, if there is
// still no room for its leaf after free pages have been given back.
void* record_without_leaf(void* pointer, Slot slot, size_t size, unwind::StackId stack);
void* record_after_look(Block block, Slot slot, size_t size, unwind::StackId stack);
void* settle_heap_size(void* pointer);

[[gnu::always_inline]] inline void* record(void* pointer, Slot slot, size_t size, unwind::StackId stack) {
    const uintptr_t address = system::address_of(pointer);
    Leaf* leaf = live_map.provide(address);
    if (leaf == nullptr) [[unlikely]]
        return record_without_leaf(pointer, slot, size, stack);
    if (sampler::is_due(size)) [[unlikely]]
        return record_after_look({address, leaf}, slot, size, stack);
    enter({address, leaf}, slot, {size, stack, ages::epoch.load(std::memory_order_relaxed)});
    if (!heap_size::add(size)) [[unlikely]]
        return settle_heap_size(pointer);
    return pointer;
}

}  // namespace detail

[[gnu::always_inline]] inline void* allocate(size_t size, unwind::StackId stack) {
    if (size > largest_plain_slot - format::trailer_size) [[unlikely]]
        return allocate(size, 0, stack);
    const detail::Slot slot = detail::small_slot_for(size);
    void* pointer = jemalloc_malloc(slot.size);
    if (pointer == nullptr) [[unlikely]]
        return allocate(size, 0, stack);
    // Slots in a slab are mostly handed out in order. Prefetch ahead, or zeroing would stall on each new
    // cache line.
    __builtin_prefetch(static_cast<char*>(pointer) + 2 * slot.size, 1);
    detail::zero_slot(pointer, slot.size);
    return detail::record(pointer, slot, size, stack);
}

// Removes a block from the ledger without freeing it, for a slot that is about to be released by other means.
void forget(Block block);

[[gnu::always_inline]] inline void release(Block block, int flags = 0) {
    const SlotClass slot_class = block.leaf->slot_class(block.address);
    if (slot_class >= class_of_slot(smallest_unmapped_by_glibc)) [[unlikely]]
        return detail::release_with_care(block, flags);
    const size_t slot = slot_sizes[slot_class];
    const uint64_t stored = *trailer::word(block.address, slot);
    if (declared::has_addresses.load(std::memory_order_relaxed) ||
        !trailer::is_usual(block.address, stored) ||
        trailer::stack_in(stored) >= unwind::first_counted_stack ||
        !heap_size::try_to_remove(trailer::usual_size(slot, stored))) [[unlikely]]
        return detail::release_with_care(block, flags);
    block.leaf->mark_dead(block.address);
    jemalloc_sdallocx(system::pointer_to(block.address), slot, flags & jemalloc::cache_flags);
}

}  // namespace mi::ledger
