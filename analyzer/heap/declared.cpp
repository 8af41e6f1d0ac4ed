#include "heap/declared.h"

#include <fmt/core.h>

namespace mi {
namespace {

constexpr Hold holds[] = {Hold::ref, Hold::value, Hold::weak, Hold::borrow};

class EdgeMerger {
public:
    EdgeMerger(const Snapshot& snapshot, std::span<const DeclaredEdge> edges, References& graph, Roots& roots,
               Typing& typing)
        : hooked_(snapshot.hooked),
          edges_(edges),
          old_(std::exchange(graph, {})),
          references_(graph),
          first_root_(snapshot.objects.count()),
          roots_(roots),
          typing_(typing),
          old_labels_(std::exchange(typing.labels, {})),
          paths_(hooked_.names.size(), none),
          is_indexed_(hooked_.names.size()) {}

    EdgesApart run() {
        for (const DeclaredEdge& edge : edges_) note(edge);
        for (const RemoteEdge& remote : hooked_.remote_edges) note(remote.edge);
        std::map<Node, std::vector<Node>> held;
        for (const RemoteHold& hold : hooked_.remote_holds)
            held[root_node({Root::Kind::process, hold.process})].push_back(hold.object);

        const Node nodes = first_root_ + roots_.list.size();
        const OwnedGraph by_source = build_graph(nodes, [this](auto add) {
            for (uint32_t index = 0; index < edges_.size(); index++) add(source_of(edges_[index]), index);
        });
        typing_.labels.reserve(old_.target.size() + edges_.size());
        for (Node node = 0; node < nodes; node++) {
            references_.begin_source();
            if (node + 1 < old_.first.size()) copy_scanned(node);
            by_source.view().for_edges_from(node,
                                            [&](Edge, uint32_t index) { add_declared(node, edges_[index]); });
            if (const Declaration* piece = hooked_.declaration(node);
                piece != nullptr && piece->host != no_object)
                add(0, piece->host, 0, Label(0, Hold::within));
            if (const auto objects = held.find(node); objects != held.end()) {
                for (const Node object : objects->second) add(0, object, 0, Label(0, Hold::ref));
            }
        }
        for (const RemoteEdge& remote : hooked_.remote_edges) {
            if (remote.edge.hold != format::Hold::weak)
                apart_.loose.push_back({source_of(remote.edge), label_of(remote.edge), remote.process});
        }
        return std::move(apart_);
    }

private:
    void note(const DeclaredEdge& edge) {
        if (edge.index != 0 || edge.field == 0) is_indexed_[edge.field] = true;
        source_of(edge);
    }

    Node root_node(const Root& root) {
        const auto [entry, is_new] =
            root_nodes_.try_emplace({root.kind, root.owner, root.address}, first_root_ + roots_.list.size());
        if (is_new) roots_.list.push_back(root);
        return entry->second;
    }

    Node source_of(const DeclaredEdge& edge) {
        return edge.is_of_root ? root_node({Root::Kind::declared, edge.source, edge.process_index})
                               : edge.source;
    }

    Label label_of(const DeclaredEdge& edge) {
        const Hold hold = holds[static_cast<size_t>(edge.hold)];
        if (edge.is_of_root) return {typing_.paths.id_of(hooked_.names[edge.field]), hold};
        PathId& path = paths_[edge.field];
        if (path == none)
            path = typing_.paths.id_of(hooked_.names[edge.field] +
                                       std::string(is_indexed_[edge.field] ? any_element : ""));
        return {path, hold};
    }

    void add(uint64_t from, Node target, uint64_t into, Label label) {
        references_.add(from, target, into);
        typing_.labels.push_back(label);
    }

    void copy_scanned(Node node) {
        for (Edge edge = old_.first[node]; edge < old_.first[node + 1]; edge++)
            add(old_.from[edge], old_.target[edge], old_.into[edge],
                old_labels_.empty() ? Label() : old_labels_[edge]);
    }

    void add_declared(Node source, const DeclaredEdge& edge) {
        if (edge.hold == format::Hold::weak)
            return apart_.weak.push_back({source, edge.target, label_of(edge), edge.index});
        add(edge.index, edge.target, 0, label_of(edge));
    }

    const Hooked& hooked_;
    const std::span<const DeclaredEdge> edges_;
    const References old_;
    References& references_;
    Node first_root_;
    Roots& roots_;
    Typing& typing_;
    const std::vector<Label> old_labels_;
    std::vector<PathId> paths_;  // by field
    Bits is_indexed_;            // by field
    std::map<std::tuple<Root::Kind, uint32_t, uint64_t>, Node> root_nodes_;
    EdgesApart apart_;
};

}  // namespace

// A scanned object keeps what debug information has found: its fields, and its place in a container.
void name_declared_objects(const Snapshot& snapshot, Typing& typing) {
    std::unordered_map<uint64_t, uint32_t> views;
    typing.view_of.resize(snapshot.block_count());
    for (Node block = 0; block < snapshot.hooked.declarations.size(); block++) {
        const Declaration* declaration = snapshot.hooked.declaration(block);
        if (declaration == nullptr) continue;
        const uint32_t found =
            declaration->is_scanned && typing.view(block).is_typed() ? typing.view_of[block] : 0;
        const auto [entry, is_new] =
            views.try_emplace(uint64_t{found} << 32 | declaration->type, typing.views.size());
        if (is_new) {
            View& view =
                typing.views.emplace_back(found != 0 ? typing.views[found] : View{View::Role::object, ""});
            view.name = snapshot.hooked.names[declaration->type];
        }
        typing.view_of[block] = entry->second;
    }
}

EdgesApart add_declared_edges(const Snapshot& snapshot, std::span<const DeclaredEdge> edges,
                              References& graph, Roots& roots, Typing& typing) {
    return EdgeMerger(snapshot, edges, graph, roots, typing).run();
}

std::string slot_name(const Typing& typing, Label label, uint64_t index) {
    const std::string& path = typing.paths.names()[label.path];
    return path.ends_with(any_element)
               ? fmt::format("{}[{}]", path.substr(0, path.size() - any_element.size()), index)
               : path;
}

}  // namespace mi
