#include "heap/anchors.h"

#include <fmt/core.h>

#include "heap/names.h"
#include "support/text.h"

namespace mi {
namespace {

class AnchorSearch {
public:
    AnchorSearch(const Heap& heap, Names& names) : heap_(heap), names_(names), anchor_of(heap.first_root()) {
        anchors.id_of("");
        Bits is_seen(heap.node_count());
        for (const std::span<const Node> entries : {heap.roots(), heap.island_heads()}) {
            std::vector<Node> level(entries.begin(), entries.end());
            for (const Node node : level) is_seen[node] = true;
            while (!level.empty()) level = step(level, is_seen);
        }
    }

private:
    const Heap& heap_;
    Names& names_;
    std::map<std::pair<KindId, PathId>, uint32_t> of_field_;

    std::vector<Node> step(const std::vector<Node>& level, Bits& is_seen) {
        std::vector<Node> next;
        for (const Node source : level) {
            heap_.graph().for_edges_from(source, [&](Edge edge, Node target) {
                if (is_seen[target]) return;
                is_seen[target] = true;
                next.push_back(target);
                if (!heap_.is_root(target) && !names_.is_typed(target))
                    anchor_of[target] = anchor_at(source, edge);
            });
        }
        return next;
    }

    uint32_t anchor_at(Node source, Edge edge) {
        if (heap_.is_root(source)) return anchors.id_of(place_in_root(source, edge));
        if (!names_.is_typed(source)) {
            if (anchor_of[source] != 0) return anchor_of[source];
            return anchors.id_of(heap_.is_mapping(source) ? "a mapping" : "a leaked block");
        }
        const PathId path = names_.via_is_field(source, edge) ? PathId{heap_.typing().label(edge).path} : 0;
        const auto [entry, is_new] = of_field_.try_emplace({names_.kind_of(source), path});
        if (is_new)
            entry->second = anchors.id_of(field_name(source, path != 0 ? heap_.typing().path(edge) : ""));
        return entry->second;
    }

    // "Session.user_data". For a container's element that has no structure, it is the container's type.
    std::string field_name(Node source, const std::string& path) {
        const View& view = heap_.typing().view(source);
        if (!view.is_part()) return joined_path(names_.name_of(source), path);
        if (path.empty()) return view.name;
        if (!view.type_name.starts_with("std::pair<")) return joined_path(view.type_name, path);
        return joined_path(joined_path(view.name, any_element), within_entry(path));
    }

    // The threads of a pool are alike, whatever their ids and registers.
    std::string place_in_root(Node root, Edge edge) {
        const Root::Kind kind = heap_.root(root).kind;
        if (kind == Root::Kind::mapping) return "";
        if (kind != Root::Kind::thread || heap_.is_field(root)) return names_.root_name(root);
        const std::string via = names_.via(root, edge);
        return via.starts_with("local ") ? via : via.starts_with("stack frame") ? "the " + via : "a thread";
    }

public:
    NameTable anchors;
    std::vector<uint32_t> anchor_of;  // by object; 0 for none
};

}  // namespace

Anchors::Anchors(const Heap& heap, Names& names) {
    AnchorSearch search(heap, names);
    group_of_ = std::move(search.anchor_of);
    using Key = std::pair<uint32_t, uint64_t>;
    constexpr uint64_t of_mapping = 0;
    const auto key_of = [&](Node object) { return Key{group_of_[object], heap.amount(object).size}; };
    std::map<Key, uint64_t> groups;  // first their bytes, and then their numbers
    std::vector<uint64_t> under_anchor(search.anchors.names().size());
    for (Node object = 0; object < heap.first_root(); object++) {
        if (names.is_typed(object)) continue;
        groups[key_of(object)] += heap.amount(object).size;
        under_anchor[group_of_[object]] += heap.amount(object).size;
    }
    // Strings and buffers have all sizes, and are better told together.
    constexpr uint64_t least_share = 8;
    for (auto& [key, value] : groups) {
        const auto [anchor, size] = key;
        const std::string what = size == of_mapping ? "mapping"
                                 : value >= under_anchor[anchor] / least_share
                                     ? "block of " + counted(size, "byte")
                                     : "block of another size";
        value = names_.id_of(anchor != 0 ? what + " under " + search.anchors.names()[anchor] : what);
    }
    for (Node object = 0; object < heap.first_root(); object++) {
        if (!names.is_typed(object)) group_of_[object] = groups[key_of(object)];
    }
}

}  // namespace mi
