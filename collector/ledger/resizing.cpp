#include "ledger/resizing.h"

#include <sys/mman.h>

#include "ledger/freed_pages.h"
#include "ledger/heap_errors.h"
#include "ledger/own_mappings.h"
#include "ledger/page_settings.h"
#include "ledger/samples.h"

namespace mi::ledger {
namespace {

using detail::allocate_with;
using detail::end_sample;
using detail::kernel_would_commit;
using detail::looked_at;
using jemalloc::largest_small_slot;

void zero(uintptr_t begin, uintptr_t end) {
    if (begin < end) memset(system::pointer_to(begin), 0, end - begin);
}

// Moves the trailer to the end of a slot of another size, such that a snapshot sees one or the other.
void set_slot(Block block, size_t slot, const Record& record) {
    trailer::write(block.address, slot, record);
    block.has_own_mapping() ? block.leaf->set_own_slot(block.address, slot)
                            : block.leaf->set_slot_class(block.address, class_of_slot(slot));
    std::atomic_signal_fence(std::memory_order_seq_cst);
}

void erase_trailer(Block block, size_t slot, size_t size) {
    *trailer::word(block.address, slot) = 0;
    if (trailer::has_size_word(slot, size)) trailer::word(block.address, slot)[-1] = 0;
}

void resize_within_slot(Block block, size_t old_size, const Record& record) {
    const size_t slot = block.slot();
    trailer::write(block.address, slot, record);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool has_size_word = trailer::has_size_word(slot, record.size);
    if (trailer::has_size_word(slot, old_size) && !has_size_word) trailer::word(block.address, slot)[-1] = 0;
    const size_t room = slot - format::trailer_size - (has_size_word ? sizeof(uint64_t) : 0);
    zero(block.address + record.size, block.address + std::min(old_size, room));
}

// New pages are zero.
bool resize_slot(Block block, size_t old_slot, size_t slot) {
    if (block.has_own_mapping() && slot > old_slot) freed_pages::give_back_if_many();
    if (block.has_own_mapping()) return own_mappings::resize(block.address, old_slot, slot);
    const jemalloc::ZeroingSlot zeroing(slot - std::min(slot, old_slot));
    return jemalloc_xallocx(system::pointer_to(block.address), slot, 0,
                            slot > old_slot ? jemalloc::zero_flag : 0) == slot;
}

bool grow_slot(Block block, size_t old_size, size_t slot, const Record& record) {
    const size_t old_slot = block.slot();
    if (!kernel_would_commit(slot - old_slot) || !resize_slot(block, old_slot, slot)) return false;
    set_slot(block, slot, record);
    erase_trailer(block, old_slot, old_size);
    return true;
}

// The ledger is updated first, since another thread may get the slot's tail as soon as that is freed.
void shrink_slot(Block block, size_t old_size, size_t slot, const Record& record) {
    const size_t old_slot = block.slot();
    zero(block.address + record.size, block.address + std::min(old_size, slot));
    set_slot(block, slot, record);
    if (old_slot >= smallest_unmapped_by_glibc)
        page_settings::reset({system::page_up(block.address + slot), block.address + old_slot});
    if (resize_slot(block, old_slot, slot))
        return block.has_own_mapping() ? void() : freed_pages::add(old_slot - slot);
    erase_trailer(block, old_slot, old_size);
    set_slot(block, old_slot, record);
    erase_trailer(block, slot, record.size);
    zero(block.address + slot, block.address + std::min(old_size, old_slot - 2 * format::trailer_size));
}

// Copies a huge block that cannot be remapped. It skips pages of zeroes, which the new block has already, and
// returns the old pages to the kernel as it goes. So untouched pages stay out of memory, and the data is
// never resident twice.
void copy_huge(uintptr_t from, uintptr_t to, size_t size) {
    constexpr size_t stride = size_t{4} << 20;
    for (size_t offset = 0; offset < size; offset += system::page_size) {
        const size_t part = std::min(size - offset, system::page_size);
        const auto* source = system::pointer_to<const char>(from + offset);
        if (source[0] != 0 || memcmp(source, source + 1, part - 1) != 0)
            memcpy(system::pointer_to(to + offset), source, part);
        if (offset % stride != 0 || offset == 0) continue;
        const uintptr_t first = std::max(system::page_down(from + offset - stride), system::page_up(from));
        system::call(SYS_madvise, first, system::page_down(from + offset) - first, MADV_DONTNEED);
    }
}

void follow_declared(Block block, size_t old_size, uintptr_t address, size_t size) {
    declared::follow_realloc({block.address, block.address + old_size}, {address, address + size});
}

void count_resize(Block block, size_t old_size, size_t size, unwind::StackId stack) {
    if (sampler::is_due(size)) trailer::write(block.address, block.slot(), looked_at(block, size, stack));
    heap_size::change_by(static_cast<int64_t>(size - old_size));
}

// Grows a block that has its own mapping with mremap. It declines if the hooks have declared any address:
// pieces of the block would for a moment stay declared at the old addresses, which another thread may get.
Block remap(Block block, size_t size, unwind::StackId stack) {
    const size_t slot = own_mappings::slot_for(size), old_slot = block.slot();
    const auto old = trailer::read(block.address, old_slot);
    if (slot <= old_slot || !old || declared::has_addresses.load(std::memory_order_relaxed) ||
        !kernel_would_commit(slot - old_slot))
        return {};
    const size_t old_size = end_sample(block, old_slot);
    const Block moved =
        own_mappings::move(block, slot, {size, stack, ages::epoch.load(std::memory_order_relaxed)});
    if (!moved) return {};
    unwind::stack_table.counted.end_use(old->stack);
    count_resize(moved, old_size, size, stack);
    return moved;
}

bool resize_to(Block block, size_t size, size_t slot, unwind::StackId stack) {
    const size_t old_slot = block.slot();
    const auto old = trailer::read(block.address, old_slot);
    const size_t old_size = old ? old->size : old_slot - format::trailer_size;
    // Count a shrink before making it, so that a snapshot of the peak that it ends still sees the whole
    // block.
    if (size < old_size) heap_size::change_by(static_cast<int64_t>(size - old_size));
    const Record record{size, stack, ages::epoch.load(std::memory_order_relaxed)};
    if (declared::has_addresses.load(std::memory_order_relaxed))
        declared::release_within({block.address + std::max<size_t>(size, 1), block.address + old_size});
    if (slot > old_slot) {
        if (!grow_slot(block, old_size, slot, record)) return false;
    } else if (slot < old_slot) {
        shrink_slot(block, old_size, slot, record);
    } else {
        resize_within_slot(block, old_size, record);
    }
    if (old) unwind::stack_table.counted.end_use(old->stack);
    if (!old) note_overrun(block.address, old_slot);
    if (declared::has_addresses.load(std::memory_order_relaxed))
        follow_declared(block, old_size, block.address, size);
    if (!old || old->may_be_sample) samples::remove(block.address);
    count_resize(block, std::min(old_size, size), size, stack);
    return true;
}

// A block that grows in small steps would leave freed pages of five times its size in jemalloc. One that
// doubles leaves few, and recycling them is cheaper than the page faults of a mapping. remap() declines if
// there are hooks.
[[gnu::always_inline]] inline void* allocate_for_move(size_t size, size_t old_size, int flags,
                                                      unwind::StackId stack) {
    if (size >= smallest_own_mapping && size > old_size && size - old_size < old_size / 2 &&
        !declared::has_addresses.load(std::memory_order_relaxed)) [[unlikely]]
        return allocate_with(own_mappings::suit_resized(size, flags), size, flags, stack);
    return flags == 0 ? allocate(size, stack) : allocate(size, flags, stack);
}

bool is_aligned(Block block, int flags) {
    return block.address % (size_t{1} << (flags & jemalloc::alignment_flags)) == 0;
}

// `prepare` is called with the new block, before anything is copied.
template <class Prepare = decltype([](uintptr_t) {})>
[[gnu::always_inline]] inline void* copy_to_new_slot(Block block, size_t old_slot, size_t size, int flags,
                                                     unwind::StackId stack, Prepare prepare = {}) {
    // The old block is left out of the heap's size while the new one is allocated. The program never has
    // both, so they must not add up to a peak.
    const uint64_t stored = *trailer::word(block.address, old_slot);
    const size_t old_size = trailer::is_usual(block.address, stored) ? trailer::usual_size(old_slot, stored)
                                                                     : end_sample(block, old_slot);
    heap_size::tally.room += static_cast<int64_t>(old_size);
    void* moved = allocate_for_move(size, old_size, flags, stack);
    heap_size::tally.room -= static_cast<int64_t>(old_size);
    if (moved == nullptr) return nullptr;
    prepare(system::address_of(moved));
    // A small slot is copied whole, so that even an overrun that fools the trailer's check loses no data.
    const size_t kept =
        std::min(old_slot <= largest_small_slot ? old_slot - format::trailer_size : old_size, size);
    if (kept >= own_mappings::huge_block) {
        copy_huge(block.address, system::address_of(moved), kept);
    } else {
        memcpy(moved, system::pointer_to(block.address), kept);
    }
    if (declared::has_addresses.load(std::memory_order_relaxed)) [[unlikely]]
        follow_declared(block, old_size, system::address_of(moved), size);
    release(block, flags);
    return moved;
}

[[gnu::noinline]] void* reallocate_large(Block block, size_t size, int flags, unwind::StackId stack) {
    const size_t old_slot = block.slot();
    const uintptr_t end = block.address + old_slot;
    page_settings::unprotect(
        {std::min(block.address + std::min(size, old_slot), end - 2 * format::trailer_size), end});
    const bool may_stay = is_aligned(block, flags),
               is_changed = page_settings::are_changed({block.address, end});
    void* const old = system::pointer_to(block.address);
    // In a smaller slot, `free` would not undo the program's changes to the pages.
    const size_t least_slot = block.has_own_mapping() ? smallest_own_mapping : smallest_unmapped_by_glibc;
    if (is_changed && may_stay && size <= least_slot - format::trailer_size &&
        resize_to(block, size, least_slot, stack))
        return old;

    const size_t old_size = block.size();
    const bool is_executable =
        is_changed && page_settings::is_executable({block.address, block.address + old_size});
    if (may_stay && resize_in_place(block, size, stack)) {
        if (is_executable && size > old_size)
            page_settings::make_executable({block.address + old_size, block.address + size});
        return old;
    }
    // The marks of changed pages would stay behind.
    if (!is_changed && old_slot > smallest_own_mapping && block.has_own_mapping() &&
        own_mappings::suit_resized(size, flags)) {
        if (const Block moved = remap(block, size, stack)) return system::pointer_to(moved.address);
    }
    return copy_to_new_slot(block, old_slot, size, flags, stack, [&](uintptr_t moved) {
        page_settings::unprotect({block.address, end});
        if (is_executable && size + format::trailer_size > smallest_unmapped_by_glibc)
            page_settings::make_executable({moved, moved + size});
    });
}

}  // namespace

bool resize_in_place(Block block, size_t size, unwind::StackId stack, bool must_stay) {
    // A block that has become huge moves to a mapping of its own, where it can grow on.
    const bool is_own = block.has_own_mapping();
    if (is_own ? !own_mappings::suit_resized(size, 0) : own_mappings::suit(size, 0) && !must_stay)
        return false;
    const size_t old_slot = block.slot(),
                 slot = is_own ? own_mappings::slot_for(size, old_slot) : slot_for(size, 0);
    const bool own_pages = slot > largest_small_slot && old_slot > largest_small_slot;
    if (slot == 0 || (slot != old_slot && !own_pages && !(must_stay && slot < old_slot))) return false;

    return resize_to(block, size, own_pages ? slot : old_slot, stack);
}

void* reallocate(Block block, size_t size, int flags, unwind::StackId stack) {
    const size_t old_slot = block.slot();
    if (old_slot >= smallest_unmapped_by_glibc) [[unlikely]]
        return reallocate_large(block, size, flags, stack);
    const bool outgrows_slab = old_slot <= largest_small_slot && size > old_slot - format::trailer_size;
    if (!outgrows_slab && is_aligned(block, flags) && resize_in_place(block, size, stack))
        return system::pointer_to(block.address);
    return copy_to_new_slot(block, old_slot, size, flags, stack);
}

}  // namespace mi::ledger
