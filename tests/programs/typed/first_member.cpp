// Built without debug information: a class on its own, and as the first member of a larger structure.
#include <array>
#include <memory>

#include "../host.h"

struct Order {
    virtual int rank() const { return 0; }
    virtual ~Order() = default;
    std::unique_ptr<std::array<long, 2>> keys;
};

struct Table {
    Order order;
    long rows[40] = {};
};

Order* g_order;
Table* g_table;

int main() {
    g_order = keep(new Order);
    g_table = keep(new Table);
    hold();
    say("ok");
}
