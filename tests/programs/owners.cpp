// Containers that are filled in turn, so that their blocks are neighbours and recycle each other's memory.
#include <deque>
#include <forward_list>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "counted_frees.h"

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

    drop_named(count, names, NAMED(g_pages), NAMED(g_matrix), NAMED(g_reserved), NAMED(g_queues),
               NAMED(g_sets), NAMED(g_recent), NAMED(g_popular));
    hold();
    say("ok");
}
