#include "questions/common/owner_paths.h"

#include "questions/common/steps.h"

namespace mi {
namespace {

// A dense graph has as many long paths as objects. Paths deeper than this are therefore told apart only by
// their start and their end.
constexpr uint32_t deepest = 8, kept_at_start = 4;

}  // namespace

OwnerPaths::OwnerPaths(const Heap& heap, Names& names)
    : heap_(heap),
      names_(names),
      edges_(heap.first_root(), none),
      sources_(heap.first_root(), none),
      has_several_(heap.first_root()),
      place_of_(heap.first_root(), none) {
    const Graph graph = heap.graph();
    blocks_ = ranked_roots(heap);
    for (size_t next = 0; next < blocks_.size(); next++) {
        const Node source = blocks_[next];
        graph.for_edges_from(source, [&](Edge edge, Node target) {
            if (heap.is_root(target)) return;
            if (edges_[target] == none) {
                blocks_.push_back(target);
            } else {
                has_several_[target] = true;
                if (sources_[target] != source || heap.typing().label(edges_[target]).owns() ||
                    !heap.typing().label(edge).owns())
                    return;
            }
            edges_[target] = edge;
            sources_[target] = source;
        });
    }
    std::erase_if(blocks_, [&heap](Node node) { return !heap.is_block(node) || !heap.is_live(node); });

    // All places are created before any text: a later block can show that a place is a linked structure,
    // which changes the text of every path through it.
    for (const Node block : blocks_) place_of(block);
}

OwnerPaths::PlaceId OwnerPaths::interned(Place place) {
    const auto [entry, is_new] = known_.try_emplace(
        {place.parent, place.kind, place.is_field, place.is_shortened, place.step}, places_.size());
    if (is_new) places_.push_back(std::move(place));
    return entry->second;
}

// A local variable's path starts with its function's name, not with its thread's.
OwnerPaths::PlaceId OwnerPaths::place_of_root(Node root, Edge edge) {
    const bool is_local = !names_.via_is_field(root, edge) && heap_.typing().label(edge).path != 0;
    const auto [entry, is_new] = steps_.try_emplace({none, heap_.whole_of(root), is_local, 0});
    if (is_new) entry->second = interned({.step = is_local ? "" : names_.root_name(heap_.whole_of(root))});
    return entry->second;
}

OwnerPaths::PlaceId OwnerPaths::place_behind(PlaceId outer, Node node) {
    const Typing& typing = heap_.typing();
    const Node source = sources_[node];
    const Edge edge = edges_[node];
    const KindId kind = names_.kind_of(node);
    const bool is_field =
        names_.via_is_field(source, edge) || (heap_.is_root(source) && typing.label(edge).path != 0);
    const auto [entry, is_new] = steps_.try_emplace({outer, kind, is_field, PathId{typing.label(edge).path}});
    if (!is_new) return entry->second;

    const std::string& path = typing.path(edge);
    Place place{outer, kind};
    place.is_field = is_field;
    if (is_field) place.step = typing.view(source).role == View::Role::node ? within_entry(path) : path;
    place.is_part = typing.view(node).part.has_value();
    place.depth = places_[outer].depth + (place.is_part ? 0 : 1);
    place.subject = place.is_part && typing.view(node).type != no_type ? typing.view(node).type_name
                                                                       : names_.kind_name(kind);
    if (const PlaceId earlier = repeated_by(place); earlier != none) {
        places_[earlier].is_gathered |= !place.is_part || !place.step.empty();
        return entry->second = earlier;
    }
    return entry->second = interned(place.depth > deepest ? shortened(std::move(place)) : std::move(place));
}

OwnerPaths::PlaceId OwnerPaths::object_around(PlaceId id) const {
    while (places_[id].is_part) id = places_[id].parent;
    return id;
}

// Detects linked structures: returns the earlier place on the path that `place` repeats, or none. It is a
// repeat if an object points directly at another of its kind, or if the last two steps have occurred before.
// One repeated step is not enough: many objects have a list, and each list has its array in the same field.
OwnerPaths::PlaceId OwnerPaths::repeated_by(const Place& place) const {
    const auto are_alike = [](const Place& a, const Place& b) {
        return a.kind == b.kind && a.step == b.step;
    };
    const PlaceId object = object_around(place.parent);
    if (!place.is_part && places_[object].kind == place.kind) return object;
    for (PlaceId above = place.parent; places_[above].parent != none; above = places_[above].parent) {
        const Place& earlier = places_[above];
        if (place.is_part ? earlier.is_part && earlier.kind == place.kind && earlier.depth == place.depth
                          : are_alike(earlier, place) &&
                                are_alike(places_[object_around(earlier.parent)], places_[object]) &&
                                (earlier.parent == object_around(earlier.parent) ||
                                 are_alike(places_[earlier.parent], places_[place.parent])))
            return above;
    }
    return none;
}

// Keeps the start of the path, and the last object's type and field.
OwnerPaths::Place OwnerPaths::shortened(Place place) const {
    for (; places_[place.parent].is_part; place.parent = places_[place.parent].parent)
        place.step = joined_path(places_[place.parent].step, place.step);
    place.step = joined_path(places_[place.parent].subject, place.step);
    while (places_[place.parent].depth > kept_at_start || places_[place.parent].is_part)
        place.parent = places_[place.parent].parent;
    place.is_shortened = true;
    place.depth = deepest;
    return place;
}

OwnerPaths::PlaceId OwnerPaths::place_of(Node node) {
    if (place_of_[node] != none) return place_of_[node];
    if (const Node source = sources_[node]; !heap_.is_root(source) && place_of_[source] != none)
        return place_of_[node] = place_behind(place_of_[source], node);
    std::vector<Node> way;
    for (; !heap_.is_root(node) && place_of_[node] == none; node = sources_[node]) way.push_back(node);
    PlaceId place = heap_.is_root(node) ? place_of_root(node, edges_[way.back()]) : place_of_[node];
    for (auto next = way.rbegin(); next != way.rend(); ++next)
        place_of_[*next] = place = place_behind(place, *next);
    return place;
}

// The text to which the name of one of the place's fields is appended.
std::string OwnerPaths::text_inside(PlaceId id) {
    const Place& place = places_[id];
    std::string path = name(text_of(id));
    if (place.is_field && !place.is_gathered) return path;
    return path + (place.is_gathered ? " → … → " : " → ") + place.subject;
}

OwnerPaths::Id OwnerPaths::text_of(PlaceId id) {
    Place& place = places_[id];
    if (place.text != none) return place.text;
    if (place.parent == none) return place.text = texts_.id_of(place.step);
    if (place.is_shortened)
        return place.text = texts_.id_of(name(text_of(place.parent)) + " → … → " + place.step);
    return place.text = texts_.id_of(joined_path(text_inside(place.parent), place.step));
}

OwnerPaths::Id OwnerPaths::id_of(Node block) {
    return edges_[block] == none ? texts_.id_of("") : text_of(place_of(block));
}

OwnerPaths::Id OwnerPaths::id_of_container(Node block) {
    const View& view = heap_.typing().view(block);
    // The path to a string's buffer, or to a Rust byte buffer, is already that of the container.
    const bool leads_to_elements = view.part && view.part != Reach::buckets && view.part != Reach::string &&
                                   view.part != Reach::text && view.part != Reach::arenas &&
                                   view.part != Reach::functor &&
                                   (view.stride != 1 || view.name.find("::") < view.name.find('<'));
    const Id id = id_of(block);
    if (!leads_to_elements || !name(id).ends_with(any_element)) return id;
    const auto [entry, is_new] = containers_.try_emplace(id);
    if (is_new) entry->second = texts_.id_of(name(id).substr(0, name(id).size() - any_element.size()));
    return entry->second;
}

}  // namespace mi
