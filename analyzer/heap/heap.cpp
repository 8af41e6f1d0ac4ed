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
      every_edge_(options.every_edge),
      block_count_(snapshot_.block_count()) {}

std::unique_ptr<Heap> analysed(Snapshot snapshot, const HeapOptions& options) {
    auto heap = std::make_unique<Heap>(std::move(snapshot), options);
    heap->analyse();
    return heap;
}

bool Heap::restore(const SymbolSources& sources, Classified classified, Derived derived) {
    if (!symbolizer_.finds(sources)) return false;
    classified_ = std::move(classified);
    derived_ = std::move(derived);
    find_symbols_again(classified_.roots, symbolizer_);
    return true;
}

Types& Heap::types() {
    if (!types_) types_.emplace(snapshot_, symbolizer_).repeat(classified_.type_requests);
    return *types_;
}

void Heap::analyse() {
    classified_.roots = gather_roots(snapshot_, symbolizer_);
    apply_types();
    apply_hooks();
    for (Node node = first_root(); node < node_count(); node++) {
        if (!is_field(node)) classified_.entries.push_back(node);
    }
    show_progress("Following references");
    classified_.live = reachable(all_references(), classified_.entries);
    add_unreached_mappings_as_roots();
    std::ranges::stable_sort(classified_.entries, std::greater(),
                             [this](Node root) { return prominence_of(*this, root); });
    classified_.root_count = classified_.entries.size();
    const Bits borrows = every_edge_ ? Bits(all_references().targets.size()) : find_borrows();
    classified_.ignored =
        every_edge_ ? borrows : needless_borrows(all_references(), roots(), classified_.live, borrows);
    set_islands_apart(borrows);
    find_weak_holds();
}

void Heap::apply_types() {
    Slots slots(types(), classified_.typing.paths);
    bool has_types = false;
    for (ModuleId module = 0; module < snapshot_.modules.size(); module++)
        has_types = has_types || types().has_debug_info(module);
    if (!has_types) return;
    find_types(snapshot_, types(), slots, find_variables(snapshot_, classified_.roots, types()),
               classified_.typing);
    classified_.type_requests = types().requests();
    rewire(snapshot_, classified_.roots, classified_.typing);
}

void Heap::apply_hooks() {
    if (has_declarations()) name_declared_objects(snapshot_, classified_.typing);
    if (has_declarations() || snapshot_.hooked.edge_count() > 0)
        classified_.edges_apart = add_declared_edges(snapshot_, classified_.roots, classified_.typing);
}

// A mapping that another such mapping reaches is no root. Mappings are numbered after blocks, so the entry
// point of a cycle is one of them.
void Heap::add_unreached_mappings_as_roots() {
    std::vector<Node> unreached;
    for (Node node = block_count_; node < first_root(); node++) {
        if (!classified_.live[node]) unreached.push_back(node);
    }
    if (unreached.empty()) return;
    Bits gained = classified_.live;
    mark_reachable(all_references(), unreached, classified_.live);
    for (Node node = 0; node < node_count(); node++) gained[node] = classified_.live[node] && !gained[node];

    for (const Node mapping : entry_points(all_references(), gained)) {
        classified_.entries.push_back(node_count());
        classified_.live.push_back(true);
        classified_.roots.list.push_back({Root::Kind::mapping, mapping});
        snapshot_.references.begin_source();
        snapshot_.references.add(0, mapping, 0);
    }
}

Bits Heap::find_borrows() const {
    Bits borrows(all_references().targets.size());
    const auto is_marked = [](const Bits& marks, Node node) { return node < marks.size() && marks[node]; };
    for (Node node = classified_.typing.labels.empty() ? first_root() : 0; node < node_count(); node++) {
        const bool only_borrows = is_root(node) && (root(node).kind == Root::Kind::thread ||
                                                    root(node).kind == Root::Kind::overhead);
        all_references().for_edges_from(node, [&](Edge edge, Node target) {
            const Label label = classified_.typing.label(edge);
            if (label.hold != Hold::unknown && label.hold != Hold::pointer) {
                borrows[edge] =
                    !label.owns() && !(label.hold == Hold::weak_counts && classified_.typing.expired[target]);
                return;
            }
            // A word of unknown type may be one more shared_ptr.
            borrows[edge] =
                only_borrows || is_marked(classified_.typing.has_sole_owner, target) ||
                (label.hold == Hold::pointer && is_marked(classified_.typing.has_sharers, target));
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
            const Hold hold = classified_.typing.label(edge).hold;
            const bool may_hold = !has_owner[target] && hold != Hold::weak && hold != Hold::stale;
            classified_.ignored[edge] = classified_.live[target] || (borrows[edge] && !may_hold);
        });
    }
    // In a cycle any member could be the head, but a container's part goes with its owner.
    const Components cycles = strong_components(graph(), islands);
    std::vector<Node> last_object(cycles.count, none);
    for (const Node node : members) {
        if (!classified_.typing.view(node).is_part()) last_object[cycles.of[node]] = node;
    }
    for (const Node head : entry_points(graph(), islands)) {
        classified_.entries.push_back(last_object[cycles.of[head]] != none ? last_object[cycles.of[head]]
                                                                           : head);
    }
}

