// An array that grows in chunks, so that its elements never move and readers need no lock.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

#include "system/regions.h"

namespace mi::system {

// Returns the table in `slot`, first mapping a zeroed one if `slot` is null. Null if there is no memory.
template <class T>
T* map_table_once(std::atomic<T*>& slot, size_t size) {
    T* present = slot.load(std::memory_order_acquire);
    if (present != nullptr) return present;
    auto* fresh = static_cast<T*>(map_table(size));
    if (fresh == nullptr || slot.compare_exchange_strong(present, fresh)) return fresh;
    unmap_table(fresh, size);
    return present;
}

template <class T, uint32_t Capacity, uint32_t ChunkSize>
class ChunkedTable {
public:
    // Makes element `index` exist, zeroed; null past the capacity or without memory.
    T* provide(uint32_t index) {
        if (index >= Capacity) return nullptr;
        T* chunk = map_table_once(chunks_[index / ChunkSize], ChunkSize * sizeof(T));
        return chunk == nullptr ? nullptr : chunk + index % ChunkSize;
    }

    bool has(uint32_t index) const {
        return index < Capacity && chunks_[index / ChunkSize].load() != nullptr;
    }

    T& operator[](uint32_t index) const {
        return chunks_[index / ChunkSize].load(std::memory_order_acquire)[index % ChunkSize];
    }

    // Returns the table's pages to the kernel. That fails if the program has locked them, so the elements
    // have unspecified values afterwards. Takes no lock; no other thread may use the table meanwhile.
    void discard() {
        for (const std::atomic<T*>& slot : chunks_) {
            if (T* chunk = slot.load(std::memory_order_relaxed))
                call(SYS_madvise, chunk, ChunkSize * sizeof(T), MADV_DONTNEED);
        }
    }

private:
    std::atomic<T*> chunks_[(Capacity + ChunkSize - 1) / ChunkSize] = {};
};

}  // namespace mi::system
