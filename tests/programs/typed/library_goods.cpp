// The containers and smart pointers of Abseil and Boost.
#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include <boost/any.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/optional.hpp>
#include <boost/smart_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include "goods.h"

struct CountedGood : Good, boost::intrusive_ref_counter<CountedGood> {};

struct Crate {
    absl::InlinedVector<OwnedGood, 2> absl_few;
    boost::container::small_vector<OwnedGood, 2> boost_few;
    boost::optional<OwnedGood> maybe;
    boost::scoped_ptr<Good> scoped;
    boost::any anything;
};

absl::flat_hash_map<int, OwnedGood> g_flat;
absl::flat_hash_set<OwnedGood> g_flat_set;
absl::node_hash_map<std::string, Good> g_nodes;
absl::btree_map<int, OwnedGood> g_btree, g_leaf;
absl::InlinedVector<OwnedGood, 4> g_inline, g_spilled;
boost::container::flat_map<int, OwnedGood> g_sorted;
boost::container::list<Good> g_list;
boost::container::map<int, OwnedGood> g_map;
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
    indexed(&g_list.emplace_back());
    g_intrusive.emplace_back(indexed(new CountedGood));
    g_watched.emplace_back(g_shared.emplace_back(boost::make_shared<Good>()));
    indexed(g_shared.back().get());
    g_shared.emplace_back(indexed(new Good));
    pack(*g_crates.emplace_back(new Crate), i % 5);
}

int main() {
    for (int i = 0; i < 600; i++) stock(i);
    for (int i = 0; i < 3; i++) {
        g_leaf[i].reset(indexed(new Good));
        g_inline.emplace_back(indexed(new Good));
    }
    return destroy_on_request(NAMED(g_flat), NAMED(g_flat_set), NAMED(g_nodes), NAMED(g_btree), NAMED(g_leaf),
                              NAMED(g_inline), NAMED(g_spilled), NAMED(g_sorted), NAMED(g_list), NAMED(g_map),
                              NAMED(g_intrusive), NAMED(g_shared), NAMED(g_watched), NAMED(g_crates));
}
