#include "heap/heap.h"

#include "graph/borrows.h"
#include "graph/components.h"
#include "graph/reachability.h"
#include "heap/declared_borrows.h"
#include "heap/prominence.h"
#include "heap/rewiring.h"
#include "heap/variables.h"
#include "support/messages.h"
#include "typing/propagation.h"

namespace mi {

Heap::Heap(Snapshot snapshot, const HeapOptions& options)
    : snapshot_(std::move(snapshot)),
      symbolizer_(snapshot_, options.symbol_paths),
      block_count_(snapshot_.block_count()),
      roots_(gather_roots(snapshot_, symbolizer_)),
      types_(snapshot_, symbolizer_) {
    apply_types();
    apply_hooks();
    for (Node node = first_root(); node < node_count(); node++) {
        if (!is_field(node)) entries_.push_back(node);
    }
    show_progress("Following references");
    live_ = reachable(all_references(), entries_);
    add_unreached_mappings_as_roots();
    std::ranges::stable_sort(entries_, std::greater(),
                             [this](Node root) { return prominence_of(*this, root); });
    root_count_ = entries_.size();
    const Bits borrows = options.every_edge ? Bits(all_references().targets.size()) : find_borrows();
    ignored_ = options.every_edge ? borrows : needless_borrows(all_references(), roots(), live_, borrows);
    set_islands_apart(borrows);
    find_weak_holds();
}

void Heap::apply_types() {
    bool has_types = false;
    for (ModuleId module = 0; module < snapshot_.modules.size(); module++)
        has_types = has_types || types_.has_debug_info(module);
    if (!has_types) return;
    find_types(snapshot_, types_, slots_, find_variables(snapshot_, roots_, types_), typing_);
    rewire(snapshot_, roots_, typing_);
}

void Heap::apply_hooks() {
    if (has_declarations()) name_declared_objects(snapshot_, typing_);
    if (has_declarations() || snapshot_.hooked.edge_count() > 0)
        edges_apart_ = add_declared_edges(snapshot_, roots_, typing_);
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
    const auto is_marked = [](const Bits& marks, Node node) { return node < marks.size() && marks[node]; };
    for (Node node = typing_.labels.empty() ? first_root() : 0; node < node_count(); node++) {
        const bool only_borrows = is_root(node) && (root(node).kind == Root::Kind::thread ||
                                                    root(node).kind == Root::Kind::overhead);
        all_references().for_edges_from(node, [&](Edge edge, Node target) {
            const Label label = typing_.label(edge);
            if (label.hold != Hold::unknown && label.hold != Hold::pointer) {
                borrows[edge] =
                    !label.owns() && !(label.hold == Hold::weak_counts && typing_.expired[target]);
                return;
            }
            // A word of unknown type may be one more shared_ptr.
            borrows[edge] = only_borrows || is_marked(typing_.has_sole_owner, target) ||
                            (label.hold == Hold::pointer && is_marked(typing_.has_sharers, target));
        });
    }
    if (has_declarations()) add_borrows_near_declared(*this, borrows);
    return borrows;
}

// Within an island too, a borrow counts only where nothing owns.
void Heap::set_islands_apart(const Bits& borrows) {
    const Bits islands = leaked();
    const std::vector<Node> members = members_of(islands);
    if (members.empty()) return;
    Bits has_owner(node_count());
    for (const Node node : members) {
        all_references().ignoring(borrows).for_edges_from(
            node, [&](Edge, Node target) { has_owner[target] = true; });
    }
    for (const Node node : members) {
        all_references().for_edges_from(node, [&](Edge edge, Node target) {
            const Hold hold = typing_.label(edge).hold;
            const bool may_hold = !has_owner[target] && hold != Hold::weak && hold != Hold::stale;
            ignored_[edge] = live_[target] || (borrows[edge] && !may_hold);
        });
    }
    // In a cycle any member could be the head, but a container's part goes with its owner.
    const Components cycles = strong_components(graph(), islands);
    std::vector<Node> last_object(cycles.count, none);
    for (const Node node : members) {
        if (!typing_.view(node).is_part()) last_object[cycles.of[node]] = node;
    }
    for (const Node head : entry_points(graph(), islands)) {
        entries_.push_back(last_object[cycles.of[head]] != none ? last_object[cycles.of[head]] : head);
    }
}

void Heap::find_weak_holds() {
    for (Node node = 0; node < node_count() && !typing_.labels.empty(); node++) {
        all_references().for_edges_from(node, [&](Edge edge, Node target) {
            if (typing_.label(edge).hold == Hold::weak_counts && ignored_[edge] && live_[node])
                weak_holds_.push_back({target, node});
        });
    }
    std::ranges::stable_sort(weak_holds_, {}, &WeakHold::block);
}

Bits Heap::ignored_in_cycles() const {
    Bits edges = ignored_;
    for (Edge edge = 0; edge < typing_.labels.size(); edge++) {
        if (typing_.labels[edge].hold >= Hold::weak) edges[edge] = true;
    }
    return edges;
}

uint64_t Heap::used_bytes(Node block) const {
    const View& view = typing_.view(block);
    const uint64_t size = snapshot_.objects.size[block];
    if (const Declaration* declared = declaration(block); declared != nullptr && declared->unused != 0)
        return size - std::min(size, declared->unused);
    if (view.role != View::Role::buffer) return size;
    if (view.handle->part == Reach::string) return snapshot_.string_bytes(block).value_or(size);
    const auto part = typing_.in_use.find(block);
    return part != typing_.in_use.end() ? part->second.end - part->second.begin : size;
}

uint64_t Heap::element_count(Node block) const {
    const View& view = typing_.view(block);
    if (!view.is_typed() || view.role == View::Role::support) return 0;
    if (view.role == View::Role::object || view.role == View::Role::node) return 1;
    const uint64_t terminator =
        view.handle != nullptr && view.handle->part == Reach::string ? view.stride : 0;
    // Each element of a flat table has a control byte, and 16 more follow.
    const bool is_table = view.handle != nullptr && view.handle->part == Reach::control_bytes;
    const uint64_t bytes = used_bytes(block) - std::min(view.offset + terminator, used_bytes(block));
    return view.stride == 0 ? 0 : is_table ? (bytes - 16) / (view.stride + 1) : bytes / view.stride;
}

uint32_t Heap::member_of(Node node) const {
    if (!is_root(node)) return mi::member_of(snapshot_.objects.address[node]);
    const Root& entry = root(node);
    const auto with = [&](uint32_t Member::*first) {
        return std::ranges::upper_bound(snapshot_.members, entry.owner, {}, first) -
               snapshot_.members.begin() - 1;
    };
    switch (entry.kind) {
        case Root::Kind::global:
        case Root::Kind::thread_local_variable:
            return with(&Member::first_module);
        case Root::Kind::thread:
            return with(&Member::first_thread);
        case Root::Kind::mapping:
            return member_of(entry.owner);
        case Root::Kind::declared:
            return entry.address;
        default:
            return none;
    }
}

Bits Heap::leaked() const {
    Bits nodes = live_;
    nodes.flip();
    return nodes;
}

const RootSource* Heap::source_of(Edge edge) const {
    const size_t index = edge - snapshot_.references.first[first_root()];
    const std::vector<uint32_t>& sources = roots_.source_of_reference;
    return index < sources.size() && sources[index] != none ? &snapshot_.root_sources[sources[index]]
                                                            : nullptr;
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
        share_weights(weak_holds_, tree, retained_sizes_);
        tree.accumulate(retained_sizes_);
    }
    return retained_sizes_;
}

const Holders& Heap::holders() {
    if (!holders_) {
        holders_ = find_holders(graph(), dominators(), roots());
        share_holders(weak_holds_, *holders_);
    }
    return *holders_;
}

}  // namespace mi
