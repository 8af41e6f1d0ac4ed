#include "graph/ordered_graph.h"

#include <utility>

namespace mi {
namespace {

// Takes what `starts` reach out of `unseen`, without passing any other node. A sweep visits the pending nodes
// in rising order, and picks up those that it finds ahead. Those that it finds behind wait for the next one.
void visit_in_sweeps(const Graph& graph, const Bits& starts, Bits& unseen) {
    // A sweep reads a bit for each node of the graph, which a few nodes do not repay.
    const size_t least_to_sweep = graph.size() / 4096 + 2;
    std::vector<uint64_t> pending(graph.size() / 64 + 1);
    const auto add_pending = [&pending](Node node) { pending[node / 64] |= uint64_t{1} << node % 64; };
    std::vector<Node> behind, waiting;
    const auto visit = [&](Node node, Node first_ahead) {
        for (Edge edge = graph.first[node], end = graph.first[node + 1]; edge < end; edge++) {
            const Node target = graph.targets[edge];
            if (!unseen[target]) continue;
            unseen[target] = false;
            target >= first_ahead ? add_pending(target) : behind.push_back(target);
        }
    };
    const auto sweep = [&] {
        for (Node word = 0; word < pending.size(); word++) {
            while (pending[word] != 0) {
                for (uint64_t rest = std::exchange(pending[word], 0); rest != 0; rest &= rest - 1)
                    visit(word * 64 + std::countr_zero(rest), word * 64);
            }
        }
    };
    starts.for_each(SIZE_MAX, [&](Node start) { visit(start, 0); });
    for (sweep(); !behind.empty(); waiting.clear()) {
        std::swap(waiting, behind);
        if (waiting.size() < least_to_sweep) {
            for (const Node node : waiting) visit(node, none);
        } else {
            std::ranges::for_each(waiting, add_pending);
            sweep();
        }
    }
}

// The nodes of `unseen` that an edge from `starts` leads to. `opposite` has the edges reversed, and numbers
// the nodes from the other end.
Bits next_after(const Bits& starts, const Bits& unseen, const Graph& opposite) {
    const Node last = opposite.size() - 1;
    Bits next(opposite.size());
    unseen.for_each(SIZE_MAX, [&](Node node) {
        next[node] = std::any_of(opposite.targets.begin() + opposite.first[last - node],
                                 opposite.targets.begin() + opposite.first[last - node + 1],
                                 [&](Node source) { return starts[last - source]; });
    });
    return next;
}

// Then it is quicker to ask of each number whether it is a member than to add the members.
bool is_dense(size_t members, size_t numbers) { return members > numbers / 4; }

// `to_new` and `to_old` undo each other.
template <class ToNew, class ToOld>
Bits renumbered(const Bits& set, ToNew to_new, ToOld to_old) {
    if (is_dense(set.count(), set.size()))
        return Bits::where(set.size(), [&](Node number) { return set[to_old(number)]; });
    Bits result(set.size());
    set.for_each(SIZE_MAX, [&](Node number) { result[to_new(number)] = true; });
    return result;
}

}  // namespace

OrderedGraph::OrderedGraph(const Graph& graph, std::span<const Node> order)
    : order_(order.begin(), order.end()), position_of_(graph.size()) {
    for (uint32_t position = 0; position < order.size(); position++) position_of_[order[position]] = position;
    forward_.first.reserve(order.size() + 1);
    for (const Node node : order) {
        forward_.first.push_back(forward_.targets.size());
        // A vector or a shared pointer has several words with one target.
        Node previous = none;
        graph.for_edges_from(node, [&](Edge, Node target) {
            if (std::exchange(previous, target) != target) forward_.targets.push_back(position_of_[target]);
        });
    }
    forward_.first.push_back(forward_.targets.size());
    const Node last = graph.size() - 1;
    backward_ = build_graph(graph.size(), [&](auto add) {
        forward_.view().for_all_edges([&](Node source, Node target) { add(last - target, last - source); });
    });
}

Bits OrderedGraph::reached_from(const Bits& starts, const Bits& barrier) const {
    return search(false, starts, barrier);
}

Bits OrderedGraph::leading_to(const Bits& ends, const Bits& barrier) const {
    return search(true, ends, barrier);
}

Bits OrderedGraph::nodes_at(uint32_t begin, uint32_t end) const {
    if (is_dense(end - begin, order_.size()))
        return Bits::where(order_.size(),
                           [&](Node node) { return position_of_[node] - begin < end - begin; });
    Bits nodes(order_.size());
    for (uint32_t position = begin; position < end; position++) nodes[order_[position]] = true;
    return nodes;
}

bool OrderedGraph::is_closed(uint32_t begin, uint32_t end) const {
    return std::all_of(forward_.targets.begin() + forward_.first[begin],
                       forward_.targets.begin() + forward_.first[end],
                       [=](uint32_t target) { return target >= begin && target < end; });
}

Bits OrderedGraph::search(bool is_backward, const Bits& starts, const Bits& barrier) const {
    const Graph graph = (is_backward ? backward_ : forward_).view();
    const auto turned = [&](Node number) { return is_backward ? graph.size() - 1 - number : number; };
    const auto number_of = [&](Node node) { return turned(position_of_[node]); };
    const auto node_at = [&](Node number) { return order_[turned(number)]; };
    Bits first = renumbered(starts.without(barrier), number_of, node_at);
    const Bits blocked = renumbered(barrier, number_of, node_at);
    Bits unseen = Bits(graph.size(), true).without(blocked).without(first);
    // Where few nodes are left, it is quicker to look back from those than ahead from all the starts.
    if (unseen.count() < first.count() / 2) {
        first = next_after(first, unseen, (is_backward ? forward_ : backward_).view());
        unseen = unseen.without(first);
    }
    visit_in_sweeps(graph, first, unseen);
    unseen.flip();
    return renumbered(unseen.without(blocked), node_at, number_of);
}

}  // namespace mi
