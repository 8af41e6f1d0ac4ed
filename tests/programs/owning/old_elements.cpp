// Containers that mi does not know, and unions, whose dead parts still point at blocks that others now own.
#include <map>
#include <memory>
#include <string>

#include "../host.h"

// Like a ring buffer, it destroys elements in place.
struct Ring {
    std::string* slots = std::allocator<std::string>().allocate(1000);
    ~Ring() { std::allocator<std::string>().deallocate(slots, 1000); }
} g_ring;

// Its nodes take the blocks of the ring's strings.
struct Tree {
    std::map<long, std::string> names;
    ~Tree() { keep(this); }
};
union Value {
    long* number;
    Tree* tree;
} g_value;

// The job keeps itself alive, and is listed by a raw pointer. A copy of that is in a slot with other
// contents.
struct Job {
    char payload[5000];
    long link;
};
struct Cell {
    union {
        long number;
        alignas(8) char storage[16];
    };
};
std::vector<long*> g_links;
std::vector<Cell> g_cells;

int main() {
    std::thread([] {
        for (int index = 0; index < 1000; index++) new (g_ring.slots + index) std::string(71, 'x');
        for (int index = 0; index < 1000; index++) keep(g_ring.slots + index)->~basic_string();
        g_value.tree = new Tree;
        for (long key = 0; key < 1000; key++) g_value.tree->names[key].assign(200, 'y');

        g_links.push_back(&(new Job{})->link);
        memcpy(g_cells.emplace_back().storage + 8, g_links.data(), sizeof(long*));
    }).join();
    keep(&g_value);
    hold();
    say("ok");
}
