#include "heap/anchors.h"

#include <fmt/core.h>

#include "heap/names.h"
#include "support/text.h"

namespace mi {
namespace {

// Propagates anchors along the references between untyped objects. An object that is reached from two fields
// of one type or variable gets that type or variable as its anchor. One that is reached from unrelated
// anchors gets none.
class AnchorSearch {
public:
    AnchorSearch(const Heap& heap, Names& names)
        : heap_(heap), names_(names), flowing_(heap.first_root(), none), anchor_of(heap.first_root(), none) {
        anchor_named("", "");
        for (Node source = 0; source < heap.node_count(); source++) {
            if (!is_untyped(source)) start_at(source);
        }
        for (const Node head : heap.island_heads()) {
            if (is_untyped(head)) spread_from(head, anchor_named("a leaked block", "a leaked block"));
        }
        for (Node object = 0; object < heap.first_root(); object++) {
            if (anchor_of[object] == none)
                anchor_of[object] = flowing_[object] == none ? 0 : flowing_[object];
        }
        for (const Node head : heap.island_heads()) anchor_of[head] = 0;
    }

private:
    const Heap& heap_;
    Names& names_;
    std::map<std::pair<KindId, PathId>, uint32_t> of_field_;
    std::vector<uint32_t> whole_of_;  // by anchor
    std::vector<uint32_t> flowing_;   // by object: what all its paths have in common
    std::vector<Node> changed_;

    bool is_untyped(Node node) const { return !heap_.is_root(node) && !names_.is_typed(node); }

    uint32_t anchor_named(const std::string& name, const std::string& whole) {
        const uint32_t of_whole = anchors.id_of(whole), anchor = anchors.id_of(name);
        while (whole_of_.size() < anchors.names().size()) whole_of_.push_back(of_whole);
        return anchor;
    }

    uint32_t common_to(uint32_t first, uint32_t second) const {
        if (first == none || first == second) return second;
        return whole_of_[first] == whole_of_[second] ? whole_of_[first] : 0;
    }

    void start_at(Node source) {
        heap_.graph().for_edges_from(source, [&](Edge edge, Node target) {
            if (!is_untyped(target)) return;
            const uint32_t anchor = anchor_at(source, edge);
            anchor_of[target] = common_to(anchor_of[target], anchor);
            const bool is_mapping_root =
                heap_.is_root(source) && heap_.root(source).kind == Root::Kind::mapping;
            spread_from(target, is_mapping_root ? anchor_named("a mapping", "a mapping") : anchor);
        });
    }

    // An object's anchor changes at most three times: to a field, to its whole type or variable, and to none.
    void spread_from(Node start, uint32_t anchor) {
        const auto offer = [this](Node object, uint32_t offered) {
            const uint32_t common = common_to(flowing_[object], offered);
            if (std::exchange(flowing_[object], common) != common) changed_.push_back(object);
        };
        for (offer(start, anchor); !changed_.empty();) {
            const Node source = changed_.back();
            changed_.pop_back();
            heap_.graph().for_edges_from(source, [&](Edge, Node target) {
                if (is_untyped(target)) offer(target, flowing_[source]);
            });
        }
    }

    uint32_t anchor_at(Node source, Edge edge) {
        if (heap_.is_root(source)) {
            const std::string place = place_in_root(source, edge);
            return anchor_named(place,
                                heap_.is_field(source) ? names_.root_name(heap_.whole_of(source)) : place);
        }
        const PathId path = names_.via_is_field(source, edge) ? PathId{heap_.typing().label(edge).path} : 0;
        const auto [entry, is_new] = of_field_.try_emplace({names_.kind_of(source), path});
        if (is_new)
            entry->second = anchor_named(field_name(source, path != 0 ? heap_.typing().path(edge) : ""),
                                         field_name(source, ""));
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

    // Thread ids and registers are left out, so that the threads of a pool share their anchors.
    std::string place_in_root(Node root, Edge edge) {
        const Root::Kind kind = heap_.root(root).kind;
        if (kind == Root::Kind::mapping) return "";
        if (kind == Root::Kind::emergency_pool) return std::string(emergency_pools_block);
        if (kind != Root::Kind::thread || heap_.is_field(root)) return names_.root_name(root);
        const std::string via = names_.via(root, edge);
        return via.starts_with("local ") ? via : via.starts_with("stack frame") ? "the " + via : "a thread";
    }

public:
    NameTable anchors;
    std::vector<uint32_t> anchor_of;  // by object; 0 for none
};

}  // namespace

bool Anchors::may_be_one_group(std::string_view name, std::string_view other) {
    const auto anchor_in = [](std::string_view each) {
        return each.substr(std::min(each.find(" under "), each.size()));
    };
    return name.starts_with("block of ") && other.starts_with("block of ") &&
           anchor_in(name) == anchor_in(other);
}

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
    // Strings and buffers come in all sizes, so the sizes with a small share of an anchor's bytes are merged.
    constexpr uint64_t least_share = 8;
    for (auto& [key, value] : groups) {
        const auto [anchor, size] = key;
        const std::string& place = search.anchors.names()[anchor];
        const std::string what = size == of_mapping ? "mapping"
                                 : value >= under_anchor[anchor] / least_share
                                     ? "block of " + counted(size, "byte")
                                     : "block of varying size";
        value = names_.id_of(place == emergency_pools_block ? place
                             : anchor != 0                  ? fmt::format("{} under {}", what, place)
                                                            : what);
    }
    for (Node object = 0; object < heap.first_root(); object++) {
        if (!names.is_typed(object)) group_of_[object] = groups[key_of(object)];
    }
}

}  // namespace mi
