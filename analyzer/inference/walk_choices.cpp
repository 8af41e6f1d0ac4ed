// Resolves a word where the alternatives of a union, variant or enum have different pointers. If the snapshot
// lacks the tag, the alternative is deduced from the block that the word points at:
//
//     enum Value { Text(String), List(Vec<Value>), Boxed(Box<Good>) }
//
// A block of 100 bytes fits neither an array of Values nor a Good, so it is text. One of 128 bytes may be
// either of the first two. Then the call that allocated it decides, or else what that call's other blocks
// have turned out to be. If several alternatives remain, the word is labelled with only what they have in
// common.
#include "inference/virtual_bases.h"
#include "inference/walk.h"

namespace mi {
namespace {

using Role = View::Role;
using Made = Allocation::Kind;

bool is_row(Reach part) {
    return part == Reach::vector || part == Reach::buffer || part == Reach::string || part == Reach::text;
}
bool is_sharer(const Handle& handle) {
    return handle.part == Reach::shared || handle.part == Reach::counts || handle.part == Reach::counted;
}
bool is_sole_owner(const Handle& handle) {
    return !handle.is_shared && !is_sharer(handle) && handle.part != Reach::functor &&
           handle.part != Reach::weak && handle.part != Reach::weak_counts &&
           handle.part != Reach::weakly_counted;
}

TypeId target_type(const Slot& slot) { return slot.handle != nullptr ? slot.handle->element : slot.target; }

}  // namespace

bool TypeWalk::could_be_row(const Place& option) {
    const Handle& handle = *option.slot.handle;
    const Edge edge = option.edge();
    const Node block = target_of(edge);
    const uint64_t stride = types_[handle.element].size;
    if (into(edge) != handle.pointer_offset || size_of(block) < handle.element_offset) return false;
    if (handle.element_offset == 0 && stride != 0 && !is_row_of(block, stride)) return false;
    if (stride == 1 && has_references(block)) return false;
    if (handle.others[0] && !option.is_local) {
        const Edge finish = option.words.beside(option.index, *handle.others[0]);
        if (finish == none || target_of(finish) != block) return false;
    }
    // A standard container allocates through std::allocator, so a block from a plain `new` is not its buffer.
    const Allocation made = views_.allocation_of(block);
    const std::string& container = types_[handle.container].name;
    if (made.kind == Made::received && made.callee == Allocation::Callee::scalar_new &&
        container.starts_with("std::") && container.find("lloc") == std::string::npos)
        return false;
    const View& known = known_view(block);
    return (known.role != Role::object || types_[known.type].kind == Type::Kind::array) &&
           could_hold_row(edge, handle);
}

bool TypeWalk::could_be(const Place& option) {
    const Edge edge = option.edge();
    const Node block = target_of(edge);
    const TypeId type = target_type(option.slot);
    const uint64_t size = types_[type].size;
    const Handle* handle = option.slot.handle;
    if (handle == nullptr || handle->part == Reach::shared || handle->part == Reach::weak)
        return (size <= size_of(block) || slots_.open_array_of(type)) &&
               (size == 1 || could_hold(edge, type));
    if (is_row(handle->part)) return could_be_row(option);

    const View& known = known_view(block);
    const bool is_at_start = into(edge) == handle->pointer_offset;
    switch (handle->part) {
        case Reach::unique:
            if (!could_hold(edge, type) || (size == 0 && known.is_part())) return false;
            // In C++ it may point at a base, or past the count of an array.
            if (!handle->is_moved_by_copy)
                return size <= size_of(block) && (is_at_start || handle->pointer_offset == 0);
            // Only an array can be boxed in what was a vector's block.
            if (const Made made = views_.allocation_of(block).kind;
                (made == Made::storage || made == Made::text) && !handle->is_array && size != 0 &&
                types_[type].kind != Type::Kind::array)
                return false;
            return is_at_start && known.offset == 0 &&
                   (size == 0 || (handle->is_array ? is_row_of(block, size) : has_size(block, size)));
        case Reach::counted:
        case Reach::weakly_counted: {
            // The size of a trait object is not that of its type.
            const View& counted = views_[views_.object(type)];
            if (counted.stride == 0) return is_at_start && (!known.is_typed() || known.offset != 0);
            // Rc::new_cyclic allocates it as a MaybeUninit.
            return is_at_start && has_size(block, size) &&
                   (!known.is_typed() ||
                    (known.offset == counted.offset && slots_.starts_with(known.type, counted.type)));
        }
        case Reach::tree:
            return is_at_start && is_tree_node(block, *handle);
        case Reach::records:
            return is_at_start && has_size(block, size) && could_hold(edge, type);
        case Reach::control_bytes:
            return table_start(edge, *handle).has_value();
        case Reach::nodes:
            return is_at_start && size_of(block) >= handle->element_offset + size &&
                   known.role != Role::object;
        default:
            return true;
    }
}

// Whether a doubtful handle is only garbage from the block's earlier use. Under libmi.so, blocks are zeroed,
// so an unused slot is empty or has an old element. glibc does not clear blocks, so there an unused slot may
// hold any word, and the target must look like what the handle points at.
bool TypeWalk::is_leftover(const Place& place) {
    const Handle& handle = *place.slot.handle;
    const Edge edge = place.edge();
    if (!snapshot_.is_from_outside() || !place.slot.doubtful || handle.is_pool || !leads_to_block(edge))
        return false;
    const Node block = target_of(edge);
    if (handle.part == Reach::small_buffer) return into(edge) != 0 && types_[handle.element].fields.empty();
    if (!could_be(place)) return true;
    if (is_row(handle.part) && handle.numbers.length != 0 && !handle.numbers.is_in_block && !place.is_local)
        return !number_of(place, handle.numbers.length);
    if (handle.part != Reach::unique || handle.is_moved_by_copy || handle.is_array) return false;
    if (has_vtable(types_, handle.element)) return snapshot_.class_of(block) == 0;
    const uint64_t size = types_[handle.element].size;
    return into(edge) != handle.pointer_offset ||
           (size != 0 && handle.pointer_offset == 0 && !has_size(block, size));
}

// Whether the block is known to be just what this alternative leads to.
bool TypeWalk::is_confirmed(const Place& option) {
    const Node block = target_of(option.edge());
    const TypeId type = target_type(option.slot);
    const Handle* handle = option.slot.handle;
    const Allocation made = views_.allocation_of(block);
    if (type == no_type) return false;
    if (handle != nullptr && is_row(handle->part)) {
        if (handle->element_offset != 0) {
            const std::optional<Wrapping>& counted = slots_.library_type(made.type).wrapping;
            return counted && counted->inner == type && counted->offset == handle->element_offset;
        }
        const bool is_array = types_[made.type].kind == Type::Kind::array;
        return (made.kind == Made::text && types_[type].size == 1) ||
               (made.kind == Made::storage && types_[made.type].name == types_[type].name) ||
               (is_array && types_[made.type].target == type);
    }
    if (made.kind == Made::object && made.type == type) return true;
    const View& known = known_view(block);
    return known.role == Role::object && into(option.edge()) == known.offset &&
           types_[known.type].kind != Type::Kind::array && types_[type].size > 1 &&
           slots_.starts_with(known.type, type);
}

void TypeWalk::choose(const Place& place, bool may_wait) {
    const Edge edge = place.edge();
    if (!leads_to_block(edge)) return set_label(edge, place.slot.path, Hold::unknown);
    std::vector<Place> options;
    for (const Slot& slot : *place.slot.options) {
        Place option = place;
        option.slot = slot;
        option.slot.path = slots_.joined(place.slot.path, slot.path);
        option.slot.doubtful = true;
        if (could_be(option) && (slot.handle == nullptr || !is_leftover(option))) options.push_back(option);
    }
    // A raw pointer may borrow any block, so evidence for an owning alternative does not rule out a raw one.
    const auto is_raw = [](const Place& option) { return option.slot.handle == nullptr; };
    const bool are_all_raw = std::ranges::all_of(options, is_raw);
    const auto prefer = [&](auto is_better) {
        if (options.size() > 1 && std::ranges::any_of(options, is_better))
            std::erase_if(options, [&](const Place& each) {
                return !is_better(each) && (are_all_raw || !is_raw(each));
            });
    };
    prefer([&](const Place& option) { return is_confirmed(option); });
    prefer([&](const Place& option) {
        const bool lacks_vtable = into(edge) == 0 && snapshot_.class_of(target_of(edge)) == 0;
        const Handle* handle = option.slot.handle;
        return !(lacks_vtable && handle != nullptr && handle->part == Reach::unique && !handle->is_array &&
                 has_vtable(types_, handle->element));
    });
    prefer([&](const Place& option) {
        const Handle* handle = option.slot.handle;
        return handle != nullptr &&
               has_room_for_references(target_of(edge), handle->element, handle->element_offset);
    });
    if (options.empty())
        return set_label(edge, place.slot.path, snapshot_.is_from_outside() ? Hold::leftover : Hold::pointer);

    const StackId stack = snapshot_.objects.stack[target_of(edge)];
    if (options.size() > 1 && may_wait) return open_choices_.push_back(place);
    if (options.size() == 1) {
        const Handle*& chosen = choices_by_stack_.try_emplace(stack, options[0].slot.handle).first->second;
        if (chosen != options[0].slot.handle) chosen = nullptr;
    } else if (const auto chosen = choices_by_stack_.find(stack);
               stack != 0 && chosen != choices_by_stack_.end()) {
        prefer([&](const Place& option) {
            return chosen->second != nullptr && option.slot.handle == chosen->second;
        });
    }
    follow_common(place, options);
}

void TypeWalk::follow_common(const Place& place, const std::vector<Place>& options) {
    const Edge edge = place.edge();
    const Node block = target_of(edge);
    Place first = options[0];
    const auto are_all = [&](bool (*is)(const Handle&)) {
        return std::ranges::all_of(
            options, [&](const Place& each) { return each.slot.handle != nullptr && is(*each.slot.handle); });
    };
    const bool agree = std::ranges::all_of(
        options, [&](const Place& each) { return target_type(each.slot) == target_type(first.slot); });
    if (options.size() > 1) first.slot.path = place.slot.path;

    if (options.size() == 1 || (agree && (are_all(is_sole_owner) || are_all(is_sharer)))) {
        first.slot.handle != nullptr ? follow_handle(first) : visit(first);
    } else if (are_all(is_sole_owner)) {
        set_label(edge, place.slot.path, claim(block, 0, claim_of(first)) ? Hold::owner : Hold::pointer);
    } else if (are_all(is_sharer)) {
        typing_.has_sharers[block] = true;
        set_label(edge, place.slot.path, Hold::shared);
    } else {
        set_label(edge, place.slot.path, Hold::unknown);
        if (agree) note_pointer(edge, target_type(first.slot));
    }
}

}  // namespace mi
