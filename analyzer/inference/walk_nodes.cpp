// Follows the containers that keep their elements in nodes. Each is made to hold all of its nodes directly;
// see ContainedNode.
#include <bit>

#include "inference/walk.h"

namespace mi {
namespace {

using Role = View::Role;

// `nodes` must be distinct, and below `bound`.
void sort_nodes(std::vector<Node>& nodes, Node bound) {
    if (nodes.size() < bound / 256) return std::sort(nodes.begin(), nodes.end());
    Bits present(bound);
    for (const Node node : nodes) present[node] = true;
    nodes = members_of(present);
}

bool is_link(const Handle& handle, uint64_t element_size, uint64_t offset) {
    const ByteRange contents{handle.key != no_type ? handle.key_offset : handle.element_offset,
                             handle.element_offset + element_size};
    if (handle.part == Reach::records) return std::ranges::count(handle.others, offset) > 0;
    if (handle.part == Reach::nodes) return offset < contents.begin;
    // What glibc adds to a node's size may have old pointers.
    return offset < handle.node_size && !contents.contains(offset);
}

}  // namespace

void TypeWalk::add_contained_nodes(Edge beside, std::vector<Node> nodes, ViewId view, bool doubtful) {
    // Links jump all over the heap, so later passes miss the cache far less if the nodes are in address
    // order. The order is descending, as Linux maps memory downwards: most pointers lead to older blocks,
    // which have then been visited already.
    sort_nodes(nodes, block_count_);
    for (const Node node : nodes) set_view(node, view, Certainty::certain, doubtful, target_of(beside));
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        if (*node != target_of(beside)) typing_.contained_nodes.push_back({beside, *node});
    }
}

Edge TypeWalk::link_at(Node block, uint64_t offset) const {
    const Words words(snapshot_.references, block);
    const Edge link =
        words.size() > 0 ? words.beside(0, static_cast<int64_t>(offset - words.offset(0))) : none;
    return leads_to_block(link) ? link : none;
}

bool TypeWalk::is_free_node(Edge edge, const Handle& handle) {
    // After the element may come padding and a cached hash.
    constexpr uint64_t most_extra = 23;
    if (!leads_to_block(edge) || typing_.has_sole_owner[target_of(edge)]) return false;
    const Node node = target_of(edge);
    const uint64_t size = size_of(node);
    // A link may have a colour in its low bits, or lead to the links of one index.
    if (handle.tables != 0) return has_size(node, handle.node_size) && into(edge) < size;
    return into(edge) == 0 &&
           (handle.node_size != 0 ? has_size(node, handle.node_size)
                                  : size - handle.element_offset - types_[handle.element].size <=
                                        most_extra + rounding_of(node));
}

// Marks `nodes` as owned, and appends every node that their links lead to.
void TypeWalk::add_linked_nodes(const Handle& handle, std::vector<Node>& nodes) {
    const uint64_t element_size = types_[handle.element].size;
    for (const Node node : nodes) typing_.has_sole_owner[node] = true;
    for (size_t next = 0; next < nodes.size(); next++) {
        const Words words(snapshot_.references, nodes[next]);
        for (uint32_t index = 0; index < words.size(); index++) {
            if (!is_link(handle, element_size, words.offset(index)) ||
                !is_free_node(words.edge(index), handle))
                continue;
            // A list leads back to its head, which may be at the start of a block of just that size.
            const Node node = target_of(words.edge(index));
            const View& known = views_[typing_.view_of[node]];
            if (handle.part == Reach::nodes
                    ? certainty_[node] != Certainty::untyped && known.role != Role::node
                    : known.role == Role::support)
                continue;
            typing_.has_sole_owner[node] = true;
            nodes.push_back(node);
        }
    }
}

bool TypeWalk::follow_nodes(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const ViewId view = views_.part(Role::node, handle, handle.element, handle.element_offset);
    const Node first = target_of(place.edge());
    if (types_[handle.element].size == 0) return false;
    if (!is_free_node(place.edge(), handle)) return !place.slot.doubtful && typing_.view_of[first] == view;
    std::vector<Node> nodes{first};
    add_linked_nodes(handle, nodes);
    add_contained_nodes(place.edge(), std::move(nodes), view, false);
    return true;
}

