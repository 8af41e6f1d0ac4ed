#include "heap/heap.h"

#include "graph/borrows.h"
#include "graph/components.h"
#include "graph/reachability.h"
#include "support/messages.h"

namespace mi {

Heap::Heap(Snapshot snapshot, const HeapOptions& options)
    : snapshot_(std::move(snapshot)),
      symbolizer_(snapshot_, options.symbol_paths),
      block_count_(snapshot_.block_count()),
      roots_(gather_roots(snapshot_, symbolizer_)) {
    show_progress("Following references");
    for (Node node = first_root(); node < node_count(); node++) entries_.push_back(node);
    live_ = reachable(all_references(), entries_);
    add_unreached_mappings_as_roots();
    ignored_ = options.every_edge ? Bits(all_references().targets.size())
                                  : needless_borrows(all_references(), roots(), live_, find_borrows());
    set_islands_apart();
}

// A mapping that another such mapping reaches is no root. Mappings are numbered after blocks, so the entry
// point of a cycle is one of them.
void Heap::add_unreached_mappings_as_roots() {
    std::vector<Node> unreached;
    for (Node node = block_count_; node < first_root(); node++) {
        if (!live_[node]) unreached.push_back(node);
    }
    if (unreached.empty()) return;
    Bits gained = live_;
    mark_reachable(all_references(), unreached, live_);
    for (Node node = 0; node < node_count(); node++) gained[node] = live_[node] && !gained[node];

    for (const Node mapping : entry_points(all_references(), gained)) {
        entries_.push_back(node_count());
        live_.push_back(true);
        roots_.list.push_back({Root::Kind::mapping, mapping});
        snapshot_.references.begin_source();
        snapshot_.references.add(0, mapping, 0);
    }
}

Bits Heap::find_borrows() const {
    Bits borrows(all_references().targets.size());
    for (const Node node : roots()) {
        if (root(node).kind != Root::Kind::thread) continue;
        all_references().for_edges_from(node, [&](Edge edge, Node) { borrows[edge] = true; });
    }
    return borrows;
}

void Heap::set_islands_apart() {
    const Bits islands = leaked();
    bool any = false;
    for (Node node = 0; node < block_count_; node++) {
        if (!islands[node]) continue;
        any = true;
        all_references().for_edges_from(node,
                                        [&](Edge edge, Node target) { ignored_[edge] = live_[target]; });
    }
    if (!any) return;
    for (const Node head : entry_points(graph(), islands)) entries_.push_back(head);
}

Bits Heap::leaked() const {
    Bits nodes = live_;
    nodes.flip();
    return nodes;
}

const RootSource* Heap::source_of(Edge edge) const {
    const size_t index = edge - snapshot_.references.first[first_root()];
    const std::vector<uint32_t>& sources = roots_.source_of_reference;
    return index < sources.size() ? &snapshot_.root_sources[sources[index]] : nullptr;
}

Amount Heap::amount(const Bits& nodes) const {
    Amount total;
    for (Node node = 0; node < block_count_; node++) {
        if (nodes[node]) total += amount(node);
    }
    return total;
}

uint64_t Heap::mapped_bytes(const Bits& nodes) const {
    uint64_t total = 0;
    for (Node node = block_count_; node < first_root(); node++) {
        if (nodes[node]) total += snapshot_.mapping(node).resident;
    }
    return total;
}

const DominatorTree& Heap::dominators() {
    if (!dominators_) {
        show_progress("Finding what retains what");
        dominators_ = dominator_tree(graph(), entries_);
    }
    return *dominators_;
}

const std::vector<uint64_t>& Heap::retained_sizes() {
    if (retained_sizes_.empty()) {
        const DominatorTree& tree = dominators();
        retained_sizes_.resize(node_count());
        for (Node node = 0; node < block_count_; node++) retained_sizes_[node] = amount(node).size;
        tree.accumulate(retained_sizes_);
    }
    return retained_sizes_;
}

const Holders& Heap::holders() {
    if (!holders_) holders_ = find_holders(graph(), dominators(), roots());
    return *holders_;
}

}  // namespace mi
