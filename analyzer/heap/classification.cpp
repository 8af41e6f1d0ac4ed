// Heap::analyse: finds the roots and the types, and from those which references count and what is live.
#include "heap/heap.h"

#include "graph/components.h"
#include "graph/reachability.h"
#include "heap/prominence.h"
#include "heap/rewiring.h"
#include "heap/signal_tables.h"
#include "heap/sites.h"
#include "heap/stream_buffers.h"
#include "heap/thread_activity.h"
#include "heap/unsure_sharing.h"
#include "heap/variables.h"
#include "inference/propagation.h"
#include "libraries/described.h"
#include "ownership/declared_borrows.h"
#include "ownership/resolver.h"
#include "support/messages.h"
#include "symbols/elf/vtable_names.h"

namespace mi {
namespace {

RootKind kind_for_ownership(const Root& root) {
    switch (root.kind) {
        case Root::Kind::thread:
            return RootKind::thread;
        case Root::Kind::kernel:
            return RootKind::kernel;
        case Root::Kind::overhead:
            return RootKind::profiler;
        case Root::Kind::runtime:
            return RootKind::runtime;
        default:
            return RootKind::variable;
    }
}

}  // namespace

// Each of the file's tables is given up as soon as the graph has taken it in, which keeps the peak low.
void Heap::analyse(FileReferences file) {
    for (const Class& each : snapshot_.classes)
        classified_.class_names.emplace_back(mangled_name_of(each, symbolizer_));
    classified_.references = std::move(file.references);
    const auto described = description_ ? std::make_unique<Described>(*description_, types()) : nullptr;
    const bool has_types = has_debug_info();
    Slots slots(types(), classified_.typing.paths, described.get());
    std::vector<PresumedLocal> presumed;
    if (has_types)
        presumed = presume_locals(snapshot_, linked(), file.root_references, symbolizer_, types(), slots);
    classified_.roots = gather_roots(snapshot_, std::exchange(file.root_references, {}), presumed,
                                     symbolizer_, classified_.references);
    if (has_types) apply_types(slots, presumed);
    apply_hooks(std::exchange(file.declared_edges, {}).span());
    for (Node node = first_root(); node < node_count(); node++) {
        if (!is_field(node)) classified_.entries.push_back(node);
    }
    show_progress("Following references");
    Bits dead = find_dead(typed_graph({}),
                          [this] { return find_threads_at_work(snapshot_, classified_.roots, symbolizer_); });
    classified_.live =
        reachable(every_edge_ ? all_references() : all_references().ignoring(dead), classified_.entries);
    add_unreached_mappings_as_roots(dead);
    std::ranges::stable_sort(classified_.entries, std::greater(),
                             [this](Node root) { return prominence_of(*this, root); });
    classified_.root_count = classified_.entries.size();
    apply_ownership(std::move(dead), has_types, presumed, described.get());
    if (described) classified_.unused_descriptions = described->unused();
    find_class_sizes();
    classified_.type_requests = types().requests();
    find_island_heads();
    find_weak_holds();
    classified_.shared_with_words = count_shared_with_words(*this);
}

bool Heap::has_debug_info() {
    for (ModuleId module = 0; module < snapshot_.modules.size(); module++) {
        if (types().has_debug_info(module)) return true;
    }
    return false;
}

void Heap::apply_types(Slots& slots, std::span<const PresumedLocal> presumed) {
    find_types(linked(), types(), slots,
               find_variables(snapshot_, references(), classified_.roots, presumed, types(), image()),
               classified_.typing);
    classified_.references =
        rewired(std::move(classified_.references), first_root(), classified_.roots, classified_.typing);
}

TypedGraph Heap::typed_graph(Bits dead) const {
    TypedGraph typed{linked(),
                     typing(),
                     {},
                     presumed_edges(references(), classified_.roots, first_root()),
                     std::move(dead)};
    for (const Root& each : classified_.roots.list) typed.root_kinds.push_back(kind_for_ownership(each));
    return typed;
}

void Heap::apply_ownership(Bits dead, bool has_types, std::span<const PresumedLocal> presumed,
                           Described* described) {
    const TypedGraph typed = typed_graph(std::move(dead));
    classified_.reasons =
        find_reasons(typed, types(),
                     has_types ? find_variables(snapshot_, references(), classified_.roots, presumed, types())
                               : std::vector<Variable>(),
                     described);
    doubt_signal_tables(snapshot_, typed.snapshot, symbolizer_, classified_.reasons);
    if (snapshot_.is_from_outside())
        doubt_stream_buffers(snapshot_, references(), classified_.roots, classified_.reasons);
    if (has_declarations())
        add_borrows_near_declared(snapshot_, typed, roots(), classified_.live, classified_.reasons);
    classified_.doubted = every_edge_ ? Bits(node_count())
                                      : find_doubted(typed, classified_.reasons, roots(), classified_.live);
    classified_.ignored =
        find_ignored(typed, classified_.reasons, roots(), classified_.live, classified_.doubted, every_edge_);
}

void Heap::apply_hooks(std::span<const DeclaredEdge> edges) {
    if (has_declarations()) name_declared_objects(snapshot_, classified_.typing);
    if (has_declarations() || !edges.empty() || !snapshot_.hooked.remote_edges.empty())
        classified_.edges_apart = add_declared_edges(snapshot_, edges, classified_.references,
                                                     classified_.roots, classified_.typing);
}

// Makes roots of the mappings that no root reaches, except those that another such mapping reaches. Mappings
// are numbered after blocks, so the entry point of a cycle is always a mapping. Mappings from one site share
// a root.
void Heap::add_unreached_mappings_as_roots(Bits& dead) {
    std::vector<Node> unreached;
    for (Node node = block_count_; node < first_root(); node++) {
        if (!classified_.live[node]) unreached.push_back(node);
    }
    if (unreached.empty()) return;
    const Bits live_before = classified_.live;
    const Graph graph = every_edge_ ? all_references() : all_references().ignoring(dead);
    mark_reachable(graph, unreached, classified_.live);
    Sites sites(snapshot_, symbolizer_);
    std::map<std::tuple<uint32_t, SiteId, Node>, std::vector<Node>> groups;
    for (const Node mapping : entry_points(graph, classified_.live.without(live_before))) {
        const StackId stack = snapshot_.objects.stack[mapping];
        groups[{process_of(mapping), sites.site_of(stack), stack != 0 ? none : mapping}].push_back(mapping);
    }
    for (const auto& [key, mappings] : groups) {
        classified_.entries.push_back(node_count());
        classified_.live.push_back(true);
        classified_.roots.list.push_back({Root::Kind::mapping, mappings[0], mappings.size()});
        classified_.references.begin_source();
        for (const Node mapping : mappings) classified_.references.add(0, mapping, 0);
    }
    dead.resize(references().target.size());
}

// This comes after ownership, which has the first call on the budget for reading code.
void Heap::find_class_sizes() {
    classified_.class_sizes.resize(snapshot_.classes.size());
    for (ClassId id = 1; id < snapshot_.classes.size(); id++) {
        if (snapshot_.classes[id].vtable.address != 0 && !classified_.class_names[id].empty() &&
            types()[types().of_class(id)].size == 0)
            classified_.class_sizes[id] = types().size_of_class(id);
    }
}

void Heap::find_island_heads() {
    const Bits islands = leaked();
    const std::vector<Node> members = members_of(islands);
    if (members.empty()) return;
    // Any block of a cycle could be the head. Prefer one that is not a container's part.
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

}  // namespace mi