// Claims the container's bucket arrays, and returns the nodes that point back at their slot in one of them.
std::vector<Node> TypeWalk::nodes_in_arrays(const Place& place) {
    const Handle& handle = *place.slot.handle;
    std::vector<Node> arrays, nodes;
    for (const Handle& other : slots_.library_type(handle.container).handles) {
        const Edge edge = place.words.beside(place.index, static_cast<int64_t>(other.offset - handle.offset));
        if (other.part != Reach::buckets || !leads_to_block(edge) || into(edge) != 0) continue;
        set_label(edge, place.slot.path, Hold::owner);
        claim(arrays.emplace_back(target_of(edge)), views_.part(Role::support, other, no_type, 0), sure);
    }
    for (const Node array : arrays) {
        const Words slots(snapshot_.references, array);
        for (uint32_t slot = 0; slot < slots.size(); slot++) {
            if (!is_free_node(slots.edge(slot), handle)) continue;
            const Words words(snapshot_.references, target_of(slots.edge(slot)));
            for (uint32_t index = 0; index < words.size(); index++) {
                if (target_of(words.edge(index)) == array && into(words.edge(index)) == slots.offset(slot))
                    nodes.push_back(target_of(slots.edge(slot)));
            }
        }
    }
    return nodes;
}

// The size that the container has asked for, if its layout tells that for this node, header or table.
std::optional<uint64_t> TypeWalk::exact_size_of_part(Node block, const Handle& handle) const {
    const Role role = views_[typing_.view_of[block]].role;
    if (role == Role::support && handle.has_power_of_two_buckets) return std::bit_floor(size_of(block));
    const bool is_node = role == Role::node || (role == Role::support && handle.header_is_node);
    return is_node && handle.node_size != 0 ? std::optional(handle.node_size) : std::nullopt;
}

// Follows the first link of each node from `edge`. `known` are the container's nodes so far, in order.
TypeWalk::Chain TypeWalk::chain_from(Edge edge, const Handle& handle, Node header,
                                     const std::vector<Node>& known) {
    for (std::unordered_set<Node> seen; edge != none;) {
        const Node node = target_of(edge);
        if (node == header || std::ranges::binary_search(known, node)) return Chain::joins;
        if (!is_free_node(edge, handle) || snapshot_.class_of(node) != 0 || !seen.insert(node).second)
            return Chain::strays;
        const Words words(snapshot_.references, node);
        edge = none;
        for (uint32_t index = 0; edge == none && index < words.size(); index++) {
            if (is_link(handle, types_[handle.element].size, words.offset(index))) edge = words.edge(index);
        }
    }
    return Chain::ends;
}

// By now all other containers have claimed their nodes. The bucket may still be an old pointer to an untyped
// block, so other pointers to its nodes keep their share.
void TypeWalk::follow_unsure_bucket(const UnsureBucket& bucket) {
    const Handle& handle = *bucket.handle;
    const ViewId view = views_.part(Role::node, handle, handle.element, handle.element_offset);
    const Node first = target_of(bucket.edge);
    const View& known = known_view(first);
    const bool has_rival = typing_.view_of[first] == view;
    // An iterator may have given it the library's type for a node.
    if (!is_free_node(bucket.edge, handle) || (known.is_typed() && !has_rival && !types_[known.type].library))
        return;
    std::vector<Node> nodes{first};
    add_linked_nodes(handle, nodes);
    for (const Node node : nodes) {
        typing_.has_sole_owner[node] = false;
        if (has_rival) typing_.contained_nodes.push_back({bucket.beside, node});
    }
    if (bucket.beside == bucket.edge) set_label(bucket.edge, 0, Hold::owner);
    if (!has_rival) add_contained_nodes(bucket.beside, std::move(nodes), view, false);
}

