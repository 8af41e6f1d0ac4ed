// The containers and smart pointers of Abseil and Boost.
#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/strings/cord.h>

#include <boost/any.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/random_access_index.hpp>
#include <boost/multi_index_container.hpp>
#include <boost/optional.hpp>
#include <boost/pool/pool_alloc.hpp>
#include <boost/smart_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <boost/unordered_map.hpp>
#include <boost/unordered_set.hpp>

#include "goods.h"

struct CountedGood : Good, boost::intrusive_ref_counter<CountedGood> {};

struct Crate {
    absl::InlinedVector<OwnedGood, 2> absl_few;
    boost::container::small_vector<OwnedGood, 2> boost_few;
    boost::optional<OwnedGood> maybe;
    boost::scoped_ptr<Good> scoped;
    boost::any anything;
};

struct Row {
    int number;
    OwnedGood good;
};
namespace multi = boost::multi_index;
using ByNumber = multi::member<Row, int, &Row::number>;

multi::multi_index_container<
    Row, multi::indexed_by<multi::hashed_unique<ByNumber>, multi::ordered_unique<ByNumber>>>
    g_rows;
multi::multi_index_container<Row, multi::indexed_by<multi::random_access<>>> g_numbered;
absl::Cord g_cord, g_cord_copy;
absl::flat_hash_map<int, OwnedGood> g_flat, g_busy, g_other_busy, g_twins[2];
absl::flat_hash_set<OwnedGood> g_flat_set;
absl::node_hash_map<std::string, Good> g_nodes;
absl::btree_map<int, OwnedGood> g_btree, g_leaf;
absl::InlinedVector<OwnedGood, 4> g_inline, g_spilled;
boost::container::flat_map<int, OwnedGood> g_sorted;
boost::container::list<Good> g_list;
boost::container::map<int, OwnedGood> g_map;
boost::unordered_map<int, OwnedGood> g_hashed, g_emptied;
boost::unordered_multimap<std::string, Good> g_grouped;
boost::unordered_set<OwnedGood> g_hashed_set;
boost::unordered_multiset<int> g_remainders;
boost::unordered_set<int, boost::hash<int>, std::equal_to<>, boost::fast_pool_allocator<int>> g_pooled;
multi::multi_index_container<long, multi::indexed_by<multi::ordered_unique<multi::identity<long>>>,
                             boost::fast_pool_allocator<long>>
    g_pooled_index;

// These two have one name, since names leave out std::allocator.
struct Bolt {
    long sizes[3];
};
struct Beam {
    long sizes[30];
};
template <class Tag, class Allocator>
struct Stock {
    std::unique_ptr<typename Allocator::value_type> part = std::make_unique<typename Allocator::value_type>();
};
Stock<int, std::allocator<Bolt>> g_bolts;
Stock<int, std::allocator<Beam>> g_beams;
boost::unordered_map<long, int, boost::hash<long>, std::equal_to<>, std::allocator<char>> g_rebound;
std::vector<boost::intrusive_ptr<CountedGood>> g_intrusive;
std::vector<boost::shared_ptr<Good>> g_shared;
std::vector<boost::weak_ptr<Good>> g_watched;
std::vector<std::unique_ptr<Crate>> g_crates;

NOINLINE void pack(Crate& crate, int count) {
    for (int i = 0; i < count; i++) {
        crate.absl_few.emplace_back(indexed(new Good));
        crate.boost_few.emplace_back(indexed(new Good));
    }
    crate.maybe.emplace(indexed(new Good));
    crate.scoped.reset(indexed(new Good));
    crate.anything = std::shared_ptr<Good>(indexed(new Good));
}

NOINLINE void stock(int i) {
    g_flat[i].reset(indexed(new Good));
    g_flat_set.emplace(indexed(new Good));
    indexed(&g_nodes[std::string(40, 'k') + std::to_string(i)]);
    g_btree[i * 7 % 600].reset(indexed(new Good));
    g_spilled.emplace_back(indexed(new Good));
    g_sorted[i].reset(indexed(new Good));
    g_map[i].reset(indexed(new Good));
    g_hashed[i].reset(indexed(new Good));
    g_emptied[i].reset(new Good);
    indexed(&g_grouped.emplace(std::string(40, 'k') + std::to_string(i % 7), Good())->second);
    g_hashed_set.emplace(indexed(new Good));
    g_remainders.insert(i % 7);
    g_pooled.insert(i);
    g_pooled_index.insert(i);
    g_rebound[i] = i;
    indexed(&g_list.emplace_back());
    g_intrusive.emplace_back(indexed(new CountedGood));
    g_watched.emplace_back(g_shared.emplace_back(boost::make_shared<Good>()));
    indexed(g_shared.back().get());
    g_shared.emplace_back(indexed(new Good));
    pack(*g_crates.emplace_back(new Crate), i % 5);
    g_rows.insert({i, OwnedGood(indexed(new Good))});
    g_numbered.push_back({i, OwnedGood(indexed(new Good))});
    g_cord.Append(std::string(500, 'c'));
}

// An erased slot keeps its pointer, and the other table gets the block.
NOINLINE void replace(absl::flat_hash_map<int, OwnedGood>& erasing,
                      absl::flat_hash_map<int, OwnedGood>& adding, int i) {
    const auto oldest = erasing.find(i - 300);
    if (oldest != erasing.end()) {
        const auto left_over = std::bit_cast<uintptr_t>(oldest->second.get());
        void* slot = &oldest->second;
        erasing.erase(oldest);
        std::memcpy(keep(slot), &left_over, sizeof left_over);  // whether or not the compiler has cleared it
    }
    adding[i].reset(new Good);
}

NOINLINE void churn_tables(int i, bool with_twins) {
    replace(g_busy, g_other_busy, i);
    replace(g_other_busy, g_busy, i);
    // These two fill up from one stack.
    for (int twin = 0; twin < *keep(std::array{with_twins ? 2 : 0}.data()); twin++)
        replace(g_twins[twin], g_twins[1 - twin], i);
}

int main(int count, char** /*words*/) {  // NOLINT(bugprone-exception-escape)
    for (int i = 0; i < 600; i++) stock(i);
    for (int i = 0; i < 600; i++) churn_tables(i, count > 1);
    g_emptied.clear();
    g_cord_copy = g_cord;
    g_cord.Append(std::string(9000, 'c'));
    for (int i = 0; i < 3; i++) {
        g_leaf[i].reset(indexed(new Good));
        g_inline.emplace_back(indexed(new Good));
    }
    return destroy_on_request(NAMED(g_flat), NAMED(g_flat_set), NAMED(g_nodes), NAMED(g_btree), NAMED(g_leaf),
                              NAMED(g_inline), NAMED(g_spilled), NAMED(g_sorted), NAMED(g_list), NAMED(g_map),
                              NAMED(g_intrusive), NAMED(g_shared), NAMED(g_watched), NAMED(g_crates),
                              NAMED(g_rows), NAMED(g_numbered), NAMED(g_cord), NAMED(g_cord_copy),
                              NAMED(g_busy), NAMED(g_other_busy), NAMED(g_hashed), NAMED(g_emptied),
                              NAMED(g_grouped), NAMED(g_hashed_set), NAMED(g_remainders));
}
