#include "questions/tiers/crossings.h"

namespace mi {

Crossings::Crossings(const Heap& heap, Names& names)
    : heap_(heap), names_(names), not_followed_(heap.ignored_in_cycles()) {
    if (heap.snapshot().hooked.names.size() == 1) return;
    for (Node node = 0; node < heap.node_count(); node++) {
        heap.all_references().for_edges_from(node, [&](Edge edge, Node target) {
            const Label label = heap.typing().label(edge);
            if (label.owns()) not_followed_[edge] = false;
            if ((label.hold >= Hold::weak && !label.is_declared()) || !crosses(node, target)) return;
            field_of(node, label, side_of(target)).edges.push_back(edge);
        });
    }
    for (const LooseEdge& edge : heap.edges_apart().loose)
        field_of(edge.source, edge.label, heap.snapshot().hooked.names[edge.process]);
}

bool Crossings::crosses(Node source, Node target) const {
    if (heap_.snapshot().is_joined()) {
        const uint32_t from = heap_.process_of(source), to = heap_.process_of(target);
        if (from != none && to != none && from != to) return true;
    }
    const std::string &from = names_.tier_of(source), &to = names_.tier_of(target);
    return !from.empty() && !to.empty() && from != to;
}

std::string Crossings::side_of(Node node) const {
    if (const std::string& tier = names_.tier_of(node); !tier.empty()) return tier;
    const uint32_t process_index = heap_.process_of(node);
    return process_index != none ? heap_.snapshot().processes[process_index].title() : "";
}

Crossings::Field& Crossings::field_of(Node source, Label label, const std::string& to) {
    const KindId kind = names_.kind_of(source);
    const PathId path = heap_.is_root(source) ? 0 : label.path;
    const auto [entry, is_new] = known_.try_emplace({kind, path, side_of(source), to}, fields_.size());
    if (is_new) {
        fields_.push_back({joined_path(names_.kind_name(kind), heap_.typing().paths.names()[path]),
                           side_of(source),
                           to,
                           {},
                           {}});
    }
    fields_[entry->second].sources.push_back(source);
    return fields_[entry->second];
}

Bits Crossings::cut_at(const Field& field) const {
    Bits ignored = not_followed_;
    for (const Edge edge : field.edges) ignored[edge] = true;
    return ignored;
}

Bits Crossings::cut_at_all() const {
    Bits ignored = not_followed_;
    for (const Field& field : fields_) {
        for (const Edge edge : field.edges) ignored[edge] = true;
    }
    return ignored;
}

}  // namespace mi
