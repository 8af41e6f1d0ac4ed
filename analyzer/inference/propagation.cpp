// Infers the types of blocks by propagating them along references. It starts from what is certain: variables,
// vtables, and the templates that allocated a block. A container or smart pointer of certain type makes its
// targets certain too. A raw pointer, in a field or in the variable that received the block, is weaker
// evidence, and is considered only when nothing stronger is left.
//
// If raw pointers disagree about a block, it stays untyped. If its type has already been propagated by then,
// the pass is run again.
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

bool lacks_length(const Handle& handle) {
    const bool keeps_slots = handle.part == Reach::tree || handle.part == Reach::slots ||
                             handle.part == Reach::control_bytes || handle.part == Reach::buffer;
    return keeps_slots && handle.numbers.length == 0 && !handle.is_outer_level && !handle.clears_slots;
}

// Whether the slot may hold no value, as in an optional or a union. Handles that are always marked doubtful
// do not count.
bool may_be_unused(const Slot& slot) {
    return slot.doubtful && slot.kind >= Slot::Kind::pointer &&
           (slot.handle == nullptr || !(slot.handle->may_be_stale || slot.handle->may_not_own));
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
      certainty_(block_count_),
      has_sure_sharer_(block_count_),
      use_counts_(snapshot) {
    typing.view_of.assign(block_count_, 0);
    typing.labels.assign(snapshot.references.target.size(), Label());
    typing.contained_nodes.clear();
    typing.in_use.clear();
    typing.lengths.clear();
    typing.trust.clear();
    typing.contested.clear();
    typing.unsure_slots.clear();
    typing.has_sole_owner = Bits(block_count_);
    typing.has_sharers = typing.is_control_block = typing.has_shared_ptr = Bits(block_count_);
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
        if (const TypeId type = views_.received_type_of(block); type != no_type) note_pointer({block, type});
    }
    finish_pending();
    for (; !unsure_buckets_.empty(); finish_pending()) follow_unsure_bucket(take_last(unsure_buckets_));
    constexpr int most_rounds = 3;
    for (int round = 0; round < most_rounds && type_by_sites(); round++) finish_pending();
    for (Node block = 0; block < block_count_; block++) {
        if (views_[typing_.view_of[block]].is_typed() || snapshot_.class_of(block) != 0) continue;
        // The allocator's template may be wrong: Rust can reuse a vector's block for another type.
        const ViewId view = views_.of_storage(block);
        if (view != 0 &&
            (views_[view].role != Role::array || has_room_for_references(block, views_[view].type, 0)))
            set_view(block, view, Certainty::certain, true);
    }
    finish_pending();
    settle_contests();
    for (const Node block : with_words_in_text_) find_storage_in(block);
    use_counts_.label_untyped_pairs(typing_);
    // A char* may point at anything, so it counts last, and only for a block without references.
    for (const auto& [block, type, is_single] : byte_pointers_) {
        if (certainty_[block] == Certainty::untyped && !doubts_.disputed.contains(block) &&
            !has_references(block)) {
            typing_.view_of[block] = views_.plain(Role::array, type);
        }
    }
    // A pointer to a GObject usually has the type of a base class. The base's fields have been followed by
    // now, so the view is dropped, and the object is named after its GLib class.
    for (Node block = 0, end = snapshot_.has_glibs_classes() ? block_count_ : 0; block < end; block++) {
        if (snapshot_.has_glibs_class(block)) typing_.view_of[block] = 0;
    }
    if (!std::ranges::is_sorted(typing_.contained_nodes, {}, &ContainedNode::beside))
        std::ranges::stable_sort(typing_.contained_nodes, {}, &ContainedNode::beside);
    return is_sound_;
}