// If copies of the container share the nodes, the shared header holds them, not each copy.
bool TypeWalk::follow_indexed_nodes(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node header = target_of(place.edge());
    const ViewId support = views_.part(Role::support, handle, no_type, 0);
    const View& known = known_view(header);
    if (into(place.edge()) != 0 || (place.slot.doubtful && known.is_typed() && known.part != handle.part))
        return false;
    // A pool's first piece starts its block too. The container's nodes would not be found there.
    if (handle.header_is_node && !has_size(header, handle.node_size)) return false;
    if (known.part == handle.part) return handle.is_shared || !place.slot.doubtful;
    if (!claim(header, support, claim_of(place))) return false;

    std::vector<Node> nodes = nodes_in_arrays(place);
    Edge beside = handle.is_shared ? none : place.edge();
    Node table = header;
    for (uint32_t level = 1; level < handle.tables; level++) {
        const Words words(snapshot_.references, table);
        if (words.size() == 0 || !leads_to_block(words.edge(0))) return true;
        table = target_of(beside = words.edge(0));
        typing_.has_sole_owner[table] = true;
        set_view(table, support, Certainty::certain);
    }
    const Words words(snapshot_.references, table);
    const std::optional<uint64_t> known_size = exact_size_of_part(table, handle);
    const auto drop_repeats = [&nodes] {
        std::ranges::sort(nodes);
        nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    };
    for (uint32_t index = 0; index < words.size(); index++) {
        const Edge edge = words.edge(index);
        if (words.offset(index) >= known_size.value_or(UINT64_MAX)) break;
        if (!is_free_node(edge, handle) || target_of(edge) == header) continue;
        if (!known_size && may_be_rounding(table, words.offset(index))) {
            drop_repeats();
            const Chain chain = chain_from(edge, handle, header, nodes);
            if (chain == Chain::ends && nodes.empty() && into(edge) == 0)
                unsure_buckets_.push_back({edge, beside != none ? beside : edge, &handle});
            if (chain != Chain::joins) continue;
        }
        nodes.push_back(target_of(edge));
        if (beside == none) beside = edge;
    }
    if (beside == none) return true;
    if (beside != place.edge()) set_label(beside, 0, Hold::owner);
    drop_repeats();
    add_linked_nodes(handle, nodes);
    add_contained_nodes(beside, std::move(nodes),
                        views_.part(Role::node, handle, handle.element, handle.element_offset), false);
    return true;
}

bool TypeWalk::follow_boxed_slots(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node table = target_of(place.edge());
    const uint64_t size = types_[handle.element].size;
    if (size == 0 || stays_in_its_block(place.edge())) return false;
    if (typing_.has_sole_owner[table]) return false;

    claim(table, views_.part(Role::support, handle, no_type, 0), sure);
    const uint64_t begin = into(place.edge());
    note_slots(table,
               {.begin = begin, .stride = sizeof(void*), .room = (size_of(table) - begin) / sizeof(void*)});
    const Row* row = row_in(table);
    const ViewId view = views_.part(Role::node, handle, handle.element, 0);
    std::vector<Node> nodes;
    const Words words(snapshot_.references, table);
    for (uint32_t index = 0; index < words.size(); index++) {
        const Edge edge = words.edge(index);
        if (is_unused(row, words.offset(index)) || !leads_to_block(edge) || into(edge) != 0 ||
            !has_size(target_of(edge), size) || !could_hold(edge, handle.element))
            continue;
        if (claim(target_of(edge), 0, {Claim::Kind::contending, table, edge, false}))
            nodes.push_back(target_of(edge));
    }
    add_contained_nodes(place.edge(), std::move(nodes), view, false);
    return true;
}

bool TypeWalk::is_tree_node(Node block, const Handle& handle) {
    const uint64_t size = size_of(block), stride = types_[handle.element].size;
    if (handle.node_size == 0) return stride != 0 && size >= handle.element_offset + stride;
    return has_size(block, handle.node_size) ||
           has_size(block, handle.node_size + (handle.per_node + 1) * sizeof(void*));
}

