// Messages of Protocol Buffers, on the heap and on an arena.
#include <orders.pb.h>

#include "goods.h"

std::vector<const shop::Item*> g_items;
google::protobuf::RepeatedPtrField<shop::Order> g_orders;
std::unique_ptr<shop::Order> g_order;
std::unique_ptr<google::protobuf::Arena> g_arena;
shop::Order* g_on_arena;

NOINLINE void describe(shop::Item* item) {
    item->set_name(std::string(50, 'n'));
    for (int price = 0; price < 10; price++) item->add_prices(price);
    g_items.push_back(item);
}

NOINLINE void fill(shop::Order* order, int i) {
    order->set_customer(std::string(60, 'c'));
    describe(order->mutable_gift());
    describe(order->add_items());
    order->add_notes(std::string(70, 'o'));
    describe(&(*order->mutable_extras())[std::string(30, 'k') + std::to_string(i)]);
    i % 2 == 0 ? order->set_voucher(std::string(80, 'v')) : describe(order->mutable_trade_in());
}

// Each of these has one entry. Before its bucket array is made, a block of that size is freed whose last word
// points at an untyped block, or at the node of a map that is found later.
std::vector<shop::Order> g_after_old_words, g_with_wanted_nodes;
std::vector<void*> g_like_nodes;

NOINLINE void fill_after_old_words() {
    using Entry = google::protobuf::Map<std::string, shop::Item>::value_type;
    constexpr size_t orders = 100, buckets = 8;
    g_after_old_words.resize(orders);
    g_with_wanted_nodes.resize(orders);
    for (size_t index = 0; index < orders; index++) {
        auto& wanted = *g_with_wanted_nodes[index].mutable_extras();
        wanted[std::to_string(index)];
        void* target = &*wanted.begin();
        if (index % 2 == 0) target = g_like_nodes.emplace_back(calloc(1, sizeof(Entry) + sizeof(void*)));
        auto* old = static_cast<void**>(malloc((buckets + 1) * sizeof(void*)));
        old[buckets] = target;
        free(keep(old));
        (*g_after_old_words[index].mutable_extras())[std::to_string(index)];
    }
}

int main(int count, char** /*words*/) {
    if (count > 1) {
        fill_after_old_words();
        return destroy_on_request(NAMED(g_after_old_words), NAMED(g_with_wanted_nodes));
    }
    g_order = std::make_unique<shop::Order>();
    g_arena = std::make_unique<google::protobuf::Arena>();
    g_on_arena = google::protobuf::Arena::CreateMessage<shop::Order>(g_arena.get());
    for (int i = 0; i < 200; i++) {
        fill(g_orders.Add(), i);
        fill(g_order.get(), i);
        fill(g_on_arena, i);
    }
    return destroy_on_request(NAMED(g_orders), NAMED(g_order), NAMED(g_arena));
}
