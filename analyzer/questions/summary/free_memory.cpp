// jemalloc keeps slots of one size in a slab, and can return a slab only when all of them are free. Where
// slabs begin is not recorded. So the blocks are covered with as few as possible, in the order of their
// addresses, each beginning at the last page that puts its first block on a slot's border.
#include "questions/summary/free_memory.h"

#include <numeric>

#include "support/text.h"

namespace mi {
namespace {

constexpr uint64_t largest_slot_in_slab = 14336, most_slots = 512;

uint64_t slab_size_for(uint64_t slot, uint64_t long_slab) {
    const uint64_t usual = std::lcm(slot, page_size);
    return slot <= format::largest_slot_in_long_slab ? std::max(usual, std::min(long_slab, slot * most_slots))
                                                     : usual;
}

struct Slab {
    uint64_t slot = 0;
    ByteRange addresses;
    std::vector<Node> blocks;
};

}  // namespace

bool runs_on_glibcs_malloc(const Snapshot& snapshot) {
    return std::ranges::none_of(snapshot.modules, [](const Module& module) {
        const std::string_view name = base_name(module.path);
        return name.starts_with("lib") && name.find("malloc") != std::string_view::npos;
    });
}

FreeMemory find_free_memory(const Heap& heap, Names& names, uint64_t unused) {
    const Snapshot& snapshot = heap.snapshot();
    FreeMemory found;
    std::map<KindId, Amount> pins;
    Slab slab;
    const auto close_slab = [&] {
        const uint64_t size = slab.addresses.end - slab.addresses.begin;
        const uint64_t spare = size - std::min<uint64_t>(size, slab.blocks.size() * slab.slot);
        found.pinned += spare;
        if (spare <= size / 2) return;
        for (const Node block : slab.blocks) pins[names.kind_of(block)] += {1, spare / slab.blocks.size()};
    };
    uint64_t rounding = 0;
    for (Node block = 0; block < snapshot.heap_block_count; block++) {
        const uint64_t address = snapshot.objects.address[block], size = snapshot.objects.size[block];
        const uint64_t spare = snapshot.allocated_size(block) - size, slot = spare + snapshot.extent(block);
        // Of a large slot's rounding, only the rest of the last page and the trailer's page are written.
        rounding += slot <= largest_slot_in_slab ? spare : std::min(spare, 2 * page_size);
        if (slot > largest_slot_in_slab || slot == 0) continue;
        if (slot != slab.slot || !slab.addresses.contains(address)) {
            close_slab();
            const uint64_t bytes = slab_size_for(slot, snapshot.resident.slab);
            uint64_t begin = address - address % page_size;
            while ((address - begin) % slot != 0 && address - begin + page_size < bytes && begin >= page_size)
                begin -= page_size;
            slab.slot = slot;
            slab.addresses = {begin, begin + bytes};
            slab.blocks.clear();
        }
        slab.blocks.push_back(block);
    }
    close_slab();
    found.size = unused - std::min(unused, rounding);
    found.pinned = std::min(found.pinned, found.size);
    if (pins.empty()) return found;
    const auto most = std::ranges::max_element(pins, {}, [](const auto& each) { return each.second.size; });
    found.kind = most->first;
    found.count = most->second.count;
    return found;
}

}  // namespace mi
