// A heap with more branches than a report can list, and a class and a thread for odd names.
// Each line of input is answered once the heap has changed.
#include <pthread.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

struct Marked {
    virtual ~Marked() = default;
    Marked* next = nullptr;
    std::array<char, 500'000> filling{};
};

Marked* g_marked;
void* g_branches;

namespace {

constexpr int ways = 18;

void* branch(int way, int depth);

// Each way and depth is a site of its own, so no two paths of kinds are alike.
template <int Number>
void* allocate() {
    auto** slots = static_cast<void**>(std::calloc(ways + Number, sizeof(void*)));
    for (int way = 0; way < ways; way++) slots[way] = branch(way, Number / ways + 1);
    return slots;
}

template <int... Numbers>
constexpr auto allocators(std::integer_sequence<int, Numbers...> /*numbers*/) {
    return std::array{allocate<Numbers>...};
}

void* branch(int way, int depth) {
    constexpr auto all = allocators(std::make_integer_sequence<int, 3 * ways>());
    return depth < 3 ? all[depth * ways + way]() : nullptr;
}

Marked* ring() {
    auto* first = new Marked;
    first->next = new Marked;
    first->next->next = first;
    return first;
}

}  // namespace

int main() {
    pthread_setname_np(pthread_self(), "</script>\xff\x1b");
    void* volatile on_stack = std::malloc(400'000);
    g_marked = ring();
    for (int i = 0; i < 4; i++) ring();
    auto** trees = static_cast<void**>(g_branches = std::calloc(ways, sizeof(void*)));
    for (int first = 0; std::getchar() != EOF; first = ways / 2) {
        for (int way = first; way < first + ways / 2; way++) trees[way] = branch(way, 0);
        std::puts("changed");
        std::fflush(stdout);
    }
    std::free(on_stack);
}
