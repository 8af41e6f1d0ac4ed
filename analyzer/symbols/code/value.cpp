#include "symbols/code/value.h"

#include <algorithm>
#include <numeric>

namespace mi::code {
namespace {

constexpr int64_t farthest = 1 << 30;
// More offsets from one node than this are taken for an array's.
constexpr int most_offsets_in_loop = 2;
constexpr int most_offsets = 32;

bool is_near(int64_t distance) { return distance > -farthest && distance < farthest; }

bool covers(Pointer wide, Pointer narrow) {
    if (wide.node != narrow.node || wide.is_vague != narrow.is_vague) return false;
    if (wide.stride == 0) return wide == narrow;
    return narrow.stride % wide.stride == 0 && (int64_t{narrow.offset} - wide.offset) % wide.stride == 0;
}

// One pointer for `latest` and the others of its node. It keeps the offset at which the loop began.
Pointer widened(const std::vector<Pointer>& pointers, Pointer latest) {
    Pointer wide = latest;
    for (const Pointer other : pointers) {
        if (other.node != latest.node || other.is_vague) continue;
        const int64_t distance = std::abs(int64_t{other.offset} - latest.offset);
        wide = wide.moved(0, std::gcd(distance, other.stride));
        if (distance > std::abs(int64_t{wide.offset} - latest.offset)) wide.offset = other.offset;
    }
    wide.descends = wide.offset > latest.offset;
    return wide;
}

}  // namespace

Pointer Pointer::moved(int64_t distance, uint64_t other_stride) const {
    if (is_vague) return *this;
    if (!is_near(distance) || !is_near(offset + distance) || other_stride >= farthest)
        return {node, false, 1, 0};
    return {node, false, std::gcd(stride, static_cast<uint32_t>(other_stride)),
            static_cast<int32_t>(offset + distance), descends};
}

Pointer Pointer::vague() const { return node == frame_node ? moved(0, 1) : Pointer{node, true, 0, 0}; }

Number Number::plus(Number other) const {
    const auto sum =
        static_cast<int64_t>(static_cast<uint64_t>(offset) + static_cast<uint64_t>(other.offset));
    if (is_constant()) return {sum, other.stride, other.name};
    if (other.is_constant()) return {sum, stride, name};
    const int64_t together = int64_t{stride} + other.stride;
    if (name != 0 && name == other.name && is_near(together) && together != 0)
        return {sum, static_cast<int32_t>(together), name};
    return {sum, std::gcd(stride, other.stride), 0};
}

Number Number::times(int64_t factor) const {
    if (!is_near(factor) || !is_near(offset) || !is_near(stride * factor)) return {};
    return {offset * factor, static_cast<int32_t>(stride * factor), name};
}

bool Value::add(Pointer pointer) {
    if (std::ranges::any_of(pointers, [&](Pointer old) { return covers(old, pointer); })) return false;
    if (std::ranges::count(pointers, pointer.node, &Pointer::node) > most_offsets && !pointer.is_vague)
        pointer = widened(pointers, pointer);
    if (pointer.stride != 0) {
        std::erase_if(pointers, [&](Pointer old) {
            if (!covers(pointer, old)) return false;
            // The stride may have been noticed in the middle of the loop, one step after its start.
            pointer.offset = pointer.descends ? std::max(pointer.offset, old.offset)
                                              : std::min(pointer.offset, old.offset);
            return true;
        });
    }
    pointers.insert(std::ranges::upper_bound(pointers, pointer), pointer);
    number = {};
    return true;
}

bool Value::add_all(const Value& other) {
    if (pointers == other.pointers) return false;
    bool changed = false;
    for (const Pointer pointer : other.pointers) changed = add(pointer) || changed;
    return changed;
}

bool Value::join(const Value& other, bool closes_loop) {
    bool changed = other.may_be_other && !may_be_other;
    may_be_other = may_be_other || other.may_be_other;
    if (!is_followed() && !other.is_followed()) {
        if (number == other.number) return changed;
        Number both;
        if (is_near(number.offset) && is_near(other.number.offset) &&
            is_near(number.offset - other.number.offset)) {
            both.offset = number.offset;
            both.stride = std::gcd(std::gcd(number.stride, other.number.stride),
                                   static_cast<int32_t>(number.offset - other.number.offset));
        }
        changed = changed || both != number;
        number = both;
        return changed;
    }
    if (!closes_loop) return add_all(other) || changed;
    for (const Pointer pointer : other.pointers) {
        if (!add(pointer)) continue;
        changed = true;
        const auto is_sibling = [&](Pointer old) { return old.node == pointer.node && !old.is_vague; };
        if (!pointer.is_vague && std::ranges::count_if(pointers, is_sibling) > most_offsets_in_loop)
            add(widened(pointers, pointer));
    }
    return changed;
}

// Any word that was loaded counts as a pointer, so either side of a sum may be the real one.
Value Value::plus(const Value& other) const {
    if (!is_followed() && !other.is_followed()) return of(number.plus(other.number));
    if (!is_followed()) return other.plus(*this);
    Value sum = moved(other.number.offset, std::abs(other.number.stride));
    if (other.is_followed()) sum.join(other.moved(0, 1), false);
    return sum;
}

Value Value::moved(int64_t distance, uint64_t stride) const {
    if (distance == 0 && stride == 0) return *this;
    if (!is_followed()) return of(stride == 0 ? number.plus({distance, 0, 0}) : Number());
    Value result{{}, {}, may_be_other};
    for (const Pointer pointer : pointers) result.add(pointer.moved(distance, stride));
    return result;
}

Value Value::vague() const {
    Value result;
    for (const Pointer pointer : pointers) result.add(pointer.vague());
    return result;
}

}  // namespace mi::code