// Types the blocks whose own vtable or allocation stack shows their type. Three groups are put off until the
// call `with_counts`. Control blocks wait until all weak pointers are known, since the object in one may have
// been destroyed. A library's internal structures may be the nodes of a local variable's container. Unions
// and Rust enums may have stale pointers, which would claim blocks before the real owners do.
void TypeWalk::seed(bool with_counts) {
    if (with_counts) {
        typing_.expired = find_expired();
        for (Node block = 0; snapshot_.is_from_outside() && block < block_count_; block++)
            typing_.expired[block] = use_counts_.has_expired(block).value_or(typing_.expired[block]);
        drop_dangling_weak_pointers();
    }
    for (Node block = 0; block < block_count_; block++) {
        const ViewId view = certainty_[block] == Certainty::untyped ? views_.evident(block) : 0;
        if (view == 0) continue;
        const Type& whole = types_[views_[view].type];
        const Type& type = whole.kind == Type::Kind::array ? types_[whole.target] : whole;
        if (!with_counts &&
            (views_[view].has_counts || type.library || type.kind == Type::Kind::alternatives))
            continue;
        if (!views_[view].has_counts || !typing_.expired[block]) {
            take_evident_view(block);
            continue;
        }
        typing_.view_of[block] = view;
        typing_.is_control_block[block] = true;
        typing_.has_sharers[block] = true;  // its sharers are the weak pointers; a raw pointer to it dangles
        certainty_[block] = Certainty::certain;
        const Words words(snapshot_.references, block);
        if (words.size() > 0) typing_.trust[block] = Trust::unless_pointed_at;
        for (uint32_t index = 0; index < words.size(); index++) set_label(words.edge(index), 0, Hold::stale);
    }
    finish_pending();
}

// Finds the control blocks that only weak pointers point at. One that an untyped word points at is left out,
// since that word may be a shared_ptr.
Bits TypeWalk::find_expired() const {
    Bits expired(block_count_), may_be_owned(block_count_);
    if (!has_weak_pointers_) return expired;
    for (Edge edge = 0; edge < typing_.labels.size(); edge++) {
        if (leads_to_block(edge) && typing_.labels[edge].hold == Hold::weak_counts)
            expired[target_of(edge)] = true;
    }
    for (Node source = 0; source < snapshot_.objects.count(); source++) {
        // A separate control block still has the address of its destroyed object, which another block may
        // have now.
        if (source < block_count_ && expired[source] && views_[views_.evident(source)].role == Role::support)
            continue;
        const Words words(snapshot_.references, source);
        for (uint32_t index = 0; index < words.size(); index++) {
            const Edge edge = words.edge(index);
            if (leads_to_block(edge) && typing_.labels[edge].hold == Hold::unknown && into(edge) == 0)
                may_be_owned[target_of(edge)] = true;
        }
    }
    for (Node block = 0; block < block_count_; block++)
        expired[block] = expired[block] && !may_be_owned[block] && !typing_.has_sharers[block];
    return expired;
}

// Marks an expired weak pointer's object pointer as stale, since another block may have that address now. The
// object pointer is the word just before the pointer to the control block.
void TypeWalk::drop_dangling_weak_pointers() {
    if (typing_.expired.count() == 0) return;
    for (Edge edge = 1; edge < typing_.labels.size(); edge++) {
        Label& object = typing_.labels[edge - 1];
        if (object.hold == Hold::weak && typing_.labels[edge].hold == Hold::weak_counts &&
            leads_to_block(edge) && typing_.expired[target_of(edge)] &&
            target_of(edge - 1) != target_of(edge) &&
            snapshot_.references.from[edge - 1] + sizeof(void*) == snapshot_.references.from[edge])
            object.hold = Hold::stale;
    }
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
            const Place place = take_last(doubtful_handles_);
            place.slot.kind == Slot::Kind::choice ? choose(place, true) : follow_handle(place);
        } else if (!open_choices_.empty()) {
            choose(take_last(open_choices_), false);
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
        const uint64_t offset = words.offset(index);
        Slot slot = variable.address != 0
                        ? slots_.at(variable.type, offset, *snapshot_.image, variable.address + offset)
                        : slots_.at(variable.type, offset);
        slot.path = slots_.joined(name, slot.path);
        slot.doubtful |= !variable.name.empty();
        visit(Place{.words = words,
                    .index = index,
                    .slot = slot,
                    .is_local = !variable.name.empty(),
                    .address = variable.address != 0 ? variable.address + offset : 0});
    }
}

ByteRange TypeWalk::used_part_of(Node block) const {
    const View& view = views_[typing_.view_of[block]];
    const Handle* container = views_.handle_of(typing_.view_of[block]);
    if (view.part == Reach::tree) {
        if (container->per_node != 0) return {view.offset, view.offset + container->per_node * view.stride};
        const auto children = first_children_.find(block);
        return {view.offset, children != first_children_.end() ? children->second : size_of(block)};
    }
    if (const auto part = view.role == Role::buffer ? typing_.in_use.find(block) : typing_.in_use.end();
        part != typing_.in_use.end()) {
        return part->second;
    }
    return {view.offset, views_.is_open(typing_.view_of[block]) ? UINT64_MAX : view.offset + view.stride};
}

