// Following a container's or a smart pointer's handle. Each follow_ function first checks that what the
// handle leads to has the right shape: the container may be stale, or stopped in the middle of a change.
#include <bit>

#include "inference/walk.h"

namespace mi {
namespace {

using Role = View::Role;

}  // namespace

void TypeWalk::follow_handle(const Place& place) {
    const Reach part = place.slot.handle->part;
    if (is_leftover(place)) return set_label(place.edge(), place.slot.path, Hold::leftover);
    if (part == Reach::small_buffer) return follow_small_buffer(place);
    Hold hold = leads_to_block(place.edge()) ? follow_owner(place) : Hold::pointer;
    // If the slot may be unused, and its target has another owner or another shape, the pointer is an old
    // one. That does not follow for a pointer into the middle of a block, which may be a pool.
    if (hold == Hold::pointer && leads_to_block(place.edge()) && into(place.edge()) == 0 &&
        claim_of(place).kind == Claim::Kind::contending)
        hold = Hold::leftover;
    // A string of Qt's or Rust's has no elements that a path could lead to.
    const Handle& handle = *place.slot.handle;
    const bool is_text =
        (handle.is_shared && handle.element == no_type) ||
        (handle.is_moved_by_copy && part <= Reach::buffer && types_[handle.element].size == 1);
    const bool goes_on = has_elements(part) && !handle.is_outer_level && !is_text;
    set_label(place.edge(), goes_on ? slots_.joined(place.slot.path, any_element_) : place.slot.path, hold);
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
        case Reach::boxes:
            return owner_if(follow_boxes(place));
        case Reach::nodes:
        case Reach::records:
            return owner_if(follow_nodes(place));
        case Reach::indexed_nodes:
        case Reach::shared_nodes:
            return owner_if(follow_indexed_nodes(place));
        case Reach::rope:
            return follow_rope(place) ? Hold::shared : Hold::unknown;
        case Reach::link:
            return Hold::link;
        case Reach::successor:
            return owner_if(into(edge) == 0 && has_size(block, types_[handle.element].size) &&
                            follow_unique(place));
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
            if (place.slot.doubtful && !could_be(place)) return Hold::pointer;
            // A trait object's block is larger than its declared type, so it is typed by Views::evident()
            // instead.
            if (into(edge) == 0 && has_size(block, types_[handle.element].size) &&
                typing_.view_of[block] != views_.object(handle.element)) {
                set_view(block, views_.object(handle.element), Certainty::certain);
            } else if (certainty_[block] != Certainty::certain) {
                take_evident_view(block);
            }
            typing_.has_sharers[block] = true;
            return Hold::shared;
        case Reach::shared:
            typing_.has_sharers[block] = true;
            if (!place.slot.doubtful && into(edge) == 0) has_sure_sharer_[block] = true;
            if (certainty_[block] != Certainty::certain && !take_evident_view(block)) {
                handle.is_array ? note_pointer(edge, handle.element) : note_shared(place);
            }
            return Hold::shared;
        case Reach::counts:
            typing_.has_sharers[block] = true;
            if (certainty_[block] != Certainty::certain) take_evident_view(block);
            note_control_block(place, Hold::counts);
            return Hold::counts;
        case Reach::weak:
            return Hold::weak;
        case Reach::weak_counts:
            note_control_block(place, Hold::weak_counts);
            break;
        case Reach::weakly_counted:
            break;
    }
    has_weak_pointers_ = true;
    return Hold::weak_counts;
}

// A word that is left over may point at a block that has been freed, and used again for another type.
bool TypeWalk::could_hold(Edge edge, TypeId element) {
    const View& view = known_view(target_of(edge));
    if (!view.is_typed() || into(edge) != view.offset || types_[element].size == 0) return true;
    return slots_.starts_with(view.type, element) || slots_.starts_with(element, view.type);
}

