// A frame may lie in either of two buckets, and a new one goes into the emptier. So the table gets about
// three quarters full before a frame finds no room, and a search reads two cache lines.
#include "unwind/counted_frames.h"

#include <array>
#include <bit>

#include "system/chunked_table.h"

namespace mi::unwind {
namespace {

constexpr uint32_t bucket_size = system::cache_line / sizeof(uint64_t);
constexpr uint32_t bucket_count = (overhead_stack - first_counted_stack) / bucket_size;
constexpr size_t table_size = (overhead_stack - first_counted_stack) * sizeof(uint64_t);

// Returns the first id in each of the key's two buckets.
std::array<StackId, 2> buckets_for(uint64_t key) {
    uint64_t hash = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    const auto bucket = [](uint32_t bits) {
        return first_counted_stack + static_cast<StackId>(uint64_t{bits} * bucket_count >> 32) * bucket_size;
    };
    return {bucket(hash >> 32), bucket(static_cast<uint32_t>(hash))};
}

}  // namespace

StackId CountedFrames::extend(StackId caller, SiteId site, uint32_t lane) {
    if (system::map_table_once(slots_, table_size) == nullptr) return no_stack;
    const uint64_t frame = uint64_t{caller} << caller_shift | uint64_t{site} << site_shift;
    const auto buckets = buckets_for(frame | lane);
    for (;;) {
        std::array<uint32_t, 2> free{};  // a bit for each slot
        for (size_t choice = 0; choice < buckets.size(); choice++) {
            const Slot* bucket = &slot(buckets[choice]);
#pragma GCC unroll bucket_size
            for (uint32_t index = 0; index < bucket_size; index++) {
                const uint64_t word = bucket[index].load(std::memory_order_relaxed);
                if ((word & ~most_uses) == frame && begin_use_if(buckets[choice] + index, frame))
                    return buckets[choice] + index;
                free[choice] |= (word == 0 ? 1U : 0U) << index;
            }
        }
        const size_t emptier = std::popcount(free[1]) > std::popcount(free[0]) ? 1 : 0;
        if (free[emptier] == 0) return no_stack;
        const StackId id = buckets[emptier] + std::countr_zero(free[emptier]);
        begin_use(caller);
        if (uint64_t empty = 0; slot(id).compare_exchange_strong(empty, frame + 1)) return id;
        end_use(caller);
    }
}

// False if the slot no longer holds this frame.
bool CountedFrames::begin_use_if(StackId id, uint64_t frame) {
    for (uint64_t word = slot(id).load(); word != 0 && (word & ~most_uses) == frame;) {
        if ((word & most_uses) == most_uses || slot(id).compare_exchange_weak(word, word + 1)) return true;
    }
    return false;
}

void CountedFrames::begin_use(StackId id) {
    if (is_counted(id)) begin_use_if(id, slot(id).load() & ~most_uses);
}

void CountedFrames::end_use(StackId id) {
    // An id from an overwritten trailer may name any slot.
    while (is_counted(id) && is_started()) {
        uint64_t word = slot(id).load();
        const uint64_t uses = word & most_uses;
        if (uses == 0 || uses == most_uses) return;
        if (!slot(id).compare_exchange_weak(word, uses == 1 ? 0 : word - 1)) continue;
        if (uses > 1) return;
        id = word >> caller_shift;
    }
}

}  // namespace mi::unwind
