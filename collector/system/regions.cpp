#include "system/regions.h"

#include <map>
#include <mutex>
#include <new>

namespace mi::system {
namespace {

// The map's nodes cannot come from malloc, which itself maps memory and so updates the map. Each update first
// makes sure that enough spare nodes exist, so allocating one never fails.
union Node {
    Node* next;
    char bytes[64];
};
constexpr size_t nodes_per_update = 4;
constexpr size_t nodes_per_chunk = 1024;

Node first_chunk[64];
Node* unused = first_chunk;
size_t unused_count = std::size(first_chunk);
Node* recycled = nullptr;
size_t recycled_count = 0;

void recycle(Node* node) {
    node->next = recycled;
    recycled = node;
    recycled_count++;
}

template <class T>
struct NodeAllocator {
    using value_type = T;
    NodeAllocator() = default;
    template <class Other>
    explicit NodeAllocator(const NodeAllocator<Other>& /*other*/) {}
    bool operator==(const NodeAllocator&) const = default;

    T* allocate(size_t /*count*/) {
        static_assert(sizeof(T) <= sizeof(Node));
        Node* node = recycled;
        if (node != nullptr) {
            recycled = node->next;
            recycled_count--;
        } else {
            node = unused++;
            unused_count--;
        }
        return reinterpret_cast<T*>(node);
    }
    void deallocate(T* node, size_t /*count*/) { recycle(reinterpret_cast<Node*>(node)); }
};

using RegionsByEnd =
    std::map<uintptr_t, Region, std::less<>, NodeAllocator<std::pair<const uintptr_t, Region>>>;

// Built on first use and never destroyed: programs map memory before constructors and after destructors.
RegionsByEnd& regions() {
    alignas(RegionsByEnd) static char storage[sizeof(RegionsByEnd)];
    static auto* const built = new (storage) RegionsByEnd;
    return *built;
}

void cut_out(Range range) {
    RegionsByEnd& all = regions();
    for (auto at = all.upper_bound(range.begin); at != all.end() && at->second.range.begin < range.end;) {
        Region& region = at->second;
        if (region.range.begin < range.begin) {
            all.emplace_hint(at, range.begin,
                             Region{{region.range.begin, range.begin}, region.owner, region.stack});
        }
        if (region.range.end > range.end) {
            region.range.begin = range.end;
            return;
        }
        at = all.erase(at);
    }
}

void insert(const Region& region) {
    cut_out(region.range);
    regions().emplace(region.range.end, region);
}

bool have_nodes() {
    if (unused_count + recycled_count >= nodes_per_update) return true;
    auto* chunk = static_cast<Node*>(map_pages(nodes_per_chunk * sizeof(Node)));
    if (chunk == nullptr) return false;
    for (; unused_count > 0; unused_count--) recycle(unused++);
    unused = chunk;
    unused_count = nodes_per_chunk;
    insert({{address_of(chunk), address_of(chunk + nodes_per_chunk)}, Owner::profiler});
    return true;
}

constinit Lock lock;

}  // namespace

Lock& regions_lock() { return lock; }

void claim_region(const Region& region) {
    if (!region.range.empty() && have_nodes()) insert(region);
}

void drop_regions(Range range) {
    if (!range.empty() && have_nodes()) cut_out(range);
}

std::optional<Region> region_from(uintptr_t address) {
    const auto found = regions().upper_bound(address);
    return found == regions().end() ? std::nullopt : std::optional(found->second);
}

Region region_at(uintptr_t address) {
    const auto found = region_from(address);
    return found && found->range.contains(address) ? *found : Region{};
}

// Each table has an unused page in front. Threads keep pointers to tables, and without that page such a
// pointer could lie just past the end of a mapping of the program's, and count as a reference to it.
void* map_table(size_t size) {
    const std::lock_guard guard(lock);
    const uintptr_t begin = address_of(map_pages(page_size + size));
    if (begin == 0) return nullptr;
    claim_region({{begin, page_up(begin + page_size + size)}, Owner::profiler});
    return pointer_to(begin + page_size);
}

void unmap_table(void* table, size_t size) {
    const std::lock_guard guard(lock);
    const Range range{address_of(table) - page_size, page_up(address_of(table) + size)};
    drop_regions(range);
    call(SYS_munmap, range.begin, range.size());
}

}  // namespace mi::system
