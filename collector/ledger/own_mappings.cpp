// Each mapping starts with an unused page. Otherwise a pointer just past the end of the mapping below would
// equal the block's address. regions_lock() keeps a snapshot from seeing a change half done.
#include "ledger/own_mappings.h"

#include <sys/mman.h>

#include <mutex>

#include "ledger/zeroing.h"

namespace mi::ledger::own_mappings {
namespace {

using system::page_size;

constinit std::atomic<size_t> total{0};

// The pages of the last mapping that was freed, unless it was huge. The next block starts there, and grows
// into the rest without page faults.
constinit system::Range spare{};

// A leaf of the live map for a block that moves. The kernel chooses the new address, and the move could not
// be undone if there were no memory for that address's leaf.
constinit std::atomic<Leaf*> spare_leaf{nullptr};

void claim(uintptr_t address, size_t slot) {
    system::claim_region({{address - page_size, address}, system::Owner::spacer});
    system::claim_region({{address, address + slot}, system::Owner::allocator});
    total += slot;
}

void disclaim(uintptr_t address, size_t slot) {
    system::drop_regions({address - page_size, address + slot});
    total -= slot;
}

void drop_spare() {
    system::drop_regions(spare);
    if (!spare.empty()) system::call(SYS_munmap, spare.begin, spare.size());
    spare = {};
}

// Returns the block's address, or 0. Its pages are not zeroed.
uintptr_t take_spare(size_t slot) {
    const std::lock_guard guard(system::regions_lock());
    if (spare.size() < page_size + slot) return 0;
    const uintptr_t address = std::exchange(spare.begin, spare.begin + page_size + slot) + page_size;
    claim(address, slot);
    return address;
}

// The same for a block that ends where the spare pages begin.
bool grow_into_spare(uintptr_t address, size_t old_slot, size_t slot) {
    const std::lock_guard guard(system::regions_lock());
    if (slot < old_slot || spare.begin != address + old_slot || address + slot > spare.end) return false;
    spare.begin = address + slot;
    disclaim(address, old_slot);
    claim(address, slot);
    return true;
}

// Returns the block's address, or 0. Without MAP_NORESERVE, neighbours that add up to more than the machine's
// memory would fail a snapshot's fork.
uintptr_t map_slot(size_t slot) {
    const std::lock_guard guard(system::regions_lock());
    const long result = system::call(SYS_mmap, nullptr, page_size + slot, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (system::failed(result)) return 0;
    claim(result + page_size, slot);
    return result + page_size;
}

void unmap_slot(uintptr_t address, size_t slot) {
    const std::lock_guard guard(system::regions_lock());
    disclaim(address, slot);
    const system::Range pages{address - page_size,
                              spare.begin == address + slot ? std::exchange(spare, {}).end : address + slot};
    if (pages.size() > huge_block) return void(system::call(SYS_munmap, pages.begin, pages.size()));
    drop_spare();
    system::claim_region({spare = pages, system::Owner::allocator});
}

// Returns the block's new address, or 0.
uintptr_t remap(uintptr_t address, size_t old_slot, size_t slot, int flags) {
    const long result =
        system::call(SYS_mremap, address - page_size, page_size + old_slot, page_size + slot, flags);
    if (system::failed(result)) return 0;
    disclaim(address, old_slot);
    claim(result + page_size, slot);
    return result + page_size;
}

}  // namespace

bool suit(size_t size, int flags) { return size >= huge_block && suit_resized(size, flags); }

bool suit_resized(size_t size, int flags) {
    const bool has_arena = (flags & jemalloc::arena_flags) != 0;
    return size >= smallest_own_mapping && size <= largest_request && are_allowed && !has_arena &&
           size_t{1} << (flags & jemalloc::alignment_flags) <= page_size;
}

Block map(size_t slot) {
    uintptr_t address = take_spare(slot);
    if (address != 0) zero_pages({address, address + slot});
    if (address == 0 && (address = map_slot(slot)) == 0) return {};
    Leaf* leaf = live_map.provide(address);
    leaf != nullptr ? leaf->set_own_slot(address, slot) : unmap_slot(address, slot);
    return {address, leaf};
}

void unmap(Block dead) {
    const size_t slot = dead.slot();
    dead.leaf->set_slot_class(dead.address, 0);
    unmap_slot(dead.address, slot);
}

void unmap_spare() {
    const std::lock_guard guard(system::regions_lock());
    drop_spare();
}

bool resize(uintptr_t address, size_t old_slot, size_t slot) {
    if (grow_into_spare(address, old_slot, slot)) {
        zero_pages({address + old_slot, address + slot});
        return true;
    }
    const std::lock_guard guard(system::regions_lock());
    if (spare.begin == address + old_slot) drop_spare();
    return remap(address, old_slot, slot, 0) != 0;
}

Block move(Block block, size_t slot, const Record& record) {
    Leaf* leaf = spare_leaf.exchange(nullptr);
    if (leaf == nullptr && (leaf = static_cast<Leaf*>(system::map_table(sizeof(Leaf)))) == nullptr) return {};
    const size_t old_slot = block.slot();
    Block moved;
    if (const std::lock_guard guard(system::regions_lock());
        (moved.address = remap(block.address, old_slot, slot, MREMAP_MAYMOVE)) != 0) {
        block.leaf->mark_dead(block.address);
        block.leaf->set_slot_class(block.address, 0);
        moved.leaf = &live_map.provide(moved.address, leaf);
        *trailer::word(moved.address, old_slot) = 0;
        trailer::write(moved.address, slot, record);
        moved.leaf->set_own_slot(moved.address, slot);
        moved.leaf->mark_live(moved.address);
    }
    if (leaf != nullptr && (leaf = spare_leaf.exchange(leaf)) != nullptr)
        system::unmap_table(leaf, sizeof(Leaf));
    return moved;
}

size_t mapped_bytes() { return total; }

}  // namespace mi::ledger::own_mappings
