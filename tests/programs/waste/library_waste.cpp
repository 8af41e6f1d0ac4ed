#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <orders.pb.h>

#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index_container.hpp>
#include <list>
#include <memory_resource>

#include "changes.h"

namespace indexes = boost::multi_index;
using google::protobuf::Arena;

struct Entry {
    long key, value;
};
using Index = indexes::multi_index_container<
    Entry, indexes::indexed_by<indexes::hashed_unique<indexes::member<Entry, long, &Entry::key>>>>;

absl::flat_hash_map<long, long> g_flat, g_flat_emptied, g_flat_busy;
absl::node_hash_map<long, long> g_nodes;
Index g_index;
std::unique_ptr<shop::Order> g_reused, g_shortened;
std::unique_ptr<Arena> g_roomy_arena, g_grown_arena, g_idle_arena, g_busy_arena;
shop::Order *g_on_roomy, *g_on_grown, *g_on_busy;
std::unique_ptr<std::pmr::monotonic_buffer_resource> g_roomy_resource;
std::pmr::monotonic_buffer_resource g_idle_resource;
std::pmr::unsynchronized_pool_resource g_idle_pool, g_busy_pool;
std::pmr::list<Entry> g_pooled(&g_busy_pool);
void* g_piece;

NOINLINE void add_items(shop::Order* order, int count) {
    for (int number = 0; number < count; number++) {
        shop::Item* item = order->add_items();
        item->set_name(std::string(50, 'n') + std::to_string(number));
        for (int price = 0; price < 4; price++) item->add_prices(number + price);
    }
}

shop::Order* start(std::unique_ptr<Arena>& arena, size_t block_size, int items) {
    google::protobuf::ArenaOptions options;
    options.start_block_size = options.max_block_size = block_size;
    arena = std::make_unique<Arena>(options);
    auto* order = Arena::CreateMessage<shop::Order>(arena.get());
    add_items(order, items);
    return order;
}

// SpaceUsed leaves out the list of destructors.
size_t used_by(const Arena& arena, int items) { return arena.SpaceUsed() + 16 * items + 256; }

void start_resource(size_t size) {
    g_roomy_resource = std::make_unique<std::pmr::monotonic_buffer_resource>(size);
    g_piece = g_roomy_resource->allocate(6400);
}

NOINLINE void fill() {
    drain(g_flat, 20000, 100);
    drain(g_flat_emptied, 5000, 0);
    drain(g_flat_busy, 900, 900);
    drain(g_nodes, 5000, 20);
    drain(g_index, 20000, 150);
    for (auto* order : {&g_reused, &g_shortened})
        add_items((*order = std::make_unique<shop::Order>()).get(), 300);
    g_reused->Clear();
    while (g_shortened->items_size() > 30) g_shortened->mutable_items()->RemoveLast();

    g_idle_arena = std::make_unique<Arena>();
    for (int piece = 0; piece < 1000; piece++) Arena::CreateArray<long>(g_idle_arena.get(), 50);
    g_busy_arena = std::make_unique<Arena>();
    add_items(g_on_busy = Arena::CreateMessage<shop::Order>(g_busy_arena.get()), 1000);
    g_on_roomy = start(g_roomy_arena, 16 << 20, 100);
    g_on_grown = start(g_grown_arena, 100'000, 700);
    start_resource(1 << 20);
    std::pmr::list<Entry>(10000, &g_idle_resource).clear();
    std::pmr::list<Entry>(10000, &g_idle_pool).clear();
    g_pooled.resize(3000);
}

void swap_with_copy(shop::Order& order) { shop::Order(order).Swap(&order); }

int main() {
    // An old word on this stack would keep a block of an arena in use.
    std::thread(fill).join();
    return change_on_request(
        {{"g_flat", [] { g_flat.rehash(0); }},
         {"g_flat_emptied", [] { g_flat_emptied.rehash(0); }},
         {"g_nodes", [] { g_nodes.rehash(0); }},
         {"g_index", [] { Index(g_index.begin(), g_index.end()).swap(g_index); }},
         {"g_reused.items_", [] { swap_with_copy(*g_reused); }},
         {"g_shortened.items_", [] { swap_with_copy(*g_shortened); }},
         {"g_roomy_arena", [] { g_on_roomy = start(g_roomy_arena, used_by(*g_roomy_arena, 100), 100); }},
         {"g_grown_arena", [] { g_on_grown = start(g_grown_arena, used_by(*g_grown_arena, 700), 700); }},
         {"g_idle_arena", [] { g_idle_arena->Reset(); }},
         {"g_roomy_resource", [] { start_resource(6400); }},
         {"g_idle_resource", [] { g_idle_resource.release(); }},
         {"g_idle_pool", [] { g_idle_pool.release(); }}});
}
