#include "ledger/blocks.h"

#include <sys/mman.h>

#include <mutex>

#include "ledger/extent_hooks.h"
#include "ledger/freed_pages.h"
#include "ledger/heap_errors.h"
#include "ledger/own_mappings.h"
#include "ledger/page_settings.h"
#include "ledger/samples.h"
#include "ledger/zeroing.h"

namespace mi::ledger {
namespace {

using jemalloc::largest_small_slot;

// Tests whether the kernel would grant an ordinary mapping of this size. glibc's malloc refuses sizes that
// the machine could never provide, and programs rely on that. Our memory is mapped with MAP_NORESERVE, so we
// have to check separately.
bool kernel_would_commit(size_t size) {
    constexpr size_t always_plausible = size_t{1} << 30;
    if (size < always_plausible) return true;
    const long trial =
        system::call(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (system::failed(trial)) return false;
    system::call(SYS_munmap, trial, size);
    return true;
}

void* report_shortage() {
    if (on_failure != nullptr) on_failure();
    return detail::refuse();
}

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

// Zeroed. Null if there is no memory.
void* allocate_slot(detail::Slot slot, int flags) {
    if (!kernel_would_commit(slot.size)) return nullptr;
    if (slot.slot_class == own_mapping) {
        freed_pages::give_back_if_many();
        const Block block = own_mappings::map(slot.size);
        return block ? system::pointer_to(block.address) : nullptr;
    }
    // Memory from a program's hooks may be shared or a file's, and then giving a page back does not zero it.
    if (slot.size > largest_plain_slot && slot.size <= jemalloc::largest_cached_slot &&
        !extent_hooks::are_in_use()) {
        void* pointer = jemalloc_mallocx(slot.size, flags & ~jemalloc::zero_flag);
        const uintptr_t address = system::address_of(pointer);
        if (pointer != nullptr)
            zero_slot_of_pages({address, address + slot.size}, slot.size > largest_small_slot);
        return pointer;
    }
    jemalloc::expect_slot(slot.size);
    const jemalloc::ZeroingSlot zeroing(slot.size);
    return jemalloc_mallocx(slot.size, flags | jemalloc::zero_flag);
}

// Removes the block from the samples, if it is one, and returns its size.
[[gnu::noinline]] size_t end_sample(Block block, size_t slot) {
    const auto record = trailer::read(block.address, slot);
    if (!record || record->may_be_sample) samples::remove(block.address);
    return record ? record->size : slot - format::trailer_size;
}

Record looked_at(Block block, size_t size, unwind::StackId stack) {
    const bool is_sample = sampler::look(block.address, size, stack);
    return {size, stack, ages::epoch.load(std::memory_order_relaxed), is_sample};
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

void* allocate_with(bool is_own_mapping, size_t size, int flags, unwind::StackId stack) {
    const size_t bytes = is_own_mapping ? own_mappings::slot_for(size) : slot_for(size, flags);
    if (bytes == 0) return detail::refuse();
    const detail::Slot slot{bytes, is_own_mapping ? own_mapping : class_of_slot(bytes)};
    void* pointer = allocate_slot(slot, flags);
    if (pointer == nullptr && freed_pages::give_back()) pointer = allocate_slot(slot, flags);
    // jemalloc may have room without another mapping.
    if (pointer == nullptr && is_own_mapping) return allocate_with(false, size, flags, stack);
    return pointer != nullptr ? detail::record(pointer, slot, size, stack) : report_shortage();
}

// A block that grows in small steps would leave freed pages of five times its size in jemalloc. One that
// doubles leaves few, and recycling them is cheaper than the page faults of a mapping. remap() declines if
// there are hooks.
void* allocate_for_move(size_t size, size_t old_size, int flags, unwind::StackId stack) {
    if (size >= smallest_own_mapping && size > old_size && size - old_size < old_size / 2 &&
        !declared::has_addresses.load(std::memory_order_relaxed)) [[unlikely]]
        return allocate_with(own_mappings::suit_resized(size, flags), size, flags, stack);
    return flags == 0 ? allocate(size, stack) : allocate(size, flags, stack);
}

}  // namespace

void start_history() {
    ages::start();
    samples::start();
    heap_size::start();
}

void* detail::record_after_look(Block block, Slot slot, size_t size, unwind::StackId stack) {
    enter(block, slot, looked_at(block, size, stack));
    heap_size::change_by(static_cast<int64_t>(size));
    return system::pointer_to(block.address);
}

void* detail::settle_heap_size(void* pointer) {
    heap_size::settle();
    return pointer;
}

void* detail::refuse() {
    errno = ENOMEM;
    return nullptr;
}

void* detail::record_without_leaf(void* pointer, Slot slot, size_t size, unwind::StackId stack) {
    if (freed_pages::give_back() && live_map.provide(system::address_of(pointer)) != nullptr)
        return record(pointer, slot, size, stack);
    jemalloc_sdallocx(pointer, slot.size, 0);
    return report_shortage();
}

void forget(Block block) {
    const auto record = trailer::read(block.address, block.slot());
    heap_size::change_by(-static_cast<int64_t>(end_sample(block, block.slot())));
    if (declared::has_addresses.load(std::memory_order_relaxed))
        declared::release_within({block.address, block.address + block.slot()});
    block.leaf->mark_dead(block.address);
    if (record) unwind::stack_table.counted.end_use(record->stack);
}

void detail::release_with_care(Block block, int flags) {
    const size_t slot = block.slot();
    const system::Range range{block.address, block.address + slot};
    const bool is_large = slot >= smallest_unmapped_by_glibc;
    if ((!is_large || page_settings::expose_trailer(range)) && !trailer::read(block.address, slot))
        note_overrun(block.address, slot);
    forget(block);
    if (is_large) page_settings::reset(range);
    if (block.has_own_mapping()) return own_mappings::unmap(block);
    jemalloc_sdallocx(system::pointer_to(block.address), slot, flags & jemalloc::cache_flags);
    if (slot > jemalloc::largest_cached_slot) freed_pages::add(slot);
}

bool is_in_heap(const void* pointer) {
    const std::lock_guard guard(system::regions_lock());
    return system::region_at(system::address_of(pointer)).owner == system::Owner::allocator;
}

Block find_around(uintptr_t address) {
    for (uintptr_t page = system::page_down(address); is_in_heap(system::pointer_to(page));
         page -= system::page_size) {
        Leaf* leaf = live_map.find(page);
        if (leaf == nullptr) continue;
        Block last;
        leaf->for_each_in_page(page, [&](uintptr_t block) {
            if (block <= address) last = {block, leaf};
        });
        if (last) return address - last.address < last.slot() ? last : Block{};
    }
    return {};
}

size_t slot_for(size_t size, int flags) {
    if (size > largest_request) return 0;
    const size_t usual = format::usual_allocated_size(size);
    const int alignment = flags & jemalloc::alignment_flags;
    if (alignment >= system::address_bits) return 0;
    return size_t{1} << alignment <= granule ? usual : jemalloc_nallocx(usual, alignment);
}

void* allocate(size_t size, int flags, unwind::StackId stack) {
    return allocate_with(own_mappings::suit(size, flags), size, flags, stack);
}

bool resize_in_place(Block block, size_t size, unwind::StackId stack, bool must_stay) {
    // A block that has become huge moves to a mapping of its own, where it can grow on.
    const bool is_own = block.has_own_mapping();
    if (is_own ? !own_mappings::suit_resized(size, 0) : own_mappings::suit(size, 0) && !must_stay)
        return false;
    const size_t old_slot = block.slot(),
                 slot = is_own ? own_mappings::slot_for(size, old_slot) : slot_for(size, 0);
    const bool own_pages = slot > largest_small_slot && old_slot > largest_small_slot;
    if (slot == 0 || (slot != old_slot && !own_pages && !(must_stay && slot < old_slot))) return false;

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
    } else if (slot < old_slot && own_pages) {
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

void* reallocate(Block block, size_t size, int flags, unwind::StackId stack) {
    void* old = system::pointer_to(block.address);
    const bool aligned = block.address % (size_t{1} << (flags & jemalloc::alignment_flags)) == 0;
    const size_t old_slot = block.slot();
    const bool is_small = old_slot <= largest_small_slot;
    const auto unprotect_from = [&](size_t offset) {
        if (old_slot >= smallest_unmapped_by_glibc) [[unlikely]]
            page_settings::unprotect({block.address + offset, block.address + old_slot});
    };
    unprotect_from(std::min(size, old_slot - 2 * format::trailer_size));
    const bool outgrows_slab = is_small && size > old_slot - format::trailer_size;
    if (aligned && !outgrows_slab && resize_in_place(block, size, stack)) return old;
    if (old_slot > smallest_own_mapping && block.has_own_mapping() && own_mappings::suit_resized(size, flags))
        [[unlikely]] {
        if (const Block moved = remap(block, size, stack)) return system::pointer_to(moved.address);
    }

    // The old block is left out of the heap's size while the new one is allocated. The program never has
    // both, so they must not add up to a peak.
    const uint64_t stored = *trailer::word(block.address, old_slot);
    const size_t old_size = trailer::is_usual(block.address, stored) ? trailer::usual_size(old_slot, stored)
                                                                     : end_sample(block, old_slot);
    heap_size::tally.room += static_cast<int64_t>(old_size);
    void* moved = allocate_for_move(size, old_size, flags, stack);
    heap_size::tally.room -= static_cast<int64_t>(old_size);
    if (moved == nullptr) return nullptr;
    unprotect_from(0);
    // A small slot is copied whole, so that even an overrun that fools the trailer's check loses no data.
    const size_t kept = std::min(is_small ? old_slot - format::trailer_size : old_size, size);
    if (kept >= own_mappings::huge_block) {
        copy_huge(block.address, system::address_of(moved), kept);
    } else {
        memcpy(moved, old, kept);
    }
    if (declared::has_addresses.load(std::memory_order_relaxed)) [[unlikely]]
        follow_declared(block, old_size, system::address_of(moved), size);
    release(block, flags);
    return moved;
}

}  // namespace mi::ledger
