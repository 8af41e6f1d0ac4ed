// The standard containers. It is built with each standard library, and with each of libstdc++'s layouts.
#include <any>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <variant>

#include "goods.h"

std::vector<std::shared_ptr<Good>> g_shared;
std::vector<std::weak_ptr<Good>> g_watched;
std::vector<Good> g_values;
std::deque<OwnedGood> g_queue;
std::list<Good> g_list;
std::forward_list<OwnedGood> g_forward;
std::map<int, OwnedGood> g_map;
std::set<int> g_numbers;
std::unordered_map<std::string, Good> g_table;
std::unordered_set<OwnedGood> g_set;
std::unique_ptr<Good[]> g_array;
std::vector<std::optional<OwnedGood>> g_optionals;
std::vector<std::variant<long, OwnedGood>> g_variants;
std::vector<std::function<void()>> g_functions;
std::vector<std::any> g_anys;
std::vector<bool> g_bits;
std::vector<long> g_roomy;

// The first container of each arena has the start of its block.
#if __has_include(<memory_resource>) && _GLIBCXX_USE_CXX11_ABI
#include <memory_resource>
std::pmr::monotonic_buffer_resource g_arena(4096), g_text_arena(4096);
std::pmr::vector<long> g_pooled(10, &g_arena);
std::pmr::string g_pooled_text(100, 'p', &g_text_arena);
#endif

// Untyped blocks, each with a raw pointer to one of g_shared's goods.
std::vector<void*> g_cookies;

NOINLINE void add_cookie(const Good* good) {
    const auto address = reinterpret_cast<uintptr_t>(good);
    std::memcpy(g_cookies.emplace_back(keep(calloc(1, 40))), &address, sizeof address);
}

// The goods of each list are also in a lambda's captures, which look alike: as a shared pointer, as a weak
// one, and in an old copy.
std::vector<std::shared_ptr<Good>> g_captured, g_watched_by_lambda, g_once_copied;
// A lambda has an alias of the first, which points outside the heap. The second only drops a count, and an
// untyped block has another.
std::shared_ptr<Good> g_aliased, g_wrapped;
std::vector<std::function<void()>> g_lambdas;
void* g_old_copy;

NOINLINE void capture() {
    for (int i = 0; i < 100; i++) {
        g_lambdas.emplace_back(
            [good = g_captured.emplace_back(std::make_shared<Good>()), a = 1L, b = 2L] { REQUIRE(a < b); });
        g_lambdas.emplace_back(
            [good = std::weak_ptr(g_watched_by_lambda.emplace_back(std::make_shared<Good>())), a = 1L,
             b = 2L] { REQUIRE(a < b); });
        g_once_copied.push_back(std::make_shared<Good>());
    }
    g_aliased = std::make_shared<Good>();
    g_lambdas.emplace_back(
        [alias = std::shared_ptr<const char>(g_aliased, "constant"), a = 1L, b = 2L] { REQUIRE(a < b); });
    g_wrapped = std::shared_ptr<Good>(new Good, [](Good* /*good*/) {});
    add_cookie(g_wrapped.get());
    const size_t size = g_once_copied.size() * sizeof g_once_copied[0];
    g_old_copy = std::memcpy(keep(malloc(size)), static_cast<const void*>(g_once_copied.data()), size);
}

NOINLINE void stock(int i) {
    g_watched.push_back(g_shared.emplace_back(std::make_shared<Good>()));
    add_cookie(indexed(g_shared.back().get()));
    add_cookie(g_shared.emplace_back(indexed(new Good)).get());
    indexed(&g_values[i]);
    g_queue.emplace_back(indexed(new Good));
    indexed(&g_list.emplace_back());
    g_forward.emplace_front(indexed(new Good));
    g_map[i].reset(indexed(new Good));
    g_numbers.insert(i);
    indexed(&g_table[std::string(40, 'k') + std::to_string(i)]);
    g_set.emplace(indexed(new Good));
    indexed(&g_array[i]);
    g_optionals.emplace_back(OwnedGood(indexed(new Good)));
    g_variants.emplace_back(OwnedGood(indexed(new Good)));
    g_variants.emplace_back(i);
    g_functions.emplace_back(
        [good = std::shared_ptr<Good>(indexed(new Good)), a = 1L, b = 2L] { REQUIRE(a < b); });
    g_anys.emplace_back(std::shared_ptr<Good>(indexed(new Good)));
    g_bits.push_back(i % 2 == 0);
}

int main() {
    constexpr int count = 600;
    g_values.resize(count);
    g_array = std::make_unique<Good[]>(count);
    g_roomy.reserve(100000);
    for (int i = 0; i < count; i++) stock(i);
    capture();
    return destroy_on_request(NAMED(g_captured), NAMED(g_aliased), NAMED(g_wrapped),
                              NAMED(g_watched_by_lambda), NAMED(g_once_copied), NAMED(g_shared),
                              NAMED(g_watched), NAMED(g_values), NAMED(g_queue), NAMED(g_list),
                              NAMED(g_forward), NAMED(g_map), NAMED(g_numbers), NAMED(g_table), NAMED(g_set),
                              NAMED(g_array), NAMED(g_optionals), NAMED(g_variants), NAMED(g_functions),
                              NAMED(g_anys), NAMED(g_bits));
}
