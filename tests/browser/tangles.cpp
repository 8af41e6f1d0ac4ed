// A heap whose page needs care: many roots, many fields, stacks that look alike, a mapping, and growth that
// is smaller than what was there. Each line of input is answered once the heap has grown.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

struct Knot {
    std::shared_ptr<Knot> a, b, c, d, e, f, g, h, i, j, k;
};

struct Store {
    char* early[4];
    char* late[8];
    char* by_way[2];
};

Store* g_store;
char *g_0, *g_1, *g_2, *g_3, *g_4, *g_5, *g_6, *g_7, *g_8, *g_9;
char* g_visitor;  // shares their block only at first
void* g_arena;

namespace {

constexpr size_t mebibyte = 1 << 20;

char* written(void* block, size_t size) { return static_cast<char*>(std::memset(block, 1, size)); }

void load_early() {
    g_store->early[0] = written(std::malloc(20 * mebibyte), mebibyte);
    g_store->early[1] = written(std::malloc(4 * mebibyte), mebibyte);
    g_store->early[2] = written(std::malloc(3 * mebibyte), mebibyte);
    g_store->early[3] = written(std::malloc(2 * mebibyte), mebibyte);
}

void load_late(size_t round) { g_store->late[round] = written(std::malloc(mebibyte / 2), mebibyte / 2); }

char* descend(int depth) {
    return depth == 0 ? static_cast<char*>(std::malloc(100'000)) : descend(depth - 1);
}
void come_from_east() { g_store->by_way[0] = descend(8); }
void come_from_west() { g_store->by_way[1] = descend(8); }

void lose_knot() {
    const auto first = std::make_shared<Knot>(), second = std::make_shared<Knot>();
    *first = {second, second, second, second, second, second, second, second, second, second, second};
    second->a = first;
}

}  // namespace

int main() {
    g_store = new Store{};
    load_early();
    come_from_east();
    come_from_west();
    g_0 = g_1 = g_2 = g_3 = g_4 = g_5 = g_6 = g_7 = g_8 = g_9 = written(std::malloc(mebibyte), mebibyte);
    g_arena = written(mmap(nullptr, 4 * mebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                      4 * mebibyte);
    for (int i = 0; i < 20; i++) lose_knot();
    for (size_t round = 0; round < std::size(g_store->late) && std::getchar() != EOF; round++) {
        load_late(round);
        g_visitor = round == 0 ? g_0 : nullptr;
        std::puts("grown");
        std::fflush(stdout);
    }
}