// A child is recognised by its pointer back to its parent. An inner node has room for one more child than
// elements.
bool TypeWalk::follow_tree(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const uint64_t stride = types_[handle.element].size, header = handle.element_offset;
    const auto parent_of = [&](Edge edge) {
        if (!leads_to_block(edge) || into(edge) != 0 || !is_tree_node(target_of(edge), handle)) return none;
        const Edge link = link_at(target_of(edge), handle.others[0].value_or(0));
        return link != none && into(link) == 0 ? target_of(link) : none;
    };
    const Node root = target_of(place.edge());
    if (into(place.edge()) != 0 || !is_tree_node(root, handle)) return false;
    // A stale root pointer may point at a node that has since become a child.
    if (handle.node_size != 0 && parent_of(place.edge()) != none) return false;
    if (typing_.has_sole_owner[root]) return !place.slot.doubtful;

    std::vector<Node> nodes{root};
    typing_.has_sole_owner[root] = true;
    for (size_t next = 0; next < nodes.size(); next++) {
        const Node node = nodes[next];
        const uint64_t room =
            (size_of(node) - std::min(header + word_size, size_of(node))) / (stride + word_size);
        const uint64_t latest = size_of(node) - std::min(size_of(node), (room + 1) * word_size);
        const uint64_t children =
            handle.node_size != 0 ? handle.node_size : latest - std::min(latest, rounding_of(node) * 2);
        const Words words(snapshot_.references, node);
        for (uint32_t index = 0; index < words.size(); index++) {
            const Edge edge = words.edge(index);
            if (words.offset(index) < children || parent_of(edge) != node ||
                typing_.has_sole_owner[target_of(edge)])
                continue;
            const bool is_exact = handle.node_size != 0 || !snapshot_.is_from_outside();
            first_children_.try_emplace(node, is_exact ? children : words.offset(index));
            typing_.has_sole_owner[target_of(edge)] = true;
            nodes.push_back(target_of(edge));
        }
    }
    add_contained_nodes(place.edge(), std::move(nodes),
                        views_.part(Role::buffer, handle, handle.element, header), true);
    return true;
}

// Follows an arena's blocks. Either each block starts with a pointer to the previous one, or each has a
// header at its end. The rest of a block stays untyped.
bool TypeWalk::follow_arenas(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const auto link_from = [&](Edge edge, std::optional<int64_t> offset) {
        return offset ? link_at(target_of(edge), into(edge) + *offset) : none;
    };
    std::vector<Node> blocks;
    const auto take = [&](Node block) {
        const bool is_callers = views_.allocation_of(block).type != no_type;
        if (!is_callers && claim(block, 0, handle.is_pool ? sure : yielding)) blocks.push_back(block);
    };
    std::unordered_set<Node> seen;
    for (Edge header = place.edge(); header != none && seen.insert(target_of(header)).second;
         header = link_from(header, handle.others[1])) {
        // A header that does not end its block belongs to a piece that another arena has handed out.
        if (!handle.others[0] && !has_size(target_of(header), into(header) + types_[handle.element].size))
            return false;
        take(target_of(header));
        if (blocks.empty()) return false;  // the others would be held only as weakly as this one
        for (Edge block = link_from(header, handle.others[0]);
             block != none && into(block) == 0 && seen.insert(target_of(block)).second;
             block = link_from(block, 0))
            take(target_of(block));
    }
    add_contained_nodes(place.edge(), std::move(blocks), views_.part(Role::buffer, handle, no_type, 0),
                        false);
    return true;
}

// Only a rope's small nodes have children. A node keeps its pointers to children that it has dropped, so its
// words stay unknown, and any other type that a block has or gets takes precedence.
bool TypeWalk::follow_rope(const Place& place) {
    constexpr uint64_t largest_branch = 64;
    const ViewId view = views_.part(Role::buffer, *place.slot.handle, no_type, 0);
    std::vector<Edge> pending{place.edge()};
    while (!pending.empty()) {
        const Edge edge = pending.back();
        pending.pop_back();
        if (!leads_to_block(edge) || into(edge) != 0) continue;
        const Node block = target_of(edge);
        if (known_view(block).role != Role::untyped || typing_.has_sole_owner[block]) continue;
        set_view(block, view, Certainty::guessed_from_pointer);
        typing_.has_sharers[block] = true;
        const Words words(snapshot_.references, block);
        for (uint32_t index = 0;
             size_of(block) <= largest_branch + rounding_of(block) && index < words.size(); index++)
            pending.push_back(words.edge(index));
    }
    return views_[typing_.view_of[target_of(place.edge())]].part == Reach::rope;
}

}  // namespace mi
