// Types spread from what is certain: variables, vtables, and the templates that allocated a block. Containers
// and smart pointers pass certainty on. A raw pointer, in a field or in the variable that received the
// block, is weaker evidence, and is weighed only when nothing stronger is left:
//
//     it points at the start of a block of its type's size            the block is one of those
//     of a multiple, and that type is never the start of a larger one  an array of them
//     of any larger size                                               a prefix: followed, but not a name
//
// Raw pointers that disagree leave a block untyped. If its type has spread by then, the pass is run again.
#include "inference/propagation.h"

#include "inference/walk.h"
#include "support/messages.h"

namespace mi {
namespace {

using Role = View::Role;

template <class Item>
Item take_last(std::vector<Item>& items) {
    const Item item = items.back();
    items.pop_back();
    return item;
}

}  // namespace

Edge Words::beside(uint32_t index, int64_t distance) const {
    const uint64_t wanted = offset(index) + distance;
    // It is never more than a few words away, and the offsets rise.
    while (distance < 0 && index > 0 && offset(index) > wanted) index--;
    while (distance > 0 && index + 1 < size_ && offset(index) < wanted) index++;
    return offset(index) == wanted ? edge(index) : none;
}

TypeWalk::TypeWalk(const LinkedSnapshot& snapshot, Types& types, Slots& slots, Views& views, Doubts& doubts,
                   Typing& typing)
    : snapshot_(snapshot),
      types_(types),
      slots_(slots),
      views_(views),
      doubts_(doubts),
      typing_(typing),
      block_count_(snapshot.block_count()),
      any_element_(slots.path(any_element)),
      certainty_(block_count_) {
    typing.view_of.assign(block_count_, 0);
    typing.labels.assign(snapshot.references.target.size(), Label());
    typing.memberships.clear();
    typing.in_use.clear();
    typing.has_sole_owner = Bits(block_count_);
    typing.has_sharers = Bits(block_count_);
}

// Locals come after the heap's own evidence, since a frame may hold stale copies of containers.
bool TypeWalk::run(std::span<const Variable> variables) {
    for (const bool locals : {false, true}) {
        for (const Variable& variable : variables) {
            if (variable.name.empty() != locals) visit(variable);
        }
        finish_pending();
        seed(locals);
    }
    for (Node block = 0; block < block_count_; block++) {
        if (certainty_[block] == Certainty::certain) continue;
        const Allocation allocation = views_.allocation_of(block);
        if (allocation.kind == Allocation::Kind::received) note_pointer({block, allocation.type});
    }
    finish_pending();
    for (Node block = 0; block < block_count_; block++) {
        if (views_[typing_.view_of[block]].is_typed() || snapshot_.class_of(block) != 0) continue;
        if (const ViewId view = views_.of_storage(block)) set_view(block, view, Certainty::certain, true);
    }
    finish_pending();
    // A char* may point at anything, so it counts last, and only for a block without references.
    for (const auto& [block, type, is_single] : byte_pointers_) {
        if (certainty_[block] == Certainty::untyped && !doubts_.disputed.contains(block) &&
            Words(snapshot_.references, block).size() == 0) {
            typing_.view_of[block] = views_.plain(Role::array, type);
        }
    }
    if (!std::ranges::is_sorted(typing_.memberships, {}, &Membership::beside))
        std::ranges::stable_sort(typing_.memberships, {}, &Membership::beside);
    return is_sound_;
}

// Blocks with counts wait until all weak pointers are known, since the object in one may have been destroyed.
void TypeWalk::seed(bool with_counts) {
    if (with_counts) typing_.expired = find_expired();
    for (Node block = 0; block < block_count_; block++) {
        const ViewId view = certainty_[block] == Certainty::untyped ? views_.evident(block) : 0;
        if (view == 0 || views_.has_counts(view) != with_counts) continue;
        if (!with_counts || !typing_.expired[block]) {
            take_evident_view(block);
            continue;
        }
        typing_.view_of[block] = view;
        typing_.has_sharers[block] = true;  // the weak pointers, so a raw one only dangles
        certainty_[block] = Certainty::certain;
        const Words words(snapshot_.references, block);
        for (uint32_t index = 0; index < words.size(); index++) set_label(words.edge(index), 0, Hold::stale);
    }
    finish_pending();
}

// The counts that only weak pointers lead to. A word of an untyped object may be a shared_ptr too.
Bits TypeWalk::find_expired() const {
    Bits expired(block_count_), may_be_owned(block_count_);
    if (std::ranges::none_of(typing_.labels, [](Label label) { return label.hold == Hold::weak_counts; }))
        return expired;
    const Edge first_of_roots = snapshot_.references.first[snapshot_.objects.count()];
    for (Edge edge = 0; edge < typing_.labels.size(); edge++) {
        if (!leads_to_block(edge)) continue;
        const Label label = typing_.labels[edge];
        if (label.hold == Hold::weak_counts) expired[target_of(edge)] = true;
        if (label.hold == Hold::unknown && into(edge) == 0 && edge < first_of_roots)
            may_be_owned[target_of(edge)] = true;
    }
    for (Node block = 0; block < block_count_; block++)
        expired[block] = expired[block] && !may_be_owned[block] && !typing_.has_sharers[block];
    return expired;
}

void TypeWalk::finish_pending() {
    for (;;) {
        if (!pending_.empty()) {
            // Breadth first, so that a container's elements are visited in a row, wherever they point.
            std::swap(pending_, visiting_);
            while (!visiting_.empty()) visit(take_last(visiting_));
        } else if (!exact_pointers_.empty()) {
            weigh(take_last(exact_pointers_), true);
        } else if (!doubtful_handles_.empty()) {
            follow_handle(take_last(doubtful_handles_));
        } else if (!other_pointers_.empty()) {
            weigh(take_last(other_pointers_), false);
        } else {
            return;
        }
    }
}

void TypeWalk::visit(const Variable& variable) {
    const Words words(variable);
    const PathId name = slots_.path(variable.name);
    for (uint32_t index = 0; index < words.size(); index++) {
        Slot slot = slots_.at(variable.type, words.offset(index));
        slot.path = slots_.joined(name, slot.path);
        slot.doubtful |= !variable.name.empty();
        visit(Place{words, index, slot, !variable.name.empty()});
    }
}

void TypeWalk::visit(Pending pending) {
    const View& view = views_[typing_.view_of[pending.block]];
    const Words words(snapshot_.references, pending.block);
    const bool repeats = view.role == Role::array || view.role == Role::buffer;
    const bool is_open = repeats || (view.role == Role::object && slots_.open_array_of(view.type));
    ByteRange used{view.offset, is_open ? UINT64_MAX : view.offset + view.stride};
    if (const auto part =
            view.role == Role::buffer ? typing_.in_use.find(pending.block) : typing_.in_use.end();
        part != typing_.in_use.end()) {
        used = part->second;
    }
    if (view.part == Reach::tree) {
        const auto children = first_children_.find(pending.block);
        used.end = children != first_children_.end() ? children->second : size_of(pending.block);
    }
    const Handle* container = views_.handle_of(typing_.view_of[pending.block]);
    const bool has_links = view.role == Role::node || view.part == Reach::tree;
    const bool is_bare = view.role == Role::support && view.part;
    for (uint32_t index = 0; index < words.size(); index++) {
        const uint64_t offset = words.offset(index);
        if (is_bare || !used.contains(offset)) {
            if (view.role != Role::prefix)
                set_label(words.edge(index), 0, is_bare || has_links ? Hold::link : Hold::stale);
            continue;
        }
        const uint64_t inside =
            repeats && view.stride != 0 ? (offset - view.offset) % view.stride : offset - view.offset;
        Place place{words, index, view.stride == 0 ? Slot{} : slots_.at(view.type, inside)};
        if (view.role == Role::array) place.slot.path = slots_.joined(any_element_, place.slot.path);
        if (container != nullptr && container->is_map) place.slot.path = slots_.within_entry(place.slot.path);
        place.slot.doubtful |= pending.doubtful;
        place.container = pending.container;
        visit(place);
    }
}

void TypeWalk::visit(const Place& place) {
    const Slot& slot = place.slot;
    if (slot.kind == Slot::Kind::handle) {
        slot.doubtful ? doubtful_handles_.push_back(place) : follow_handle(place);
    } else if (slot.kind == Slot::Kind::pointer) {
        set_label(place.edge(), slot.path, Hold::pointer);
        note_pointer(place.edge(), slot.target);
    } else if (slot.kind != Slot::Kind::unknown || slot.path != 0) {
        set_label(place.edge(), slot.path, slot.kind == Slot::Kind::unknown ? Hold::unknown : Hold::stale);
    }
}

// Two variables may describe one stack word, and a block may be visited again as something more exact.
void TypeWalk::set_label(Edge edge, PathId path, Hold hold) {
    const Label label(path, hold);
    Label& known = typing_.labels[edge];
    const bool is_of_root = edge >= snapshot_.references.first[snapshot_.objects.count()];
    if (known.named == 0 || (known.owns() ? label.owns() && !is_of_root : label.owns() || !is_of_root))
        known = label;
}

void TypeWalk::set_view(Node block, ViewId view, Certainty certainty, bool doubtful, Node container) {
    const bool contradicts = certainty_[block] == Certainty::guessed_from_pointer &&
                             !slots_.starts_with(views_[view].type, views_[typing_.view_of[block]].type);
    typing_.view_of[block] = view;
    certainty_[block] = certainty;
    if (Words(snapshot_.references, block).size() == 0) return;
    if (contradicts && views_[view].offset == 0) is_sound_ &= !doubts_.disputed.insert(block).second;
    pending_.push_back({block, doubtful, container != none ? container : block});
}

bool TypeWalk::take_evident_view(Node block) {
    const ViewId view = views_.evident(block);
    const bool is_whole = views_[view].is_typed();
    if (view != 0 && view != typing_.view_of[block] &&
        (is_whole || certainty_[block] == Certainty::untyped)) {
        set_view(block, view, is_whole ? Certainty::certain : Certainty::guessed_from_pointer);
    }
    return is_whole;
}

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
        (size_of(block) - start) % stride == 0) {
        set_view(block, views_.array(type, start), Certainty::guessed_from_pointer);
    }
}

