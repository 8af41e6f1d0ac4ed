// Containers that are filled in turn, so that their blocks are neighbours and recycle each other's memory.
// With COUNT_FREES, it destroys the globals that its arguments name and prints the bytes that this frees.
#include <algorithm>
#include <deque>
#include <forward_list>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "host.h"

struct Page {
    virtual ~Page() = default;
    std::vector<int> words = std::vector<int>(128);
    std::string title = std::string(47, 't');
};

std::unordered_map<int, std::unique_ptr<Page>> g_pages;
std::vector<std::vector<double>> g_matrix;
std::vector<std::vector<char>> g_reserved;
std::map<long, std::deque<long>> g_queues;
std::forward_list<std::set<int>> g_sets;
std::vector<std::shared_ptr<std::string>> g_recent, g_popular;

#ifdef COUNT_FREES
static size_t freed = 0;

NOINLINE void* operator new(size_t size) {
    auto* header = static_cast<size_t*>(malloc(size + 2 * sizeof size));
    header[0] = size;
    return header + 2;
}
NOINLINE void operator delete(void* block) noexcept {
    if (block != nullptr) freed += keep(static_cast<size_t*>(block))[-2];
}
void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
#endif

int main(int count, char** names) {
    for (int i = 0; i < 2000; i++) {
        g_pages[i] = std::make_unique<Page>();
        g_matrix.emplace_back(size_t{2} << i % 12);
        g_queues[i % 50].push_back(i);
        g_sets.push_front({i, i + 1, i + 2});
        g_recent.push_back(std::make_shared<std::string>(300, 's'));
        if (i % 4 != 0) g_popular.push_back(g_recent.back());
    }
    for (size_t i = 0; i < 400; i++) {
        const size_t bytes = size_t{64} << i % 15;
        keep(std::vector<const void*>(bytes / sizeof(void*), g_matrix[i].data()).data());
        g_reserved.emplace_back().reserve(bytes);
    }

#ifdef COUNT_FREES
    const auto destroy_if_named = [&](std::string_view name, auto& global) {
        if (std::find(names + 1, names + count, name) != names + count) std::destroy_at(&global);
    };
    freed = 0;
    destroy_if_named("g_pages", g_pages);
    destroy_if_named("g_matrix", g_matrix);
    destroy_if_named("g_reserved", g_reserved);
    destroy_if_named("g_queues", g_queues);
    destroy_if_named("g_sets", g_sets);
    destroy_if_named("g_recent", g_recent);
    destroy_if_named("g_popular", g_popular);
    dprintf(1, "%zu\n", freed);
    _exit(0);
#else
    keep(names + count);
    hold();
    say("ok");
#endif
}