std::optional<Slot> TypeWalk::slot_of_key(const Handle* container, uint64_t offset) {
    if (container == nullptr || container->key == no_type) return std::nullopt;
    const uint64_t size = types_[container->key].size, inside = offset - container->key_offset;
    if (inside >= size * std::max<uint64_t>(container->per_node, 1)) return std::nullopt;
    Slot slot = slots_.at(container->key, inside % size);
    slot.path = slots_.joined(slots_.path("key"), slot.path);
    return slot;
}

void TypeWalk::visit(Pending pending) {
    const View& view = views_[typing_.view_of[pending.block]];
    const Handle* container = views_.handle_of(typing_.view_of[pending.block]);
    const Words words(snapshot_.references, pending.block);
    const ByteRange used = used_part_of(pending.block);
    const bool repeats = view.role == Role::array || view.role == Role::buffer;
    const bool is_bare = view.role == Role::support && view.part;
    const bool may_be_base = view.role == Role::prefix && types_.has_virtual_base(view.type);
    if (view.part == Reach::tree) note_length_of_node(pending.block);
    const Row* row = row_in(pending.block);
    const bool has_spare = view.role == Role::buffer && typing_.in_use.contains(pending.block);
    // A program may construct objects in a block of bytes, but not in a string.
    const bool is_storage = repeats && view.stride == 1 &&
                            (view.role == Role::array || view.type_name != "char") &&
                            view.part != Reach::string && view.part != Reach::text;
    const bool has_leftovers = pending.doubtful && (row == nullptr || unsure_uses_.contains(pending.block));
    const bool has_no_length =
        view.role == Role::buffer && row == nullptr && container != nullptr && lacks_length(*container);
    // Where the count of elements is unknown, the last may be only glibc's rounding.
    const bool ends_unsurely = repeats && !has_spare && row == nullptr && snapshot_.is_from_outside();
    const uint64_t sure_end =
        ends_unsurely ? size_of(pending.block) - rounding_of(pending.block) : UINT64_MAX;
    // A container that we do not know may have removed elements from its array, or not have made them yet.
    const bool may_have_dead_elements =
        view.role == Role::array && certainty_[pending.block] != Certainty::certain &&
        views_.allocation_of(pending.block).callee != Allocation::Callee::array_new;
    uint64_t unsure = 0;
    // Tags are not trusted in a slot that may be stale, or in a block whose type is only guessed.
    const bool has_sure_tags =
        snapshot_.image != nullptr && !has_leftovers && certainty_[pending.block] == Certainty::certain;
    const uint64_t address = snapshot_.image != nullptr ? snapshot_.objects.address[pending.block] : 0;
    const auto slot_at = [&](uint64_t offset) -> std::optional<Slot> {
        if (is_bare || (view.part == Reach::records && std::ranges::count(container->others, offset) > 0))
            return std::nullopt;
        if (!used.contains(offset)) return slot_of_key(container, offset);
        if (view.part == Reach::boxes && view.type == no_type)
            return Slot{.kind = Slot::Kind::handle, .handle = container->box.get()};
        if (view.stride == 0 || is_storage) return Slot{};
        const uint64_t inside = repeats ? (offset - view.offset) % view.stride : offset - view.offset;
        if (may_be_base) return slots_.in_base(view.type, inside);
        return has_sure_tags ? slots_.at(view.type, inside, *snapshot_.image, address + offset)
                             : slots_.at(view.type, inside);
    };
    for (uint32_t index = 0; index < words.size(); index++) {
        const uint64_t offset = words.offset(index);
        // References in unused capacity are stale. But elements smaller than a pointer cannot have left one
        // behind, so in that case the program may be using the capacity as an arena.
        if (is_unused(row, offset) || (has_spare && !used.contains(offset))) {
            const bool is_arena = repeats && view.stride != 0 && view.stride < sizeof(void*);
            set_label(words.edge(index), 0, is_arena ? Hold::unknown : Hold::stale);
            continue;
        }
        const std::optional<Slot> slot = slot_at(offset);
        if (!slot) {
            if (view.role != Role::prefix)
                set_label(words.edge(index), 0,
                          hold_outside_elements(pending.block, offset, words.edge(index), used));
            continue;
        }
        Place place{words,
                    index,
                    *slot,
                    false,
                    pending.container,
                    certainty_[pending.block] != Certainty::certain,
                    address != 0 ? address + offset : 0};
        if (slot->kind == Slot::Kind::bytes && view.role == Role::object &&
            (with_words_in_text_.empty() || with_words_in_text_.back() != pending.block))
            with_words_in_text_.push_back(pending.block);
        place.slot.doubtful |= may_have_dead_elements && slot->kind == Slot::Kind::handle;
        unsure += has_no_length || may_be_unused(place.slot) ? 1 : 0;
        if (view.role == Role::array) place.slot.path = slots_.joined(any_element_, place.slot.path);
        if (container != nullptr && container->is_map) place.slot.path = slots_.within_entry(place.slot.path);
        place.slot.doubtful |= has_leftovers || offset >= sure_end;
        if (container != nullptr && container->is_outer_level && place.slot.handle != nullptr)
            place.slot.handle = &slots_.as_level_of(container->container, *place.slot.handle);
        // Label the word even if the element is untyped: its offset in the container would be a useless name.
        if (view.part == Reach::buffer || view.part == Reach::records)
            set_label(place.edge(), place.slot.path, Hold::unknown);
        visit(place);
    }
    if (unsure == 0) return;
    typing_.unsure_slots.resize(typing_.views.size());
    typing_.unsure_slots[typing_.view_of[pending.block]] += unsure;
}