void TypeWalk::note_single(Edge edge, TypeId type) {
    if (leads_to_block(edge) && into(edge) == 0) note_pointer({target_of(edge), type, true});
}

void TypeWalk::note_pointer(Pointer pointer) {
    if (certainty_[pointer.block] == Certainty::certain) return;
    const Type& target = types_[pointer.type];
    if (target.size == 0 || (target.size > size_of(pointer.block) && !slots_.open_array_of(pointer.type)))
        return;
    // A library's pointers to its nodes' bases are for the container to explain.
    if (target.library && target.name.find("::_") != std::string::npos) return;
    const bool is_byte = target.kind == Type::Kind::scalar && target.size == 1;
    (is_byte                                 ? byte_pointers_
     : target.size == size_of(pointer.block) ? exact_pointers_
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
    const bool is_structure = type.kind == Type::Kind::record || type.kind == Type::Kind::alternatives;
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

bool TypeWalk::fits_as_array(Pointer pointer) {
    const uint64_t stride = types_[pointer.type].size;
    // A structure that links to its like is more often the head of a pool's chunk than an array's element.
    const auto links_to_its_like = [&](const Field& field) {
        return types_[field.type].target == pointer.type;
    };
    if (size_of(pointer.block) % stride != 0 ||
        std::ranges::any_of(types_[pointer.type].fields, links_to_its_like))
        return false;
    const Words words(snapshot_.references, pointer.block);
    for (uint32_t index = 0; index < words.size(); index++) {
        if (slots_.at(pointer.type, words.offset(index) % stride).kind == Slot::Kind::number) return false;
    }
    return true;
}

void TypeWalk::note_header(TypeId type) {
    const bool is_structure = !types_[type].fields.empty();
    if (is_structure && doubts_.headers.insert(type).second && taken_for_arrays_.contains(type))
        is_sound_ = false;
}

void find_types(const LinkedSnapshot& snapshot, Types& types, Slots& slots,
                std::span<const Variable> variables, Typing& typing) {
    // Each pass only adds doubts, and real heaps settle in two or three.
    constexpr int most_passes = 6;
    Views views(snapshot, types, slots, typing.views);
    Doubts doubts;
    for (int pass = 0; pass < most_passes; pass++) {
        show_progress("Finding types");
        if (TypeWalk(snapshot, types, slots, views, doubts, typing).run(variables)) return;
    }
    for (const Node block : doubts.disputed) typing.view_of[block] = 0;
}

}  // namespace mi
