// How the walk loads and stores. It remembers the words that the function writes in its frame and directly
// behind its arguments, since each of those is one place. A pointer that is written anywhere else is out of
// sight, and is noted as stored.
#include <algorithm>

#include "arch/code/walk.h"

namespace mi::code {
namespace {

// The code does not say how large a local variable is.
constexpr int most_words_in_local = 4;
constexpr int deepest_local = 3;
constexpr int64_t longest_exact_copy = 256;

template <class Item>
void add_once(std::vector<Item>& items, const Item& item) {
    if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

bool has_cells(Pointer pointer) { return pointer.node < first_loaded_node && pointer.is_exact(); }

}  // namespace

NodeId Walk::node_for(uint32_t part) {
    const auto [entry, is_new] = nodes_.try_emplace({address_, part}, graph_.nodes.size());
    if (is_new) {
        graph_.nodes.emplace_back();
        loaded_from_.emplace_back();
    }
    return entry->second;
}

Value Walk::load(const Value& address, uint32_t part) {
    if (const Pointer* place = address.certain()) {
        const Cell* cell = state_.cell_at(place->node, place->offset);
        if (cell != nullptr && !cell->may_be_unwritten) return cell->value;
    }
    Value result;
    result.may_be_other = address.may_be_other;
    for (const Pointer pointer : address.pointers) load_through(pointer, part, result);
    steps_ += address.pointers.size();
    if (!result.is_followed()) result.may_be_other = true;
    return result;
}

void Walk::load_through(Pointer pointer, uint32_t part, Value& result) {
    if (pointer.is_vague) {
        result.add(pointer);
        return;
    }
    if (has_cells(pointer)) {
        if (const Cell* cell = state_.cell_at(pointer.node, pointer.offset)) {
            result.add_all(cell->value);
            result.may_be_other = result.may_be_other || cell->value.may_be_other;
            if (!cell->may_be_unwritten) return;
        }
    } else if (pointer.node == frame_node) {
        result.add_all(local_contents(pointer).vague());
    } else if (pointer.node < first_loaded_node) {
        for (const Cell& cell : state_.cells_in(pointer.node, pointer.offset, INT32_MAX)) {
            if ((int64_t{cell.offset} - pointer.offset) % pointer.stride == 0)
                result.add_all(cell.value.vague());
        }
    }
    if (pointer.node == frame_node) {
        result.may_be_other = true;
        if (pointer.offset < 8) return;
        pointer = pointer.moved(-8);
        pointer.node = first_argument_node + stack_arguments;
    }
    if (!reader_.follows_loads()) return;
    // With such a stride it may be any word, so nothing is certain about what is loaded.
    const bool is_any_word = pointer.stride % 8 != 0;
    const NodeId node = node_for(2 * part + (is_any_word ? 1 : 0));
    has_strides_ = has_strides_ || pointer.stride != 0;
    add_once(graph_.nodes[pointer.node].loads,
             is_any_word ? Link{pointer.offset & ~7, 8, node} : Link{pointer.offset, pointer.stride, node});
    add_once(loaded_from_[node], pointer);
    result.add({node, is_any_word});
}

// As in `previous->next = next`: the pointer goes to the same field that it came from, so it is not handed
// over.
bool Walk::is_relinking(Pointer target, Pointer pointer) const {
    return target.node != frame_node && !target.is_vague &&
           std::ranges::any_of(loaded_from_[pointer.node], [&](Pointer source) {
               return source.offset == target.offset || (source.stride != 0 && target.stride != 0);
           });
}

// As in `*node->previous = node->next`.
bool Walk::is_unlinking(Pointer target, Pointer pointer) const {
    if (!target.is_exact() || target.offset != 0 || !pointer.is_exact() || target.node == pointer.node)
        return false;
    return std::ranges::any_of(loaded_from_[pointer.node], [&](Pointer source) {
        return std::ranges::count(loaded_from_[target.node], source.node, &Pointer::node) != 0;
    });
}

// A loop may empty a list by freeing its first node until there is none. Unlinking that node changes the
// list's head through another pointer, so what is read there after the free may be the next node.
void Walk::let_successors_move_up(const Value& freed) {
    for (const Pointer node : freed.pointers) {
        for (const Link next : graph_.nodes[node.node].loads) {
            if (node.is_vague || !graph_.nodes[next.node].has(Use::Kind::succeeds)) continue;
            for (const Pointer head : loaded_from_[node.node]) {
                if (has_cells(head))
                    state_.write(head.node, head.offset, Value::of(Pointer{next.node}), false);
            }
        }
    }
}

void Walk::store(const Value& address, const Value& value, bool is_certain) {
    if (const Pointer* place = address.certain(); place != nullptr && has_cells(*place))
        return state_.write(place->node, place->offset, value, is_certain);
    if (!address.is_followed()) note(value, {Use::Kind::stored});
    for (const Pointer target : address.pointers) {
        if (has_cells(target)) {
            state_.write(target.node, target.offset, value, false);
            continue;
        }
        for (const Pointer pointer : value.pointers) {
            if (!is_relinking(target, pointer)) note(pointer, {Use::Kind::stored});
            if (is_unlinking(target, pointer)) note(pointer, {Use::Kind::succeeds});
        }
    }
}

void Walk::overwrite(const Value& address, int64_t size) {
    const Pointer* place = address.certain();
    if (place == nullptr || !has_cells(*place) || size <= 0 || size > INT32_MAX) return;
    if (place->node == frame_node) return state_.erase(frame_node, place->offset, place->offset + size);
    for (int64_t at = 0; at + 8 <= std::min(size, longest_exact_copy); at += 8) store(address.moved(at), {});
}

void Walk::copy(const Value& to, const Value& from, Number size) {
    if (size.is_constant() && size.offset <= longest_exact_copy) {
        std::vector<Value> words;
        for (int at = 0; at + 8 <= size.offset; at += 8) words.push_back(load(from.moved(at), at));
        for (size_t word = 0; word < words.size(); word++)
            store(to.moved(static_cast<int64_t>(8 * word)), words[word]);
    } else {
        store(to.moved(0, 8), load(from.moved(0, 8), 0));
    }
}

// What the local variable at `pointer` may hold.
Value Walk::local_contents(Pointer pointer) const {
    Value contents;
    for (const Cell& cell :
         state_.cells_in(frame_node, pointer.offset, int64_t{pointer.offset} + 8 * most_words_in_local))
        contents.add_all(cell.value);
    return contents;
}

// Whether it may lead to a pointer that came from an argument, through locals of up to `reach` bytes.
bool Walk::leads_out_of_frame(const Value& value, int64_t reach, int depth) const {
    return std::ranges::any_of(value.pointers, [&](Pointer pointer) {
        if (pointer.node != frame_node) return true;
        return depth < deepest_local &&
               std::ranges::any_of(state_.cells_in(frame_node, pointer.offset, pointer.offset + reach),
                                   [&](const Cell& cell) {
                                       return leads_out_of_frame(cell.value, 8 * most_words_in_local,
                                                                 depth + 1);
                                   });
    });
}

void Walk::note(const Value& value, Use use) {
    for (const Pointer pointer : value.pointers) note(pointer, use);
}

void Walk::note(Pointer pointer, Use use, int depth) {
    steps_++;
    if (use.kind == Use::Kind::succeeds && (pointer.node == frame_node || pointer.is_vague)) return;
    if (pointer.node == frame_node) {
        // A container with an inline buffer compares the pointer before freeing it, so a local is never
        // freed.
        if (use.kind == Use::Kind::freed || depth >= deepest_local) return;
        const Value contents = local_contents(pointer.moved(use.pointer.offset));
        const Use::Kind kind = use.kind == Use::Kind::lost        ? Use::Kind::lost
                               : use.kind == Use::Kind::recursion ? Use::Kind::stored
                                                                  : Use::Kind::callback;
        for (const Pointer inner : contents.pointers) note(inner, {kind}, depth + 1);
        return;
    }
    // Most vague values are numbers that a call has returned.
    if (pointer.is_vague && use.kind == Use::Kind::stored) return;
    use = use.through(pointer);
    // For these the offset only tells a caller which of its locals is meant.
    const bool is_handed_on =
        use.kind == Use::Kind::lost || use.kind == Use::Kind::callback || use.kind == Use::Kind::stored;
    if (is_handed_on && pointer.node >= first_loaded_node) use.pointer = {};
    add_once(graph_.nodes[pointer.node].uses, use);
    if (trace_ != nullptr && use.may_release()) trace_->current().uses.emplace_back(pointer.node, use);
}

}  // namespace mi::code
