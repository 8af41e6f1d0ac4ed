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

void* report_shortage() {
    if (on_failure != nullptr) on_failure();
    return detail::refuse();
}

// Zeroed. Null if there is no memory.
void* allocate_slot(detail::Slot slot, int flags) {
    if (!detail::kernel_would_commit(slot.size)) return nullptr;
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

}  // namespace

bool detail::kernel_would_commit(size_t size) {
    constexpr size_t always_plausible = size_t{1} << 30;
    if (size < always_plausible) return true;
    const long trial =
        system::call(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (system::failed(trial)) return false;
    system::call(SYS_munmap, trial, size);
    return true;
}

[[gnu::noinline]] size_t detail::end_sample(Block block, size_t slot) {
    const auto record = trailer::read(block.address, slot);
    if (!record || record->may_be_sample) samples::remove(block.address);
    return record ? record->size : slot - format::trailer_size;
}

Record detail::looked_at(Block block, size_t size, unwind::StackId stack) {
    const bool is_sample = sampler::look(block.address, size, stack);
    return {size, stack, ages::epoch.load(std::memory_order_relaxed), is_sample};
}

void* detail::allocate_with(bool is_own_mapping, size_t size, int flags, unwind::StackId stack) {
    const size_t bytes = is_own_mapping ? own_mappings::slot_for(size) : slot_for(size, flags);
    if (bytes == 0) return refuse();
    const Slot slot{bytes, is_own_mapping ? own_mapping : class_of_slot(bytes)};
    void* pointer = allocate_slot(slot, flags);
    if (pointer == nullptr && freed_pages::give_back()) pointer = allocate_slot(slot, flags);
    // jemalloc may have room without another mapping.
    if (pointer == nullptr && is_own_mapping) return allocate_with(false, size, flags, stack);
    return pointer != nullptr ? record(pointer, slot, size, stack) : report_shortage();
}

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
    heap_size::change_by(-static_cast<int64_t>(detail::end_sample(block, block.slot())));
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
    return detail::allocate_with(own_mappings::suit(size, flags), size, flags, stack);
}

}  // namespace mi::ledger
