// Following a container's or a smart pointer's handle. Each follow_ function first checks that what the
// handle leads to has the right shape: the container may be stale, or stopped in the middle of a change.
#include "inference/walk.h"

namespace mi {

namespace {

using Role = View::Role;

bool has_elements(Reach part) {
    return part == Reach::vector || part == Reach::nodes || part == Reach::deque ||
           part == Reach::control_bytes || (part > Reach::text && part != Reach::arenas);
}

}  // namespace

void TypeWalk::follow_handle(const Place& place) {
    const Reach part = place.slot.handle->part;
    if (part == Reach::small_buffer) return follow_small_buffer(place);
    const Hold hold = leads_to_block(place.edge()) ? follow_owner(place) : Hold::pointer;
    set_label(place.edge(),
              has_elements(part) ? slots_.joined(place.slot.path, any_element_) : place.slot.path, hold);
}

Hold TypeWalk::follow_owner(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    const Node block = target_of(edge);
    const auto owner_if = [](bool owns) { return owns ? Hold::owner : Hold::pointer; };
    switch (handle.part) {
        case Reach::vector:
        case Reach::buffer:
        case Reach::small_buffer:
            return owner_if(follow_vector(place));
        case Reach::nodes:
            return owner_if(follow_nodes(place));
        case Reach::deque:
            return owner_if(follow_deque(place));
        case Reach::control_bytes:
            return owner_if(follow_table(place));
        case Reach::unique:
            return owner_if(follow_unique(place));
        case Reach::chunks:
            return owner_if(follow_chunks(place));
        case Reach::slots:
            return owner_if(follow_slots(place));
        case Reach::boxed_slots:
            return owner_if(follow_boxed_slots(place));
        case Reach::tree:
            return owner_if(follow_tree(place));
        case Reach::arenas:
            return owner_if(follow_arenas(place));
        case Reach::string:
        case Reach::text:
            return owner_if(follow_text(place));
        case Reach::buckets:
            return owner_if(into(edge) == 0 &&
                            claim(block, views_.part(Role::support, handle, no_type, 0), claim_of(place)));
        case Reach::functor:
            return follow_functor(place);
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

TypeWalk::Claim TypeWalk::claim_of(const Place& place) const {
    if (!place.slot.doubtful) return sure;
    if (place.is_local || place.slot.handle->may_not_own) return yielding;
    return {Claim::Kind::contending, place.container != none ? place.container : block_count_};
}

// A block has one such owner. Beside a sure one, a word that may be stale is taken for stale.
bool TypeWalk::claim(Node block, ViewId view, Claim strength) {
    const bool contends = strength.kind == Claim::Kind::contending;
    if (contends && contenders_.empty()) contenders_.assign(block_count_, none);
    if (typing_.has_sole_owner[block]) {
        if (!contends) return strength.kind == Claim::Kind::sure;
        // All variables go by one number.
        return contenders_[block] != none &&
               (contenders_[block] != strength.container || strength.container == block_count_);
    }
    typing_.has_sole_owner[block] = true;
    if (contends) contenders_[block] = strength.container;
    // Where the library does not keep an end pointer, elements past the end may be left over.
    const Handle* handle = views_.handle_of(view);
    const bool may_have_leftovers = handle != nullptr && views_[view].role == Role::buffer &&
                                    (!handle->others[0] || !has_length(handle->part));
    if (view != 0) set_view(block, view, Certainty::certain, may_have_leftovers);
    return true;
}

// A word that is left over may point at a block that has been freed, and used again for another type.
bool TypeWalk::could_hold(Edge edge, TypeId element) {
    const Node block = target_of(edge);
    const ViewId known =
        views_[typing_.view_of[block]].is_typed() ? typing_.view_of[block] : views_.evident(block);
    const View& view = views_[known];
    if (!view.is_typed() || into(edge) != view.offset || types_[element].size == 0) return true;
    return slots_.starts_with(view.type, element) || slots_.starts_with(element, view.type);
}

bool TypeWalk::claim_buffer(Node block, const Handle& handle, ByteRange used, Claim strength) {
    const uint64_t stride = types_[handle.element].size;
    if (stride != 0 && (size_of(block) % stride != 0 || used.end % stride != 0)) return false;
    if (!typing_.has_sole_owner[block] && used.end - used.begin < size_of(block))
        typing_.in_use[block] = used;
    return claim(block, views_.part(Role::buffer, handle, handle.element, 0), strength);
}

// An arena may hand out the start of its block. Another allocator may round the size up.
bool TypeWalk::ends_its_block(Edge end, Node block) const {
    constexpr uint64_t most_rounding = 63;
    if (end == none || target_of(end) != block || into(end) >= size_of(block)) return true;
    const Words words(snapshot_.references, block);
    return size_of(block) - into(end) <= most_rounding &&
           (words.size() == 0 || words.offset(words.size() - 1) < into(end));
}

bool TypeWalk::follow_vector(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    if (into(place.edge()) != 0) return false;
    if (claim_of(place).kind == Claim::Kind::contending && !could_hold(place.edge(), handle.element))
        return false;
    if (handle.others[1] && !ends_its_block(place.words.beside(place.index, *handle.others[1]), block))
        return false;
    uint64_t end = size_of(block);
    if (const auto distance = handle.others[0]) {
        const Edge finish = place.words.beside(place.index, *distance);
        // An optimised local may lack its end pointer.
        if (finish != none && target_of(finish) != block) return false;
        if (finish != none) end = into(finish);
        if (handle.has_bits) end = std::min(end + 8, size_of(block));
    }
    return claim_buffer(block, handle, {0, end}, claim_of(place));
}

bool TypeWalk::follow_text(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    const Node block = target_of(edge);
    if (into(edge) != handle.element_offset) return false;
    // The collector has compared the capacity with the block's size.
    if (handle.may_be_pooled && !snapshot_.string_bytes(block)) return false;
    // Taking other data for text would make dead words of its pointers.
    if (claim_of(place).kind == Claim::Kind::contending &&
        (!could_hold(edge, handle.element) ||
         (Words(snapshot_.references, block).size() > 0 &&
          views_.allocation_of(block).kind != Allocation::Kind::storage)))
        return false;
    return claim(block, views_.part(Role::buffer, handle, handle.element, handle.element_offset),
                 handle.is_shared ? sure : claim_of(place));
}

// The word is either the pointer to the buffer or the start of the first inline element. If that can be a
// pointer too, only the allocator's template tells which.
void TypeWalk::follow_small_buffer(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    Place first = place;
    first.slot = slots_.at(handle.element, 0);
    first.slot.path = slots_.joined(slots_.joined(place.slot.path, any_element_), first.slot.path);
    first.slot.doubtful = true;
    const uint64_t stride = types_[handle.element].size;
    const uint64_t inline_bytes = types_[handle.container].size - handle.offset;
    if (!leads_to_block(edge) || into(edge) != 0 || stride == 0 || size_of(target_of(edge)) % stride != 0 ||
        size_of(target_of(edge)) + sizeof(void*) < inline_bytes)
        return visit(first);

    const Allocation made = views_.allocation_of(target_of(edge));
    const bool starts_with_pointer =
        first.slot.kind == Slot::Kind::unknown || first.slot.kind >= Slot::Kind::pointer;
    if (!starts_with_pointer || (made.kind == Allocation::Kind::storage && made.type == handle.element))
        return set_label(edge, slots_.joined(place.slot.path, any_element_),
                         follow_vector(place) ? Hold::owner : Hold::pointer);
    if (made.type != no_type || views_.evident(target_of(edge)) != 0) return visit(first);
    set_label(edge, place.slot.path, Hold::unknown);
}

bool TypeWalk::follow_deque(const Place& place) {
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

    claim(map, views_.part(Role::support, handle, no_type, 0), sure);
    const Words words(snapshot_.references, map);
    for (uint32_t index = 0; index < words.size(); index++) {
        const uint64_t offset = words.offset(index);
        if (offset < into(first_chunk) || offset > into(last_chunk) || !leads_to_block(words.edge(index)))
            continue;
        const Node chunk = target_of(words.edge(index));
        const ByteRange used{offset == into(first_chunk) ? into(first_element) : 0,
                             offset == into(last_chunk) ? into(end_element) : size_of(chunk)};
        if (used.begin <= used.end && used.end <= size_of(chunk) &&
            claim_buffer(chunk, handle, used, yielding))
            typing_.memberships.push_back({place.edge(), chunk});
    }
    return true;
}

bool TypeWalk::follow_chunks(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node map = target_of(place.edge());
    const Edge first = place.words.beside(place.index, handle.others[0].value_or(0)),
               end = place.words.beside(place.index, handle.others[1].value_or(0));
    if (first == none || end == none || target_of(first) != map || target_of(end) != map) return false;
    if (typing_.has_sole_owner[map]) return !place.slot.doubtful;

    claim(map, views_.part(Role::support, handle, no_type, 0), sure);
    const Words words(snapshot_.references, map);
    for (uint32_t index = 0; index < words.size(); index++) {
        const Edge edge = words.edge(index);
        if (!ByteRange{into(first), into(end)}.contains(words.offset(index)) || !leads_to_block(edge))
            continue;
        if (claim_buffer(target_of(edge), handle, {0, size_of(target_of(edge))}, yielding))
            typing_.memberships.push_back({place.edge(), target_of(edge)});
    }
    return true;
}

// The control bytes come first.
bool TypeWalk::follow_slots(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    const uint64_t begin = into(place.edge()), stride = types_[handle.element].size;
    if (stride == 0 || (size_of(block) - begin) / stride > begin) return false;
    return claim(block, views_.part(Role::buffer, handle, handle.element, begin), claim_of(place));
}

// A control byte for each element and 16 more; the elements end where those begin.
bool TypeWalk::follow_table(const Place& place) {
    constexpr uint64_t group = 16;
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    const uint64_t end = into(place.edge()), stride = types_[handle.element].size;
    if (size_of(block) < end + group || (size_of(block) - end - group) * stride > end) return false;
    const uint64_t begin = end - (size_of(block) - end - group) * stride;
    return claim(block, views_.part(Role::buffer, handle, handle.element, begin), claim_of(place));
}

bool TypeWalk::follow_unique(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    if (claim_of(place).kind == Claim::Kind::contending && !could_hold(place.edge(), handle.element))
        return false;
    if (!claim(block, 0, claim_of(place))) return false;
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

Hold TypeWalk::follow_functor(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    const Node block = target_of(edge);
    if (into(edge) != 0 || stays_in_its_block(edge)) return Hold::unknown;
    // Unless the word is declared to point at a base class, a small value may lie in it, and be any pointer.
    const Allocation made = views_.allocation_of(block);
    const View& evident = views_[views_.evident(block)];
    const bool is_erased =
        handle.element == no_type ? made.kind == Allocation::Kind::functor : evident.is_typed();
    if (!is_erased) return Hold::unknown;
    const TypeId type = handle.element == no_type ? made.type : evident.type;
    return claim(block, views_.part(Role::node, handle, type, 0), claim_of(place)) ? Hold::owner
                                                                                   : Hold::pointer;
}

}  // namespace mi