void TypeWalk::visit(const Place& place) {
    const Slot& slot = place.slot;
    if (slot.kind == Slot::Kind::choice) {
        doubtful_handles_.push_back(place);
    } else if (slot.kind == Slot::Kind::handle) {
        slot.doubtful && !slot.handle->is_pool ? doubtful_handles_.push_back(place) : follow_handle(place);
    } else if (slot.kind == Slot::Kind::pointer) {
        set_label(place.edge(), slot.path, Hold::pointer);
        note_pointer(place.edge(), slot.target);
    } else if (slot.kind != Slot::Kind::unknown || slot.path != 0) {
        set_label(place.edge(), slot.path, hold_of_other_word(place));
    }
}

// Such a word is a container's link, unless it lies in what glibc has added to the block's size. After an
// object whose type is only inferred, it may also belong to something else.
Hold TypeWalk::hold_outside_elements(Node block, uint64_t offset, Edge edge, ByteRange used) {
    if (!snapshot_.is_from_outside()) return Hold::link;
    const ViewId view = typing_.view_of[block];
    if (views_[view].role == Role::object) return offset >= used.end ? Hold::leftover : Hold::link;
    const Handle* container = views_.handle_of(view);
    if (container == nullptr) return Hold::link;
    if (const auto size = exact_size_of_part(block, *container))
        return offset >= *size ? Hold::stale : Hold::link;
    const bool leads_to_part = leads_to_block(edge) && views_[typing_.view_of[target_of(edge)]].is_part();
    // An index's array of nodes may have spare capacity.
    const bool may_be_unused = container->part == Reach::buckets || may_be_rounding(block, offset);
    return may_be_unused && !leads_to_part ? Hold::leftover : Hold::link;
}

Hold TypeWalk::hold_of_other_word(const Place& place) {
    const Slot& slot = place.slot;
    if (slot.kind == Slot::Kind::unknown) return Hold::unknown;
    if (slot.kind == Slot::Kind::number && !slot.is_narrow) return Hold::integer;
    return slot.kind == Slot::Kind::padding && !slot.doubtful && !place.is_guessed ? Hold::stale
                                                                                   : Hold::bytes;
}

// Two variables may describe one stack word, and a block may be visited again as something more exact.
void TypeWalk::set_label(Edge edge, PathId path, Hold hold) {
    const Label label(path, hold);
    Label& known = typing_.labels[edge];
    const bool is_of_root = edge >= snapshot_.references.first[snapshot_.objects.count()];
    const bool tells_more = label.owns() || (known.is_no_pointer() && hold < known.hold);
    if (known.named == 0 || (known.owns() ? label.owns() && !is_of_root : tells_more || !is_of_root))
        known = label;
}

void TypeWalk::set_view(Node block, ViewId view, Certainty certainty, bool doubtful, Node container) {
    const bool contradicts = certainty_[block] == Certainty::guessed_from_pointer &&
                             !slots_.starts_with(views_[view].type, views_[typing_.view_of[block]].type);
    typing_.view_of[block] = view;
    certainty_[block] = certainty;
    if (views_[view].has_counts) typing_.is_control_block[block] = true;
    if (Words(snapshot_.references, block).size() == 0) return;
    if (contradicts && views_[view].offset == 0) is_sound_ &= !doubts_.disputed.insert(block).second;
    pending_.push_back({block, doubtful, container != none ? container : block});
}

const View& TypeWalk::known_view(Node block) {
    const View& view = views_[typing_.view_of[block]];
    return view.is_typed() ? view : views_[views_.evident(block)];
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
