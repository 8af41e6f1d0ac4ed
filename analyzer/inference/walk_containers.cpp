// Following a container's or a smart pointer's handle. Each follow_ function first checks that what the
// handle leads to has the right shape: the container may be stale, or stopped in the middle of a change.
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

void Walk::follow_handle(const Place& place) {
    const Reach part = place.slot.handle->part;
    const Hold hold = leads_to_block(place.edge()) ? follow_owner(place) : Hold::pointer;
    const bool has_elements =
        part == Reach::vector || part == Reach::nodes || part == Reach::deque || part == Reach::control_bytes;
    set_label(place.edge(), has_elements ? slots_.joined(place.slot.path, any_element_) : place.slot.path,
              hold);
}

Hold Walk::follow_owner(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    const Node block = target_of(edge);
    const bool doubtful = place.slot.doubtful;
    const auto owner_if = [](bool owns) { return owns ? Hold::owner : Hold::pointer; };
    switch (handle.part) {
        case Reach::vector:
            return owner_if(follow_vector(place));
        case Reach::nodes:
            return owner_if(follow_nodes(place));
        case Reach::deque:
            return owner_if(follow_deque(place));
        case Reach::control_bytes:
            return owner_if(follow_table(place));
        case Reach::unique:
            return owner_if(follow_unique(place));
        case Reach::string:
            return owner_if(into(edge) == 0 &&
                            claim(block, views_.part(Role::buffer, handle, handle.element, 0), doubtful));
        case Reach::buckets:
            return owner_if(into(edge) == 0 &&
                            claim(block, views_.part(Role::support, handle, no_type, 0), doubtful));
        case Reach::functor: {
            // A small callable lies in this word, and may be any pointer.
            const Allocation made = views_.allocation_of(block);
            if (made.kind != Allocation::Kind::functor || into(edge) != 0) return Hold::unknown;
            return owner_if(claim(block, views_.part(Role::node, handle, made.type, 0), doubtful));
        }
        case Reach::counted:
            if (into(edge) == 0 && types_[handle.element].size == size_of(block) &&
                certainty_[block] != Certainty::certain) {
                set_view(block, views_.object(handle.element), Certainty::certain);
            }
            typing_.has_sharers[block] = true;
            return Hold::shared;
        case Reach::shared:
            typing_.has_sharers[block] = true;
            if (certainty_[block] != Certainty::certain && !take_evident_view(block)) {
                handle.is_array ? note_pointer(edge, handle.element) : note_single(edge, handle.element);
            }
            return Hold::shared;
        case Reach::counts:
            typing_.has_sharers[block] = true;
            if (certainty_[block] != Certainty::certain) take_evident_view(block);
            return Hold::counts;
        case Reach::weak:
            return Hold::weak;
        case Reach::weak_counts:
        case Reach::weakly_counted:
            break;
    }
    return Hold::weak_counts;
}

// A block has one such owner. A second that may be stale is taken for stale.
bool Walk::claim(Node block, ViewId view, bool doubtful) {
    if (typing_.has_sole_owner[block]) return !doubtful;
    typing_.has_sole_owner[block] = true;
    // Where the library does not keep an end pointer, elements past the end may be left over.
    const Handle* handle = views_.handle_of(view);
    const bool may_have_leftovers =
        handle != nullptr && !handle->others[0] && views_[view].role == Role::buffer;
    if (view != 0) set_view(block, view, Certainty::certain, may_have_leftovers);
    return true;
}

bool Walk::claim_buffer(Node block, const Handle& handle, ByteRange used, bool doubtful) {
    const uint64_t stride = types_[handle.element].size;
    if (stride != 0 && (size_of(block) % stride != 0 || used.end % stride != 0)) return false;
    if (!typing_.has_sole_owner[block] && used.end - used.begin < size_of(block))
        typing_.in_use[block] = used;
    return claim(block, views_.part(Role::buffer, handle, handle.element, 0), doubtful);
}

bool Walk::follow_vector(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    if (into(place.edge()) != 0) return false;
    uint64_t end = size_of(block);
    if (const auto distance = handle.others[0]) {
        const Edge finish = place.words.beside(place.index, *distance);
        // An optimised local may lack its end pointer.
        if (finish != none && target_of(finish) != block) return false;
        if (finish != none) end = into(finish);
        // vector<bool> keeps the rest of its length beside a pointer to its last word.
        if (types_[handle.container].name.starts_with("std::vector<bool"))
            end = std::min(end + 8, size_of(block));
    }
    return claim_buffer(block, handle, {0, end}, place.slot.doubtful);
}

bool Walk::follow_nodes(const Place& place) {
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
    // Links jump all over the heap, and later passes miss the cache far less in the order of addresses. They
    // go downwards, as Linux maps memory: most pointers lead to older blocks, which have then been seen.
    sort_nodes(nodes, block_count_);
    for (const Node node : nodes) set_view(node, view, Certainty::certain);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        if (*node != first) typing_.memberships.push_back({place.edge(), *node});
    }
    return true;
}

bool Walk::follow_deque(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node map = target_of(place.edge());
    std::array<Edge, 4> bounds{};
    std::ranges::transform(handle.others, bounds.begin(), [&](auto distance) {
        return place.words.beside(place.index, distance.value_or(0));
    });
    const auto [first_chunk, last_chunk, first_element, end_element] = bounds;
    if (std::ranges::count(bounds, none) > 0 || target_of(first_chunk) != map || target_of(last_chunk) != map)
        return false;
    if (typing_.has_sole_owner[map]) return !place.slot.doubtful;

    claim(map, views_.part(Role::support, handle, no_type, 0), false);
    const Words words(snapshot_.references, map);
    for (uint32_t index = 0; index < words.size(); index++) {
        const uint64_t offset = words.offset(index);
        if (offset < into(first_chunk) || offset > into(last_chunk) || !leads_to_block(words.edge(index)))
            continue;
        const Node chunk = target_of(words.edge(index));
        const ByteRange used{offset == into(first_chunk) ? into(first_element) : 0,
                             offset == into(last_chunk) ? into(end_element) : size_of(chunk)};
        if (used.begin <= used.end && used.end <= size_of(chunk) && claim_buffer(chunk, handle, used, true))
            typing_.memberships.push_back({place.edge(), chunk});
    }
    return true;
}

// A control byte for each element and 16 more; the elements end where those begin.
bool Walk::follow_table(const Place& place) {
    constexpr uint64_t group = 16;
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    const uint64_t end = into(place.edge()), stride = types_[handle.element].size;
    if (size_of(block) < end + group || (size_of(block) - end - group) * stride > end) return false;
    const uint64_t begin = end - (size_of(block) - end - group) * stride;
    return claim(block, views_.part(Role::buffer, handle, handle.element, begin), place.slot.doubtful);
}

bool Walk::follow_unique(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    if (!claim(block, 0, place.slot.doubtful)) return false;
    if (certainty_[block] == Certainty::certain || take_evident_view(block)) return true;
    const uint64_t stride = types_[handle.element].size, start = into(place.edge());
    if (stride != 0 && handle.is_array && (size_of(block) - start) % stride == 0) {
        set_view(block, views_.array(handle.element, start), Certainty::certain);
    } else if (start == 0 && stride == size_of(block)) {
        set_view(block, views_.object(handle.element), Certainty::certain);
    } else {
        note_single(place.edge(), handle.element);
    }
    return true;
}

}  // namespace mi
