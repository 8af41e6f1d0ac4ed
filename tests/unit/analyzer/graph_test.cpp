// The graph algorithms against Boost.Graph and brute force, on seeded random graphs.
#include <gtest/gtest.h>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>
#include <boost/graph/dominator_tree.hpp>
#include <boost/graph/strong_components.hpp>

#include <random>
#include <set>

#include "graph/borrows.h"
#include "graph/components.h"
#include "graph/holders.h"
#include "graph/ordered_graph.h"
#include "graph/reachability.h"

namespace mi {
namespace {

using Edges = std::vector<std::pair<Node, Node>>;

OwnedGraph graph_of(Node size, const Edges& edges) {
    return build_graph(size, [&](auto add) {
        for (const auto& [source, target] : edges) add(source, target);
    });
}

// From sparse forests to dense tangles, with some edges ignored and some nodes unreachable.
struct RandomGraph {
    explicit RandomGraph(unsigned seed) : random(seed), size(2 + random() % (seed % 8 == 0 ? 300 : 40)) {
        Edges edges;
        const Node reach = 1 + random() % size;
        for (size_t count = size * (2 + random() % 10) / 4; count > 0; count--) {
            const Node source = random() % size;
            edges.emplace_back(source,
                               random() % 4 == 0 ? random() % size : (source + 1 + random() % reach) % size);
        }
        owned = graph_of(size, edges);
        ignored = subset(edges.size(), 8);
        Bits is_root = subset(size, seed % 2 == 0 ? 3 : 20);
        is_root[0] = true;
        roots = members_of(is_root);
    }

    Bits subset(size_t count, unsigned one_in) {
        Bits bits(count);
        for (size_t i = 0; i < count; i++) bits[i] = random() % one_in == 0;
        return bits;
    }

    Graph view() const { return owned.view().ignoring(ignored); }

    template <class Direction>
    auto for_boost() const {
        boost::adjacency_list<boost::vecS, boost::vecS, Direction> graph(size);
        view().for_all_edges([&](Node source, Node target) { boost::add_edge(source, target, graph); });
        return graph;
    }

