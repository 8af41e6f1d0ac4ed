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
    long rows[40000] = {};
};

// Its destructor passes an alignment where others pass a size.
struct alignas(64) Frame {
    virtual ~Frame() = default;
    static void operator delete(void* frame) { ::operator delete (frame, std::align_val_t{alignof(Frame)}); }
    char pixels[1000] = {};
};

Frame* g_frame;
Order* g_order;
Table* g_table;

int main() {
    g_frame = keep(new Frame);
    g_order = keep(new Order);
    g_table = keep(new Table);
    hold();
    say("ok");
}