void Heap::find_weak_holds() {
    const Graph graph = all_references();
    for (Edge edge = 0; edge < typing().labels.size(); edge++) {
        if (typing().labels[edge].hold != Hold::weak_counts || !classified_.ignored[edge]) continue;
        if (const Node source = graph.source_of(edge); is_live(source))
            classified_.weak_holds.push_back({graph.targets[edge], source});
    }
    std::ranges::stable_sort(classified_.weak_holds, {}, &WeakHold::block);
}

Bits Heap::ignored_in_cycles() const {
    Bits edges = classified_.ignored;
    for (Edge edge = 0; edge < classified_.typing.labels.size(); edge++) {
        if (classified_.typing.labels[edge].hold >= Hold::weak) edges[edge] = true;
    }
    return edges;
}

uint64_t Heap::used_bytes(Node block) const {
    const View& view = classified_.typing.view(block);
    const uint64_t size = snapshot_.objects.size[block];
    if (const Declaration* declared = declaration(block); declared != nullptr && declared->unused != 0)
        return size - std::min(size, declared->unused);
    if (view.role != View::Role::buffer) return size;
    if (view.part == Reach::string) return snapshot_.string_bytes(block).value_or(size);
    const auto part = classified_.typing.in_use.find(block);
    return part != classified_.typing.in_use.end() ? part->second.end - part->second.begin : size;
}

uint64_t Heap::element_count(Node block) const {
    const View& view = classified_.typing.view(block);
    if (!view.is_typed() || view.role == View::Role::support) return 0;
    if (view.role == View::Role::object || view.role == View::Role::node) return 1;
    const uint64_t terminator = view.part == Reach::string ? view.stride : 0;
    // Each element of a flat table has a control byte, and 16 more follow.
    const bool is_table = view.part == Reach::control_bytes;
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
        case Root::Kind::jvm:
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

Bits Heap::reached_without_declared_borrows() const {
    Bits borrows(all_references().targets.size());
    for (Edge edge = 0; edge < borrows.size(); edge++)
        borrows[edge] = typing().label(edge).hold == Hold::borrow;
    return reachable(all_references().ignoring(borrows), roots());
}

Bits Heap::leaked() const {
    Bits nodes = classified_.live;
    nodes.flip();
    return nodes;
}

const RootSource* Heap::source_of(Edge edge) const {
    const size_t index = edge - snapshot_.references.first[first_root()];
    const std::vector<uint32_t>& sources = classified_.roots.source_of_reference;
    return index < sources.size() && sources[index] != none ? &snapshot_.root_sources[sources[index]]
                                                            : nullptr;
}

Amount Heap::amount(const Bits& nodes) const {
    Amount total;
    nodes.for_each(block_count_, [&](Node block) { total += amount(block); });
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
    if (!derived_.dominators) {
        show_progress("Finding what retains what");
        derived_.dominators = dominator_tree(graph(), classified_.entries);
    }
    return *derived_.dominators;
}

const std::vector<uint64_t>& Heap::retained_sizes() {
    if (derived_.retained_sizes.empty()) {
        const DominatorTree& tree = dominators();
        derived_.retained_sizes.resize(node_count());
        for (Node node = 0; node < block_count_; node++) derived_.retained_sizes[node] = amount(node).size;
        share_weights(classified_.weak_holds, tree, derived_.retained_sizes);
        tree.accumulate(derived_.retained_sizes);
    }
    return derived_.retained_sizes;
}

const Holders& Heap::holders() {
    if (!derived_.holders) {
        derived_.holders = find_holders(graph(), dominators(), roots());
        share_holders(classified_.weak_holds, *derived_.holders);
    }
    return *derived_.holders;
}

}  // namespace mi
