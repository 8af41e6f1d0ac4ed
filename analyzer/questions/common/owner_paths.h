#pragma once

#include "heap/names.h"

namespace mi {

// Gives each live block a path from a root, such as "g_shop.accounts[…].history". It is a shortest path over
// the references that count. Blocks share a path if the same fields lead to them. All the nodes of a linked
// structure share one too, as in "g_tree → … → Node.name".
class OwnerPaths {
public:
    using Id = uint32_t;

    OwnerPaths(const Heap& heap, Names& names);

    // In breadth-first order, so each block comes after the blocks on its path.
    std::span<const Node> live_blocks() const { return blocks_; }
    // The last reference of the block's path, and that reference's source. Both are none if it is not live.
    Edge edge_to(Node block) const { return edges_[block]; }
    Node owner_of(Node block) const { return sources_[block]; }
    bool has_one_reference(Node block) const { return !has_several_[block]; }

    Id id_of(Node block);
    // Like id_of(), but a container's part gets the container's path ("orders" instead of "orders[…]").
    Id id_of_container(Node block);
    const std::string& name(Id id) const { return texts_.names()[id]; }

private:
    using PlaceId = uint32_t;
    // The blocks of one kind that one path leads to.
    struct Place {
        PlaceId parent = none;
        KindId kind = none;
        std::string step = {};      // a field; for a place without a parent, the whole path
        std::string subject = {};   // the type that its fields belong to
        bool is_field = true;       // false if the step is an unnamed word
        bool is_part = false;       // the blocks are a container's parts, which a path passes without naming
        bool is_gathered = false;   // longer paths to this kind are merged into this place
        bool is_shortened = false;  // steps between its parent and `step` are left out
        uint32_t depth = 0;         // the number of objects on the path, not counting containers' parts
        Id text = none;
    };

    PlaceId place_of(Node node);
    PlaceId place_behind(PlaceId outer, Node node);
    PlaceId place_of_root(Node root, Edge edge);
    PlaceId object_around(PlaceId id) const;
    PlaceId repeated_by(const Place& place) const;
    Place shortened(Place place) const;
    PlaceId interned(Place place);
    Id text_of(PlaceId id);
    std::string text_inside(PlaceId id);

    const Heap& heap_;
    Names& names_;
    std::vector<Node> blocks_;
    std::vector<Edge> edges_;
    std::vector<Node> sources_;
    Bits has_several_;
    std::vector<PlaceId> place_of_;
    std::deque<Place> places_;
    std::map<std::tuple<PlaceId, KindId, bool, bool, std::string>, PlaceId> known_;
    std::map<std::tuple<PlaceId, KindId, bool, PathId>, PlaceId> steps_;
    NameTable texts_;
    std::unordered_map<Id, Id> containers_;
};

}  // namespace mi
