// Following the containers that keep their elements in nodes. Each holds all of its nodes directly.
#include "inference/walk.h"

namespace mi {
namespace {

using Role = View::Role;

// They are distinct, and below `bound`.
void sort_nodes(std::vector<Node>& nodes, Node bound) {
    if (nodes.size() < bound / 256) return std::sort(nodes.begin(), nodes.end());
    Bits present(bound);
    for (const Node node : nodes) present[node] = true;
    nodes = members_of(present);
}

}  // namespace

void TypeWalk::add_members(Edge beside, std::vector<Node> members, ViewId view, bool doubtful) {
    // Links jump all over the heap, and later passes miss the cache far less in the order of addresses. They
    // go downwards, as Linux maps memory: most pointers lead to older blocks, which have then been seen.
    sort_nodes(members, block_count_);
    for (const Node node : members) set_view(node, view, Certainty::certain, doubtful, target_of(beside));
    for (auto node = members.rbegin(); node != members.rend(); ++node) {
        if (*node != target_of(beside)) typing_.memberships.push_back({beside, *node});
    }
}

bool TypeWalk::follow_nodes(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const uint64_t element_size = types_[handle.element].size, end = handle.element_offset + element_size;
    // After the element may come padding and a cached hash; or in a B-tree, which has no links before it,
    // those.
    const uint64_t most_extra = handle.element_offset == 0 ? 128 : 23;
    const ViewId view = views_.part(Role::node, handle, handle.element, handle.element_offset);
    const auto is_free_node = [&](Edge edge) {
        return leads_to_block(edge) && into(edge) == 0 && size_of(target_of(edge)) - end <= most_extra &&
               !typing_.has_sole_owner[target_of(edge)];
    };
    const Node first = target_of(place.edge());
    if (element_size == 0) return false;
    if (!is_free_node(place.edge())) return !place.slot.doubtful && typing_.view_of[first] == view;

    std::vector<Node> nodes;
    const auto take = [&](Node node) {
        typing_.has_sole_owner[node] = true;
        nodes.push_back(node);
    };
    take(first);
    for (size_t next = 0; next < nodes.size(); next++) {
        const Words words(snapshot_.references, nodes[next]);
        for (uint32_t index = 0; index < words.size(); index++) {
            const bool is_link = handle.element_offset > 0 ? words.offset(index) < handle.element_offset
                                                           : words.offset(index) >= end;
            if (!is_link || !is_free_node(words.edge(index))) continue;
            // A list leads back to its head, which may be at the start of a block of just that size.
            const Node node = target_of(words.edge(index));
            if (certainty_[node] != Certainty::untyped && views_[typing_.view_of[node]].role != Role::node)
                continue;
            take(node);
        }
    }
    add_members(place.edge(), std::move(nodes), view, false);
    return true;
}

bool TypeWalk::follow_boxed_slots(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node table = target_of(place.edge());
    const uint64_t size = types_[handle.element].size;
    if (size == 0 || stays_in_its_block(place.edge())) return false;
    if (typing_.has_sole_owner[table]) return false;

    claim(table, views_.part(Role::support, handle, no_type, 0), sure);
    const ViewId view = views_.part(Role::node, handle, handle.element, 0);
    std::vector<Node> nodes;
    const Words words(snapshot_.references, table);
    for (uint32_t index = 0; index < words.size(); index++) {
        const Edge edge = words.edge(index);
        if (!leads_to_block(edge) || into(edge) != 0 || size_of(target_of(edge)) != size ||
            !could_hold(edge, handle.element))
            continue;
        if (claim(target_of(edge), 0, {Claim::Kind::contending, table})) nodes.push_back(target_of(edge));
    }
    add_members(place.edge(), std::move(nodes), view, false);
    return true;
}

// A child is known by its first word, which points back at its parent. An inner node has one more child than
// it has room for elements.
bool TypeWalk::follow_tree(const Place& place) {
    constexpr uint64_t word = sizeof(void*);
    const Handle& handle = *place.slot.handle;
    const uint64_t stride = types_[handle.element].size, header = handle.element_offset;
    const auto parent_of = [&](Edge edge) {
        if (!leads_to_block(edge) || into(edge) != 0 || size_of(target_of(edge)) < header + stride)
            return none;
        const Words words(snapshot_.references, target_of(edge));
        return words.size() > 0 && words.offset(0) == 0 && into(words.edge(0)) == 0 ? target_of(words.edge(0))
                                                                                    : none;
    };
    const Node root = target_of(place.edge());
    if (stride == 0 || into(place.edge()) != 0 || size_of(root) < header + stride) return false;
    if (typing_.has_sole_owner[root]) return !place.slot.doubtful;

    std::vector<Node> nodes{root};
    typing_.has_sole_owner[root] = true;
    for (size_t next = 0; next < nodes.size(); next++) {
        const Node node = nodes[next];
        const uint64_t room = (size_of(node) - std::min(header + word, size_of(node))) / (stride + word);
        const uint64_t children = size_of(node) - (room + 1) * word;
        const Words words(snapshot_.references, node);
        for (uint32_t index = 0; index < words.size(); index++) {
            const Edge edge = words.edge(index);
            if (words.offset(index) < children || parent_of(edge) != node ||
                typing_.has_sole_owner[target_of(edge)])
                continue;
            first_children_[node] = children;
            typing_.has_sole_owner[target_of(edge)] = true;
            nodes.push_back(target_of(edge));
        }
    }
    add_members(place.edge(), std::move(nodes), views_.part(Role::buffer, handle, handle.element, header),
                true);
    return true;
}

// A block starts with a pointer to the one before it. What else is in it stays unknown.
bool TypeWalk::follow_arenas(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const auto link_at = [&](Edge edge, uint64_t offset) {
        const Words words(snapshot_.references, target_of(edge));
        const Edge link = words.size() > 0
                              ? words.beside(0, static_cast<int64_t>(into(edge) + offset - words.offset(0)))
                              : none;
        return leads_to_block(link) ? link : none;
    };
    std::vector<Node> blocks;
    const auto take = [&](Node block) {
        const bool is_callers = views_.allocation_of(block).type != no_type;
        if (!is_callers && claim(block, 0, yielding)) blocks.push_back(block);
    };
    std::unordered_set<Node> seen;
    for (Edge header = place.edge(); header != none && seen.insert(target_of(header)).second;
         header = link_at(header, handle.others[1].value_or(0))) {
        take(target_of(header));
        if (blocks.empty()) return false;  // the others would be held only as weakly as this one
        for (Edge block = link_at(header, handle.others[0].value_or(0));
             block != none && into(block) == 0 && seen.insert(target_of(block)).second;
             block = link_at(block, 0))
            take(target_of(block));
    }
    add_members(place.edge(), std::move(blocks), views_.part(Role::buffer, handle, no_type, 0), false);
    return true;
}

}  // namespace mi