// In Rust a vector can take over the block of a boxed array, or of another vector with the same alignment.
bool TypeWalk::could_hold_row(Edge edge, const Handle& handle) {
    const Node block = target_of(edge);
    if (handle.element_offset != 0) {
        const View& known = known_view(block);
        const bool has_numbers = handle.may_be_stale || types_[handle.element].kind == Type::Kind::scalar;
        return (!known.is_typed() || (known.is_part() && known.offset == handle.element_offset)) &&
               !(has_numbers && has_references(block));
    }
    const Allocation made = views_.allocation_of(block);
    if (handle.is_moved_by_copy && made.kind == Allocation::Kind::object &&
        types_[made.type].kind != Type::Kind::array)
        return false;
    if (handle.is_moved_by_copy && made.type != handle.element &&
        (made.kind == Allocation::Kind::text ||
         (made.kind == Allocation::Kind::storage && made.type != no_type)) &&
        types_.alignment_of(made.type) != types_.alignment_of(handle.element))
        return false;
    return could_hold(edge, handle.element);
}

bool TypeWalk::claim_buffer(const Place& place, Node block, ByteRange used, Claim strength) {
    const Handle& handle = *place.slot.handle;
    const uint64_t stride = types_[handle.element].size;
    if (stride != 0 && !is_row_of(block, stride)) return false;
    // With rounding, a buffer that is taken to be full ends at its last whole element.
    if (stride != 0 && used.end == size_of(block)) used.end -= used.end % stride;
    if (stride != 0 && used.end % stride != 0) return false;
    note_use(place, block, used);
    return claim(block, views_.part(Role::buffer, handle, handle.element, 0), strength);
}

// Whether a vector's capacity ends where its block does. If not, the buffer is only the first piece of an
// arena's block. A little slack is allowed, since a custom allocator may round the size up.
bool TypeWalk::ends_its_block(Edge end, Node block) const {
    constexpr uint64_t most_rounding = 63;
    if (end == none || target_of(end) != block || may_be_rounding(block, into(end))) return true;
    const Words words(snapshot_.references, block);
    return size_of(block) - into(end) <= most_rounding &&
           (words.size() == 0 || words.offset(words.size() - 1) < into(end));
}

bool TypeWalk::follow_vector(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    if (handle.element_offset != 0) return follow_after_header(place);
    if (into(place.edge()) != 0) return false;
    if (place.slot.doubtful && !handle.is_pool && !could_hold_row(place.edge(), handle)) return false;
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
    return claim_buffer(place, block, {0, end}, claim_of(place));
}

bool TypeWalk::follow_after_header(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    if (into(edge) != handle.pointer_offset || size_of(target_of(edge)) < handle.element_offset ||
        (place.slot.doubtful && !could_hold_row(edge, handle)))
        return false;
    note_length(place);
    return claim(target_of(edge), views_.part(Role::buffer, handle, handle.element, handle.element_offset),
                 claim_of(place));
}

// Whether a small element is boxed depends on type traits that DWARF lacks, so it is deduced from the sizes
// of the blocks that the slots point at.
bool TypeWalk::follow_boxes(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    const View& known = known_view(block);
    if (into(place.edge()) != 0 || (place.slot.doubtful && known.is_typed() && known.part != Reach::boxes))
        return false;
    const Type& element = types_[handle.element];
    bool is_boxed = !handle.unboxes_words || element.size > sizeof(void*);
    if (!is_boxed && element.kind == Type::Kind::record) {
        const Words words(snapshot_.references, block);
        uint32_t boxes = 0;
        for (uint32_t index = 0; index < words.size(); index++)
            boxes += has_size(target_of(words.edge(index)), element.size) ? 1 : 0;
        is_boxed = 2 * boxes > words.size();
    }
    note_length(place);
    return claim(
        block, views_.part(Role::buffer, handle, is_boxed ? no_type : handle.element, handle.element_offset),
        claim_of(place));
}

