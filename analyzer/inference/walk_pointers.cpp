// Infers a block's type from a raw pointer to its start. For a T*, the block's size decides:
//
//     sizeof(T)                                              one T
//     a multiple, and T never starts a larger structure      an array of T
//     any other larger size                                  a prefix: T's fields are followed, but the
//                                                            block is not named after T
#include "inference/walk.h"

namespace mi {
namespace {

using Role = View::Role;

}  // namespace

void TypeWalk::note_pointer(Edge edge, TypeId type) {
    if (!leads_to_block(edge)) return;
    const Node block = target_of(edge);
    if (into(edge) == 0) return note_pointer({block, type});
    // new[] puts the count before elements that have destructors.
    if (certainty_[block] != Certainty::untyped ||
        views_.allocation_of(block).callee != Allocation::Callee::array_new)
        return;
    const uint64_t stride = types_[type].size, start = std::max<uint64_t>(8, types_.alignment_of(type));
    if (into(edge) == start && !types_[type].fields.empty() && stride != 0 &&
        is_row_of(block, stride, start)) {
        set_view(block, views_.array(type, start), Certainty::guessed_from_pointer);
    }
}

void TypeWalk::note_single(Edge edge, TypeId type) {
    if (leads_to_block(edge) && into(edge) == 0) note_pointer({target_of(edge), type, true});
}

// The object may fill the rest of the block that has its counts, to which the next word then points.
void TypeWalk::note_shared(const Place& place) {
    const Edge edge = place.edge();
    const TypeId type = place.slot.handle->element;
    if (into(edge) == 0) return note_single(edge, type);
    const Node block = target_of(edge);
    const Edge counts = place.words.beside(place.index, word_size);
    if (leads_to_block(counts) && target_of(counts) == block && into(counts) == 0 && !place.slot.doubtful &&
        certainty_[block] == Certainty::untyped && types_[type].size != 0 &&
        has_size(block, into(edge) + types_[type].size))
        set_view(block, views_.object_after_header(type, into(edge)), Certainty::guessed_from_pointer);
}

// `place` is the second word of a shared or weak pointer, and is about to get `hold`.
void TypeWalk::note_control_block(const Place& place, Hold hold) {
    const Node block = target_of(place.edge());
    // A block that is visited again has been counted.
    if (!place.slot.doubtful && typing_.labels[place.edge()].hold != hold)
        use_counts_.note_sure(block, hold == Hold::weak_counts);
    const Edge first = place.index > 0 ? place.words.edge(place.index - 1) : none;
    const Hold first_hold = hold == Hold::counts ? Hold::shared : Hold::weak;
    if (!leads_to_block(first) || into(place.edge()) != 0 || typing_.labels[first].hold != first_hold) return;
    typing_.is_control_block[block] = typing_.has_shared_ptr[block] = true;
    if (hold == Hold::counts && views_[typing_.view_of[block]].destroys_its_object)
        typing_.has_shared_ptr[target_of(first)] = true;
}

void TypeWalk::note_pointer(Pointer pointer) {
    if (certainty_[pointer.block] == Certainty::certain) return;
    const Type& target = types_[pointer.type];
    if (target.size == 0 || (target.size > size_of(pointer.block) && !slots_.open_array_of(pointer.type)))
        return;
    // Ignore a library's pointers to its internal node base classes. The container gives those blocks their
    // type.
    if (target.library && target.name.find("::_") != std::string::npos) return;
    const bool is_byte = target.kind == Type::Kind::scalar && target.size == 1;
    (is_byte                                                                    ? byte_pointers_
     : size_of(pointer.block) - target.size <= usual_rounding_of(pointer.block) ? exact_pointers_
                                                                                : other_pointers_)
        .push_back(pointer);
}

void TypeWalk::weigh(Pointer pointer, bool only_exact) {
    const Node block = pointer.block;
    if (certainty_[block] == Certainty::certain || take_evident_view(block) ||
        doubts_.disputed.contains(block))
        return;
    const View& known = views_[typing_.view_of[block]];
    if (known.offset != 0) return;
    if (known.is_typed() && slots_.starts_with(known.type, pointer.type)) {
        if (known.role == Role::object && known.stride > types_[pointer.type].size) note_header(pointer.type);
        return;
    }
    if (only_exact && snapshot_.is_from_outside()) credit_for_larger_[pointer.type]++;
    const ViewId id = only_exact ? views_.object(pointer.type) : view_for_larger_block(pointer);
    const View& view = views_[id];
    if (id == 0 || id == typing_.view_of[block]) return;
    const bool refines = known.role == Role::untyped || slots_.starts_with(pointer.type, known.type);
    if (view.is_typed() ? refines || !known.is_typed() : refines && !known.is_typed()) {
        set_view(block, id, Certainty::guessed_from_pointer);
    } else if (view.is_typed() && view.role == known.role) {
        doubts_.disputed.insert(block);
        is_sound_ = false;
    } else if (view.role == Role::object) {
        note_header(known.type);
        set_view(block, id, Certainty::guessed_from_pointer);
    } else if (view.role == Role::array) {
        note_header(pointer.type);
    }
}

ViewId TypeWalk::view_for_larger_block(Pointer pointer) {
    const uint64_t size = size_of(pointer.block);
    if (const auto open_array = slots_.open_array_of(pointer.type))
        return size >= *open_array ? views_.object(pointer.type) : 0;
    const Type& type = types_[pointer.type];
    // Such as a Cell or a MaybeUninit, which Rust's library uses for the start of anything.
    if (type.library && type.name.starts_with("core::")) return 0;
    const bool is_structure = type.kind == Type::Kind::record || type.kind == Type::Kind::alternatives;
    if (is_structure && has_size(pointer.block, type.size) && size < 2 * type.size)
        return is_one_with_rounding(pointer) ? views_.object(pointer.type)
                                             : views_.plain(Role::prefix, pointer.type);
    if (pointer.is_single ||
        (is_structure && views_.allocation_of(pointer.block).callee == Allocation::Callee::scalar_new)) {
        return is_structure ? views_.plain(Role::prefix, pointer.type) : 0;
    }
    if (!fits_as_array(pointer)) {
        if (is_structure) note_header(pointer.type);
    } else if (!is_structure || !(doubts_.headers.contains(pointer.type) ||
                                  std::ranges::binary_search(types_.extensions_of(pointer.type), size))) {
        taken_for_arrays_.insert(pointer.type);
        return views_.plain(Role::array, pointer.type);
    }
    return is_structure ? views_.plain(Role::prefix, pointer.type) : 0;
}

// Whether a slightly larger block is still one object of the pointer's type. glibc gives a few blocks 16
// bytes more than usual, but if many blocks have that size, they are of a larger type.
bool TypeWalk::is_one_with_rounding(Pointer pointer) {
    constexpr int64_t usual_for_each_larger = 3;
    int64_t& credit = credit_for_larger_[pointer.type];
    if (credit < usual_for_each_larger) return false;
    credit -= usual_for_each_larger;
    return true;
}

bool TypeWalk::fits_as_array(Pointer pointer) {
    const uint64_t stride = types_[pointer.type].size;
    // A structure that points at its own type is more often the header of a pool's chunk than an array
    // element.
    const auto links_to_its_like = [&](const Field& field) {
        return types_[field.type].target == pointer.type;
    };
    if (size_of(pointer.block) % stride > usual_rounding_of(pointer.block) ||
        std::ranges::any_of(types_[pointer.type].fields, links_to_its_like))
        return false;
    return has_room_for_references(pointer.block, pointer.type, 0);
}

// Whether the block can be an array of `element`: none of its references lies where that type has a number.
bool TypeWalk::has_room_for_references(Node block, TypeId element, uint64_t start) {
    const uint64_t stride = types_[element].size;
    const Words words(snapshot_.references, block);
    for (uint32_t index = 0; stride != 0 && index < words.size(); index++) {
        const uint64_t offset = words.offset(index);
        if (offset >= start && !may_be_left_over(block, offset, words.edge(index)) &&
            slots_.at(element, (offset - start) % stride).kind == Slot::Kind::number)
            return false;
    }
    return true;
}

bool TypeWalk::has_references(Node block) const {
    const Words words(snapshot_.references, block);
    if (!snapshot_.is_from_outside() || words.size() == 0) return words.size() > 0;
    if (snapshot_.string_bytes(block)) return false;
    for (uint32_t index = 0; index < words.size(); index++) {
        if (!may_be_left_over(block, words.offset(index), words.edge(index))) return true;
    }
    return false;
}

void TypeWalk::note_header(TypeId type) {
    const bool is_structure = !types_[type].fields.empty();
    if (is_structure && doubts_.headers.insert(type).second && taken_for_arrays_.contains(type))
        is_sound_ = false;
}

// A byte array is not text if one of its words leads to a block that points back into it, as an arena's
// second page does to a first one that is embedded in its owner. Such a link is among a block's first.
void TypeWalk::find_storage_in(Node block) {
    constexpr uint32_t most_links = 8;
    const View& view = views_[typing_.view_of[block]];
    const Words words(snapshot_.references, block);
    const auto links_back = [&](Edge edge) {
        const Words links(snapshot_.references, target_of(edge));
        for (uint32_t index = 0; index < std::min(links.size(), most_links); index++) {
            const uint64_t offset = into(links.edge(index)) - view.offset;
            if (target_of(links.edge(index)) != block || offset == 0 || offset >= view.stride ||
                offset % word_size != 0)
                continue;
            const Slot slot = slots_.at(view.type, offset);
            if (slot.kind == Slot::Kind::bytes && slot.path == typing_.labels[edge].path) return true;
        }
        return false;
    };
    std::set<PathId> storage;
    for (uint32_t index = 0; index < words.size(); index++) {
        const Edge edge = words.edge(index);
        if (typing_.labels[edge].hold == Hold::bytes && leads_to_block(edge) && target_of(edge) != block &&
            links_back(edge))
            storage.insert(typing_.labels[edge].path);
    }
    for (uint32_t index = 0; index < words.size(); index++) {
        Label& label = typing_.labels[words.edge(index)];
        if (label.hold == Hold::bytes && storage.contains(label.path)) label.hold = Hold::unknown;
    }
}

}  // namespace mi