    std::mt19937 random;
    Node size;
    OwnedGraph owned;
    Bits ignored;
    std::vector<Node> roots;
};

template <class Check>
void for_random_graphs(Check check) {
    for (unsigned seed = 0; seed < 300 && !testing::Test::HasFailure(); seed++) {
        SCOPED_TRACE(seed);
        RandomGraph graph(seed);
        check(graph);
    }
}

Bits reached_without(const Graph& graph, const std::vector<Node>& starts, const Bits& removed) {
    Bits reached(graph.size());
    for (const Node start : starts) reached[start] = !removed[start];
    for (Bits before; before != reached;) {
        before = reached;
        graph.for_all_edges([&](Node source, Node target) {
            if (reached[source] && !removed[target]) reached[target] = true;
        });
    }
    return reached;
}

void expect_same_partition(const Components& ours, const std::vector<uint32_t>& theirs, size_t their_count) {
    std::set<std::pair<uint32_t, uint32_t>> pairs;
    for (Node node = 0; node < theirs.size(); node++) pairs.emplace(ours.of[node], theirs[node]);
    EXPECT_EQ(ours.count, their_count);
    EXPECT_EQ(pairs.size(), their_count);
}

TEST(Dominators, AgreeWithBoost) {
    for_random_graphs([](RandomGraph& graph) {
        // Boost mishandles edges from unreachable nodes, so it gets none.
        const Bits live = reached_without(graph.view(), graph.roots, Bits(graph.size));
        boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS> theirs(graph.size + 1);
        graph.view().for_all_edges([&](Node source, Node target) {
            if (live[source]) boost::add_edge(source, target, theirs);
        });
        for (const Node root : graph.roots) boost::add_edge(graph.size, root, theirs);
        std::vector<size_t> parents(graph.size + 1, graph.size);
        boost::lengauer_tarjan_dominator_tree(theirs, graph.size, parents.data());

        const DominatorTree tree = dominator_tree(graph.view(), graph.roots);
        for (Node node = 0; node < graph.size; node++) {
            ASSERT_EQ(tree.parent[node] == none ? graph.size : tree.parent[node], parents[node]) << node;
        }
    });
}

TEST(Dominators, ASubtreeIsWhatRemovingItsTopLoses) {
    for_random_graphs([](RandomGraph& graph) {
        const DominatorTree tree = dominator_tree(graph.view(), graph.roots);
        std::vector<uint64_t> weights(graph.size, 1);
        tree.accumulate(weights);
        ASSERT_EQ(tree.order.size(), members_of(reachable(graph.view(), graph.roots)).size());
        for (uint32_t position = 0; position < tree.order.size(); position += 1 + graph.size / 20) {
            Bits removed(graph.size);
            removed[tree.order[position]] = true;
            const Bits left = reached_without(graph.view(), graph.roots, removed);
            for (uint32_t other = 0; other < tree.order.size(); other++) {
                ASSERT_EQ(!left[tree.order[other]], other >= position && other < tree.subtree_end[position]);
            }
            ASSERT_EQ(weights[tree.order[position]], tree.subtree_end[position] - position);
        }
    });
}

TEST(OrderedGraph, SearchesBothWaysInAnyOrder) {
    for_random_graphs([](RandomGraph& graph) {
        std::vector<Node> order(graph.size);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, graph.random);
        const OrderedGraph ordered(graph.view(), order);
        Bits starts = graph.subset(graph.size, 5);
        if (graph.size % 2 == 0) starts.flip();
        const Bits barrier = graph.subset(graph.size, 6);
        EXPECT_EQ(ordered.reached_from(starts, barrier),
                  reached_without(graph.view(), members_of(starts), barrier));
        EXPECT_EQ(ordered.leading_to(starts, barrier),
                  reached_without(reversed(graph.view()).view(), members_of(starts), barrier));

        const uint32_t end = graph.random() % (graph.size + 1), begin = graph.random() % (end + 1);
        const std::vector<Node> range(order.begin() + begin, order.begin() + end);
        const Bits within = ordered.nodes_at(begin, end);
        EXPECT_TRUE(std::ranges::is_permutation(members_of(within), range));
        EXPECT_EQ(ordered.is_closed(begin, end), reachable(graph.view(), range) == within);
        EXPECT_EQ(within.count(end), std::ranges::count_if(range, [&](Node node) { return node < end; }));
    });
}

TEST(Reachability, ASetRetainsWhatRemovingItLoses) {
    for_random_graphs([](RandomGraph& graph) {
        const std::vector<Node> entries = entry_points(graph.view(), Bits(graph.size, true));
        ASSERT_EQ(reached_without(graph.view(), entries, Bits(graph.size)), Bits(graph.size, true));
        const Bits selection = graph.subset(graph.size, 6);
        Bits lost = reached_without(graph.view(), entries, selection);
        lost.flip();
        EXPECT_EQ(retained_by(graph.view(), entries, selection), lost);
        EXPECT_EQ(reachable(graph.view(), members_of(selection)),
                  reached_without(graph.view(), members_of(selection), Bits(graph.size)));
    });
}

TEST(Components, AgreeWithBoost) {
    for_random_graphs([](RandomGraph& graph) {
        std::vector<uint32_t> theirs(graph.size);
        const Components strong = strong_components(graph.view());
        expect_same_partition(strong, theirs,
                              boost::strong_components(graph.for_boost<boost::directedS>(), theirs.data()));
        graph.view().for_all_edges(
            [&](Node source, Node target) { EXPECT_GE(strong.of[source], strong.of[target]); });
        expect_same_partition(
            weak_components(graph.view(), Bits(graph.size, true)), theirs,
            boost::connected_components(graph.for_boost<boost::undirectedS>(), theirs.data()));
    });
}

TEST(Holders, AreTheRootsThatReachANode) {
    for_random_graphs([](RandomGraph& graph) {
        std::vector<std::vector<uint32_t>> expected(graph.size);
        for (uint32_t i = 0; i < graph.roots.size(); i++) {
            for (const Node node : members_of(reachable(graph.view(), {&graph.roots[i], 1})))
                expected[node].push_back(i);
        }
        const Holders holders =
            find_holders(graph.view(), dominator_tree(graph.view(), graph.roots), graph.roots);
        std::set<std::vector<uint32_t>> distinct;
        for (Node node = 0; node < graph.size; node++) {
            ASSERT_EQ(holders.of[node] == none, expected[node].empty());
            if (holders.of[node] == none) continue;
            ASSERT_EQ(holders.sets.members(holders.roots[holders.of[node]]), expected[node]);
            distinct.insert(expected[node]);
        }
        EXPECT_EQ(holders.roots.size(), distinct.size());
    });
}

TEST(Holders, ManyRootsIntoOneListShareTheirSets) {
    constexpr Node length = 100'000;
    Edges edges;
    std::vector<Node> roots;
    for (Node node = 0; node < length; node++) {
        if (node > 0) edges.emplace_back(node - 1, node);
        edges.emplace_back(length + node, node);
        roots.push_back(length + node);
    }
    const OwnedGraph graph = graph_of(2 * length, edges);
    const Holders holders = find_holders(graph.view(), dominator_tree(graph.view(), roots), roots);
    EXPECT_EQ(holders.sets.size(holders.roots[holders.of[length - 1]]), length);
    EXPECT_LT(holders.sets.id_bound(), 30 * length);
}

TEST(Borrows, NeverHideAnOwnerAndNeverLoseANode) {
    for_random_graphs([](RandomGraph& graph) {
        const Graph all = graph.owned.view();
        const Bits borrows = graph.subset(all.targets.size(), 3);
        const Bits live = reachable(all, graph.roots), owned = reachable(all.ignoring(borrows), graph.roots);
        const Bits needless = needless_borrows(all, graph.roots, live, borrows);
        EXPECT_EQ(reachable(all.ignoring(needless), graph.roots), live);
        for (Edge edge = 0; edge < borrows.size(); edge++) {
            const bool is_settled = !borrows[edge] || owned[all.targets[edge]];
            ASSERT_TRUE(!is_settled || needless[edge] == borrows[edge]) << edge;
        }
    });
}

// Its last node also shares many leaves with the first, which makes plain semi-NCA quadratic.
TEST(Graphs, ALongRingNeedsNoDeepRecursion) {
    constexpr Node length = 500'000;
    Edges edges;
    for (Node node = 0; node < length; node++) edges.emplace_back(node, (node + 1) % length);
    for (Node leaf = length; leaf < 2 * length; leaf++)
        edges.insert(edges.end(), {{0, leaf}, {length - 1, leaf}});
    const OwnedGraph graph = graph_of(2 * length, edges);
    const DominatorTree tree = dominator_tree(graph.view(), std::vector<Node>{0});
    EXPECT_EQ(tree.parent[length - 1], length - 2);
    EXPECT_EQ(tree.parent.back(), 0U);
    EXPECT_EQ(strong_components(graph.view()).count, length + 1);
    EXPECT_EQ(weak_components(graph.view(), Bits(2 * length, true)).count, 1U);
}

}  // namespace
}  // namespace mi