bool TypeWalk::could_be_text(Edge edge, TypeId character) {
    const Node block = target_of(edge);
    const Allocation made = views_.allocation_of(block);
    if (!could_hold(edge, character)) return false;
    if (made.kind == Allocation::Kind::storage)
        return made.type == no_type || types_[made.type].size <= types_[character].size;
    // The collector takes a string's length from any string that points here, even a destroyed one.
    const Words words(snapshot_.references, block);
    return !has_references(block) &&
           (words.size() == 0 || words.offset(0) + word_size > snapshot_.string_bytes(block).value_or(0));
}

bool TypeWalk::follow_text(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    const Node block = target_of(edge);
    if (into(edge) != handle.element_offset) return false;
    // The collector has compared the capacity with the block's size.
    if (handle.may_be_pooled && !snapshot_.string_bytes(block)) return false;
    // Be careful here: if other data were mistaken for text, its pointers would no longer count.
    if (claim_of(place).kind == Claim::Kind::contending && !could_be_text(edge, handle.element)) return false;
    return claim(block, views_.part(Role::buffer, handle, handle.element, handle.element_offset),
                 claim_of(place));
}

// The word is either the pointer to the buffer or the start of the first inline element. If that can be a
// pointer too, the flag below the length tells which, or else the allocator's template.
void TypeWalk::follow_small_buffer(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    Place first = place;
    first.slot = slots_.at(handle.element, 0);
    first.slot.path = slots_.joined(slots_.joined(place.slot.path, any_element_), first.slot.path);
    first.slot.doubtful = true;
    const uint64_t stride = types_[handle.element].size;
    const uint64_t inline_bytes = types_[handle.container].size - handle.offset;
    if (!leads_to_block(edge) || into(edge) != 0 || stride == 0 || !is_row_of(target_of(edge), stride) ||
        size_of(target_of(edge)) + sizeof(void*) < inline_bytes)
        return visit(first);

    const Allocation made = views_.allocation_of(target_of(edge));
    const bool starts_with_pointer =
        first.slot.kind == Slot::Kind::unknown || first.slot.kind >= Slot::Kind::pointer;
    const bool is_flagged = handle.numbers.meaning == Numbers::Meaning::above_flag &&
                            number_of(place, handle.numbers.length).value_or(0) % 2 == 1;
    if (!starts_with_pointer || is_flagged ||
        (made.kind == Allocation::Kind::storage && made.type == handle.element))
        return set_label(edge, slots_.joined(place.slot.path, any_element_),
                         follow_vector(place) ? Hold::owner : Hold::pointer);
    if (made.type != no_type || views_.evident(target_of(edge)) != 0) return visit(first);
    set_label(edge, place.slot.path, Hold::unknown);
}

