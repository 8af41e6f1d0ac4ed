#pragma once

#include "heap/names.h"

namespace mi {

// Gives each live block a path from a root, such as "g_shop.accounts[…].history". It is a shortest one among
// the references that count. Blocks share a path if the same fields lead to them; all the nodes of a linked
// structure do, as in "g_tree → … → Node.name".
class OwnerPaths {
public:
    using Id = uint32_t;

    OwnerPaths(const Heap& heap, Names& names);

    // Each comes after the one that its path goes through.
    std::span<const Node> live_blocks() const { return blocks_; }
    // The last reference of its path, and where that lies; none for a block that is not live.
    Edge edge_to(Node block) const { return edges_[block]; }
    Node owner_of(Node block) const { return sources_[block]; }
    bool has_one_reference(Node block) const { return !has_several_[block]; }

    Id id_of(Node block);
    // The same, but a container's part has the container's path, and not that of its elements.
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
        bool is_field = true;       // otherwise the step is a word without a name
        bool is_part = false;       // of a container, which a path only passes through
        bool is_gathered = false;   // longer paths to that kind end here too
        bool is_shortened = false;  // steps between its parent and `step` are left out
        uint32_t depth = 0;         // in objects that are no parts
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
