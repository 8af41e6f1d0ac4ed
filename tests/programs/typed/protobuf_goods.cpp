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

int main() {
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
