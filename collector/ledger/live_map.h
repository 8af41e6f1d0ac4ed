// Records which blocks are live, with one bit for each 16 bytes of address space, set where a block starts.
// There is also one byte for each page, with the slot size of the blocks that start there; jemalloc gives
// them all the same size. So a block can be found and measured without asking jemalloc, and without trusting
// memory that the program can overrun.
#pragma once

#include <sys/single_threaded.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <utility>

#include "system/chunked_table.h"

namespace mi::ledger {

inline constexpr uintptr_t granule = 16;

// A slot size as a byte. 0 is none.
using SlotClass = uint8_t;

// Blocks from this size on may have a mapping of their own, whose slot is any number of pages.
inline constexpr size_t smallest_own_mapping = size_t{2} << 20;
// glibc gives a block of this size a mapping of its own, at least at first.
inline constexpr size_t smallest_unmapped_by_glibc = size_t{128} << 10;
inline constexpr SlotClass own_mapping = UINT8_MAX;

constexpr SlotClass class_of_slot(size_t slot) {
    const int step_bits = static_cast<int>(std::bit_width((slot - 1) | 64)) - 3;
    return static_cast<SlotClass>((step_bits - 4) * 4 + ((slot - 1) >> step_bits) + 1);
}

inline constexpr auto slot_sizes = [] {
    std::array<size_t, class_of_slot(size_t{1} << system::address_bits) + 1> sizes{};
    for (size_t index = 0; index + 1 < sizes.size(); index++) {
        sizes[index + 1] = index < 4 ? (index + 1) * granule : (index % 4 + 5) << (index / 4 + 3);
    }
    return sizes;
}();

// The map of one gibibyte. Only the parts that are used become resident.
struct Leaf {
    static constexpr int bits = 30;
    static constexpr uintptr_t span = uintptr_t{1} << bits;
    static constexpr size_t pages = span / system::page_size;
    static constexpr size_t words_per_page = system::page_size / granule / 64;

    static size_t page_index(uintptr_t address) { return address % span / system::page_size; }
    static size_t word_index(uintptr_t address) { return address % span / granule / 64; }
    static int bit_index(uintptr_t address) { return static_cast<int>(address / granule % 64); }
    static uint64_t bit(uintptr_t address) { return uint64_t{1} << bit_index(address); }

    std::atomic<uint64_t> live[pages * words_per_page];
    std::atomic<SlotClass> classes[pages];
    std::atomic<size_t> own_slots[span / smallest_own_mapping];
    std::atomic<uint8_t> page_changes[pages];  // see page_settings.h

    bool is_live(uintptr_t block) const {
        return block % granule == 0 &&
               (live[word_index(block)].load(std::memory_order_relaxed) >> bit_index(block) & 1) != 0;
    }
    SlotClass slot_class(uintptr_t block) const {
        return classes[page_index(block)].load(std::memory_order_relaxed);
    }
    size_t slot_size(uintptr_t block) const {
        const SlotClass known = slot_class(block);
        if (known != own_mapping) [[likely]]
            return slot_sizes[known];
        return own_slots[block % span / smallest_own_mapping].load(std::memory_order_relaxed);
    }
    void set_own_slot(uintptr_t block, size_t slot) {
        own_slots[block % span / smallest_own_mapping].store(slot, std::memory_order_release);
        set_slot_class(block, own_mapping);
    }
    void set_slot_class(uintptr_t block, SlotClass slot_class) {
        // Written only on a change, so that threads can share the cache line.
        std::atomic<SlotClass>& known = classes[page_index(block)];
        if (known.load(std::memory_order_relaxed) != slot_class) [[unlikely]]
            known.store(slot_class, std::memory_order_release);
    }

    // A locked instruction costs about as much as the rest of a free, so a single-threaded process avoids it.
    void mark_live(uintptr_t block) {
        std::atomic<uint64_t>& word = live[word_index(block)];
        if (__libc_single_threaded != 0) {
            word.store(word.load(std::memory_order_relaxed) | bit(block), std::memory_order_release);
        } else {
            word.fetch_or(bit(block), std::memory_order_release);
        }
    }
    void mark_dead(uintptr_t block) {
        std::atomic<uint64_t>& word = live[word_index(block)];
        if (__libc_single_threaded != 0) {
            word.store(word.load(std::memory_order_relaxed) & ~bit(block), std::memory_order_release);
        } else {
            word.fetch_and(~bit(block), std::memory_order_release);
        }
    }

    // Calls `visit(block)` for each live block that starts in the page at `page`.
    template <class Visit>
    void for_each_in_page(uintptr_t page, Visit visit) const {
        if (classes[page_index(page)].load(std::memory_order_relaxed) == 0) return;
        for (uintptr_t first = page; first < page + system::page_size; first += 64 * granule) {
            for (uint64_t rest = live[word_index(first)].load(); rest != 0; rest &= rest - 1) {
                visit(first + std::countr_zero(rest) * granule);
            }
        }
    }
};

class LiveMap {
public:
    static constexpr size_t leaf_count = size_t{1} << (system::address_bits - Leaf::bits);

    // Null if no block ever started in that gibibyte.
    Leaf* find(uintptr_t address) const {
        const size_t index = address >> Leaf::bits;
        return index < leaf_count ? leaves_[index].load(std::memory_order_acquire) : nullptr;
    }

    // Null if there is no memory.
    Leaf* provide(uintptr_t address) {
        if (Leaf* leaf = find(address)) [[likely]]
            return leaf;
        const size_t index = address >> Leaf::bits;
        return index < leaf_count ? system::map_table_once(leaves_[index], sizeof(Leaf)) : nullptr;
    }

    // Like provide(), but it takes no lock and cannot fail: a missing leaf is replaced by `spare`, which is
    // then set to null.
    Leaf& provide(uintptr_t address, Leaf*& spare) {
        Leaf* present = nullptr;
        const bool is_taken = leaves_[address >> Leaf::bits].compare_exchange_strong(present, spare);
        return is_taken ? *std::exchange(spare, nullptr) : *present;
    }

    // Calls `visit(leaf, its first address)`, by rising address.
    template <class Visit>
    void for_each_leaf(Visit visit) const {
        for (uintptr_t first = 0; first >> Leaf::bits < leaf_count; first += Leaf::span) {
            if (Leaf* leaf = find(first)) visit(*leaf, first);
        }
    }

private:
    std::atomic<Leaf*> leaves_[leaf_count] = {};
};

inline constinit LiveMap live_map;

}  // namespace mi::ledger
