#include "ownership/release_walk.h"

namespace mi {
namespace {

using Role = View::Role;

constexpr ByteRange everywhere{0, UINT64_MAX};

// Code masks a tag off the low bits of a pointer before it reads through it.
uint64_t without_tag(uint64_t offset) { return offset < sizeof(void*) ? 0 : offset; }

// The outermost array that `offset` lies in, or just past.
std::optional<ByteRange> array_in(Types& types, TypeId id, uint64_t offset, int depth = 0) {
    constexpr int deepest = 64;
    const Type& type = types[id];
    if (type.kind == Type::Kind::array) {
        const bool is_open = type.size <= types[type.target].size;
        return ByteRange{0, is_open ? UINT64_MAX / 2 : type.size};
    }
    for (const uint64_t slack : {0, 1}) {
        for (const Field& field : type.fields) {
            const Type& part = types[field.type];
            const bool is_inside = offset >= field.offset && (offset - field.offset < part.size + slack ||
                                                              &field == &type.fields.back());
            const auto found = is_inside && depth < deepest
                                   ? array_in(types, field.type, offset - field.offset, depth + 1)
                                   : std::nullopt;
            if (found && offset - field.offset <= found->end)
                return ByteRange{field.offset + found->begin, field.offset + found->end};
            if (is_inside && slack == 0) return std::nullopt;
        }
    }
    return std::nullopt;
}

}  // namespace

Position ReleaseWalk::position_in(Node block, uint64_t offset) const {
    const View& view = typing_.view(block);
    return {block, Pointers(snapshot_.references, typing_, block), offset,
            view.is_typed() ? view.type : no_type, view.offset};
}

void ReleaseWalk::run(const Releases& function, const Position& object, bool may_be_absent) {
    may_be_absent_ = may_be_absent;
    outermost_ = &function;
    object_ = object.block;
    pending_.push_back({object, &function, 0});
    while (!pending_.empty()) {
        const Visit next = pending_.back();
        pending_.pop_back();
        visit(next);
    }
}

void ReleaseWalk::enter(const Visit& from, Node block, uint64_t offset, const Releases& function,
                        uint32_t value) {
    if (block >= snapshot_.block_count() ||
        snapshot_.references.first[block] == snapshot_.references.first[block + 1])
        return;
    const auto [entry, is_new] = first_state_.try_emplace(&function, state_count_);
    if (is_new) state_count_ += function.values.size();
    const uint32_t state = entry->second + value;
    state_of_block_.resize(snapshot_.block_count());
    if (offset == 0 && state_of_block_[block] == state) return;
    if (offset == 0 && state_of_block_[block] == 0) {
        state_of_block_[block] = state;
    } else if (!further_visits_.insert((uint64_t{state} << 32 | block) ^ offset * 0x9e3779b97f4a7c15)
                    .second) {
        return;
    }
    Trail trail = from.trail;
    if (block != from.position.block) trail = {from.position.block, trail[0], trail[1], trail[2]};
    const bool is_own =
        from.is_in_own_storage && (block == object_ || typing_.view(block).role != Role::object);
    pending_.push_back({position_in(block, offset), &function, value, trail, is_own});
}

const Releases* ReleaseWalk::method_called(Node block, uint64_t offset, const Releases::VirtualCall& call) {
    const ClassId id = block < snapshot_.block_count() ? snapshot_.class_of(block) : 0;
    // An object that make_shared has put after the counts does not have the class of its block.
    if (id == 0 || (typing_.view(block).offset != 0 && offset + call.offset != 0)) return nullptr;
    const Releases& method = types_.releases_of_method(id, offset + call.offset, call.slot);
    return method.source == Releases::Source::code ? &method : nullptr;
}

void ReleaseWalk::visit(const Visit& visit) {
    const Releases::Value& value = visit.function->values[visit.value];
    const Position& position = visit.position;
    // A typed object is judged by its own destructor, so only other blocks are put in doubt as a whole.
    const bool is_storage = position.block != none && typing_.view(position.block).role != Role::object;
    if (value.is_lost && is_storage) doubt_all_in(visit, false);
    if (value.reaches_callback) doubt_all_in(visit, !is_storage);
    for (const Releases::Load& load : value.loads) follow_load(visit, load);
    for (const Releases::VirtualCall& call : value.virtual_calls) {
        if (const Releases* method = method_called(position.block, position.offset, call))
            enter(visit, position.block, position.offset + call.offset, *method, 0);
    }
    // An array of pointers is a container too.
    const bool is_pointer_array = is_storage && typing_.view(position.block).role == Role::array &&
                                  types_[position.type].kind == Type::Kind::pointer;
    for (uint32_t index = 0; value.is_freed && is_pointer_array && index < position.pointers.size(); index++)
        evidence_.note(position.pointers.edge(index), EdgeRule::unreleased_element, nullptr);
}

// Marks the block's references as possibly freed. A callback is assumed to free what a type-erasing wrapper
// keeps in a void*, but not typed fields; `only_untyped` is for that case.
void ReleaseWalk::doubt_all_in(const Visit& visit, bool only_untyped) {
    constexpr uint32_t few = 64;
    const Pointers& pointers = visit.position.pointers;
    if (pointers.size() > few && !doubted_.emplace(pointers.edge(0), pointers.size(), only_untyped).second)
        return;
    for (uint32_t index = 0; index < pointers.size(); index++) {
        const Edge edge = pointers.edge(index);
        const Node target = snapshot_.references.target[edge];
        if (!only_untyped || !typing_.view(target).is_typed())
            evidence_.note(edge, EdgeRule::may_be_released, outermost_);
    }
}

// The bytes that a loop with this stride covers. The loop's bounds are numbers, which a snapshot lacks, so in
// a typed object they are taken from the array's type.
ByteRange ReleaseWalk::array_around(const Position& position, uint64_t offset, uint64_t stride) {
    const uint64_t size = types_[position.type].size;
    const Role role = position.block != none ? typing_.view(position.block).role : Role::object;
    const bool repeats = role == Role::array || role == Role::buffer;
    if (size == 0 || role == Role::support || (repeats && stride % size == 0)) return everywhere;
    if (offset < position.type_offset) return {};
    const uint64_t start = repeats ? offset - (offset - position.type_offset) % size : position.type_offset;
    const auto array = array_in(types_, position.type, offset - start);
    if (array) return {start + array->begin, start + array->end};
    // A loop that the compiler has unrolled takes several elements at a time.
    return repeats && size % stride == 0 && types_[position.type].fields.empty() ? everywhere : ByteRange{};
}

void ReleaseWalk::follow_load(const Visit& visit, const Releases::Load& load) {
    const Pointers& pointers = visit.position.pointers;
    const uint64_t wanted = visit.position.offset + load.offset;
    ByteRange array;
    // A compiler may count from the element before the first, or from the one after the last.
    for (const int step : {0, 1, -1}) {
        if (load.stride != 0 && array.begin >= array.end)
            array = array_around(visit.position, wanted + step * load.stride, load.stride);
    }
    if (array.begin >= array.end) {
        for (uint32_t index = pointers.first_from(wanted);
             index < pointers.size() && pointers.offset(index) == wanted; index++)
            follow(visit, index, load);
        return;
    }
    const auto stride = static_cast<int64_t>(load.stride);
    for (uint32_t index = pointers.first_from(array.begin);
         index < pointers.size() && pointers.offset(index) < array.end; index++) {
        if (static_cast<int64_t>(pointers.offset(index) - wanted) % stride == 0) follow(visit, index, load);
    }
}

// A hand-made aligned allocation has the block's start just before the aligned address, for
// `free(((void**)p)[-1])`. A snapshot leaves out a block's pointers to itself, so that word has no reference.
bool ReleaseWalk::is_start_of_aligned_block(Edge edge, const Releases::Load& load) const {
    const Node block = snapshot_.references.target[edge];
    const uint64_t into = snapshot_.references.into[edge];
    if (load.offset != -8 || load.stride != 0 || into < 8 || block >= snapshot_.block_count()) return false;
    const Pointers pointers(snapshot_.references, typing_, block);
    return pointers.first_from(into) == 0;
}

ReleaseWalk::Fate ReleaseWalk::fate_of(Edge edge, const Releases& function, const Releases::Value& value) {
    const Node target = snapshot_.references.target[edge];
    Fate fate = value.reaches_callback ? Fate::given_to_callback
                : value.is_lost        ? Fate::may_be_freed
                                       : Fate::kept;
    const auto note_free = [&](code::Condition condition) {
        fate = std::max(fate, condition.is_guarded ? Fate::freed_if_guard_allows : Fate::freed);
        if (condition.is_counted) evidence_.note_count_in(target);
    };
    if (value.is_freed) note_free(value.condition);
    for (const Releases::Load& load : value.loads) {
        const Releases::Value& word = function.values[load.value];
        if (word.is_freed && is_start_of_aligned_block(edge, load)) note_free(word.condition);
    }
    for (const Releases::VirtualCall& call : value.virtual_calls) {
        if (fate == Fate::freed && value.is_freed) break;
        const Releases* method = method_called(target, snapshot_.references.into[edge], call);
        if (method == nullptr || method->values[0].is_lost) fate = std::max(fate, Fate::may_be_freed);
        if (method == nullptr || !method->values[0].is_freed) continue;
        note_free(
            {call.condition.is_guarded, call.condition.is_counted || method->values[0].condition.is_counted});
    }
    return fate;
}

EdgeRule ReleaseWalk::rule_for(Fate fate, const Visit& visit, const Releases::Load& load) {
    const View& view = typing_.view(visit.position.block);
    if (fate == Fate::may_be_freed) return EdgeRule::may_be_released;
    if (fate == Fate::given_to_callback) {
        // An outer destructor does much else with an object, so the object's own destructor is better
        // evidence.
        const bool is_hearsay = !is_holders_own(visit) && view.role == Role::object &&
                                types_.releases_of(view.type).source == Releases::Source::code;
        return is_hearsay ? EdgeRule::may_be_released : EdgeRule::given_to_callback;
    }
    if (fate == Fate::freed_if_guard_allows || (may_be_absent_ && visit.position.block == object_))
        return EdgeRule::guarded_release;
    // Which of an array's slots are in use is unknown, unless it is the buffer of a container with a length.
    const bool is_slot = load.stride != 0 || view.role == Role::array;
    return is_slot && !(view.part && has_length(*view.part)) ? EdgeRule::released_from_slot
                                                             : EdgeRule::released;
}

// Whether the reference leads back to an object that the walk has come through. The last node of a circular
// list does: it points at the list's head, where the loop that frees the nodes stops. A sub-object may also
// release its reference to the object that is being destroyed around it.
bool ReleaseWalk::leads_back(const Visit& visit, Edge edge) const {
    const Node target = snapshot_.references.target[edge];
    const View& view = typing_.view(target);
    const bool is_inside_object = view.role == Role::object && snapshot_.references.into[edge] != view.offset;
    return target == object_ || std::ranges::count(visit.trail, target) != 0 ||
           (is_inside_object && target < state_of_block_.size() && state_of_block_[target] != 0);
}

// A reference to the same block, a few places before or after. It may be the one at `index` itself.
template <class IsWanted>
Edge ReleaseWalk::neighbour(const Pointers& pointers, uint32_t index, IsWanted is_wanted) const {
    constexpr uint32_t reach = 4;
    const Node target = snapshot_.references.target[pointers.edge(index)];
    for (uint32_t other = index - std::min(index, reach);
         other < std::min(index + reach + 1, pointers.size()); other++) {
        const Edge edge = pointers.edge(other);
        if (snapshot_.references.target[edge] == target && is_wanted(edge)) return edge;
    }
    return none;
}

// Whether a nearby reference to the same block is freed, as a hand-written vector's `begin` is beside `end`.
bool ReleaseWalk::has_owning_neighbour(const Pointers& pointers, uint32_t index) const {
    return neighbour(pointers, index, [this](Edge edge) { return evidence_.is_released(edge); }) != none;
}

// After a loop that runs until `end` equals `begin`, a compiler may free either. The source frees `begin`.
Edge ReleaseWalk::start_beside(const Pointers& pointers, uint32_t index) const {
    const Edge edge = pointers.edge(index);
    const References& references = snapshot_.references;
    if (references.into[edge] == 0 || typing_.view(references.target[edge]).role != Role::array) return edge;
    const Edge start = neighbour(pointers, index, [&](Edge other) {
        return references.into[other] == 0 && typing_.label(other).hold == Hold::pointer;
    });
    return start != none ? start : edge;
}

// A summary merges the code for all states of an object and for all elements of an array, so it also loads
// words that the real code would not. Under glibc, those may be left from the block's earlier use.
bool ReleaseWalk::is_likely_old(Node source, Edge edge, const Releases::Value& value) const {
    const Hold hold = typing_.label(edge).hold;
    if (hold == Hold::leftover || !snapshot_.is_from_outside()) return hold == Hold::leftover;
    const bool is_in_container = source != none && typing_.view(source).is_part();
    if (hold != Hold::unknown && !(hold == Hold::pointer && is_in_container)) return hold == Hold::bytes;
    // A container of bytes may be an arena, but what only a char* leads to is a string.
    if (source != none && typing_.view(source).is_text() && !typing_.has_sole_owner[source]) return true;
    const Node target = snapshot_.references.target[edge];
    const bool is_interior = without_tag(snapshot_.references.into[edge]) > typing_.view(target).offset;
    const auto finds_aligned_start = [&](const Releases::Load& load) {
        return is_start_of_aligned_block(edge, load);
    };
    return is_interior && !value.is_freed_from_before && snapshot_.class_of(target) == 0 &&
           std::ranges::none_of(value.loads, finds_aligned_start);
}

void ReleaseWalk::follow(const Visit& visit, uint32_t index, const Releases::Load& load) {
    const uint32_t value = load.value;
    const Pointers& pointers = visit.position.pointers;
    const Edge edge = pointers.edge(index);
    const Label label = typing_.label(edge);
    const bool is_unused = label.is_no_pointer() && (label.hold == Hold::stale || label.path == 0 ||
                                                     !visit.function->values[value].is_freed);
    if (is_unused || is_likely_old(visit.position.block, edge, visit.function->values[value]) ||
        label.hold == Hold::weak || label.hold == Hold::weak_counts)
        return;
    const Node target = snapshot_.references.target[edge];
    const bool is_part = typing_.view(target).is_part(), is_itself = target == visit.position.block;
    if (!is_itself && !label.owns() && leads_back(visit, edge)) return;
    const Fate fate = label.owns() || is_itself
                          ? Fate::kept
                          : fate_of(edge, *visit.function, visit.function->values[value]);
    const bool is_freed = fate >= Fate::freed_if_guard_allows, is_claimed = evidence_.is_claimed(target);
    // If a container owns the target, that is better evidence, and this pointer only borrows, like an
    // iterator.
    if (is_claimed && fate == Fate::freed_if_guard_allows && label.hold == Hold::pointer)
        evidence_.note(edge, EdgeRule::outranked, outermost_, visit.is_in_own_storage);
    if (!is_claimed && fate != Fate::kept)
        evidence_.note(is_freed ? start_beside(pointers, index) : edge, rule_for(fate, visit, load),
                       outermost_, visit.is_in_own_storage);
    if ((is_freed && !is_claimed) || label.owns() || is_part || is_itself ||
        has_owning_neighbour(pointers, index))
        enter(visit, target, without_tag(snapshot_.references.into[edge]), *visit.function, value);
}

}  // namespace mi