// libstdc++'s and libc++'s chunks have room for a fixed count of elements.
uint64_t TypeWalk::chunk_size(Node chunk, const Handle& handle) const {
    const uint64_t stride = types_[handle.element].size;
    if (stride == 0) return size_of(chunk);
    const uint64_t room = handle.part == Reach::deque ? std::max<uint64_t>(512 / stride, 1)
                                                      : std::max<uint64_t>(4096 / stride, 16);
    return has_size(chunk, room * stride) ? room * stride : size_of(chunk);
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
    note_chunks(place, {into(first_chunk), into(last_chunk) + sizeof(void*)});
    const Words words(snapshot_.references, map);
    for (uint32_t index = 0; index < words.size(); index++) {
        const uint64_t offset = words.offset(index);
        if (offset < into(first_chunk) || offset > into(last_chunk) || !leads_to_block(words.edge(index)))
            continue;
        const Node chunk = target_of(words.edge(index));
        const ByteRange used{offset == into(first_chunk) ? into(first_element) : 0,
                             offset == into(last_chunk) ? into(end_element) : chunk_size(chunk, handle)};
        if (used.begin <= used.end && used.end <= size_of(chunk) &&
            claim_buffer(place, chunk, used, yielding))
            typing_.contained_nodes.push_back({place.edge(), chunk});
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
    note_chunks(place, {into(first), into(end)});
    const Words words(snapshot_.references, map);
    for (uint32_t index = 0; index < words.size(); index++) {
        const Edge edge = words.edge(index);
        if (!ByteRange{into(first), into(end)}.contains(words.offset(index)) || !leads_to_block(edge))
            continue;
        const ByteRange used =
            used_part_of_chunk(place, (words.offset(index) - into(first)) / sizeof(void*), target_of(edge));
        if (claim_buffer(place, target_of(edge), used, yielding))
            typing_.contained_nodes.push_back({place.edge(), target_of(edge)});
    }
    return true;
}

// A flat hash table whose control bytes come before its slots, as in Abseil.
bool TypeWalk::follow_slots(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    const uint64_t begin = into(place.edge()), stride = types_[handle.element].size;
    const uint64_t least_bytes = size_of(block) - std::min(size_of(block), begin + rounding_of(block));
    if (stride == 0 || least_bytes / stride > begin) return false;
    if (!typing_.has_sole_owner[block])
        note_slots(block, {.begin = begin, .stride = stride, .room = (size_of(block) - begin) / stride});
    return claim(block, views_.part(Role::buffer, handle, handle.element, begin), claim_of(place));
}

// The offset of the first element of a hashbrown table. The block ends in one control byte for each slot and
// 16 more, and the elements end where those begin.
std::optional<uint64_t> TypeWalk::table_start(Edge edge, const Handle& handle) {
    constexpr uint64_t group = 16;
    const uint64_t end = into(edge), size = size_of(target_of(edge));
    if (size < end + group) return std::nullopt;
    for (uint64_t slots = std::bit_floor(size - end - group);
         slots != 0 && has_size(target_of(edge), end + slots + group); slots /= 2) {
        if (const uint64_t bytes = slots * types_[handle.element].size; bytes <= end) return end - bytes;
    }
    return std::nullopt;
}

// The elements are padded at the front to a multiple of 16 bytes.
bool TypeWalk::follow_table(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const std::optional<uint64_t> begin = table_start(place.edge(), handle);
    if (!begin) return false;
    const Node block = target_of(place.edge());
    if (const uint64_t stride = types_[handle.element].size; stride != 0 && !typing_.has_sole_owner[block])
        note_slots(block, {.begin = *begin,
                           .stride = stride,
                           .room = (into(place.edge()) - *begin) / stride,
                           .is_backwards = true});
    return claim(block, views_.part(Role::buffer, handle, handle.element, *begin), claim_of(place));
}

bool TypeWalk::follow_unique(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Node block = target_of(place.edge());
    if (into(place.edge()) != handle.pointer_offset && handle.pointer_offset != 0) return false;
    const uint64_t stride = types_[handle.element].size, start = into(place.edge()) - handle.pointer_offset;
    const Claim strength = claim_of(place);
    if (handle.is_moved_by_copy
            ? place.slot.doubtful && !could_be(place)
            : strength.kind == Claim::Kind::contending && !(handle.is_array && stride == 1) &&
                  !could_hold(place.edge(), handle.element))
        return false;
    if (!claim(block, 0, strength)) return false;
    // One copy of Rust's allocating code may serve several types, so a Box's type overrules the allocation
    // stack.
    const bool overrules =
        handle.is_moved_by_copy && !handle.is_array && !could_hold(place.edge(), handle.element);
    if (!overrules && (certainty_[block] == Certainty::certain || take_evident_view(block))) return true;
    if (stride != 0 && handle.is_array && is_row_of(block, stride, start)) {
        set_view(block, views_.array(handle.element, start), Certainty::certain);
    } else if (start == 0 && stride != 0 && has_size(block, stride)) {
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
    // Unless the word is declared to point at a base class, it may be a small value stored inline, which can
    // be any pointer. So the block itself must show that it holds a type-erased value.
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
