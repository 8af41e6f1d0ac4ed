// What the walk knows of a register or a word of memory: the followed pointers that it may hold, or else what
// kind of number it is. Numbers matter because they give an array's stride:
//
//     lea (%rsi,%rsi,2),%rax       rax = 3x
//     mov 16(%rdi,%rax,8),%rdi     reads the argument at 16 + 24x
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace mi::code {

// A node stands for some of the pointers that a function sees: an argument, or all that one instruction
// loads.
using NodeId = uint32_t;
inline constexpr NodeId frame_node = 0;   // the stack pointer at the function's entry
inline constexpr NodeId vector_node = 1;  // the vector registers, as if they were memory
inline constexpr NodeId first_argument_node = 2;
// Six arguments are in registers. The seventh stands for a pointer to those that are passed on the stack.
inline constexpr int argument_count = 7;
inline constexpr int stack_arguments = 6;
inline constexpr NodeId first_loaded_node = first_argument_node + argument_count;

// `offset` bytes from where the node points, give or take any number of strides.
struct Pointer {
    NodeId node = 0;
    // It is only known to come from the node somehow: it may be that pointer, one behind it, or neither.
    bool is_vague = false;
    uint32_t stride = 0;
    int32_t offset = 0;
    bool descends = false;  // with a stride: the loop starts at `offset` and goes down

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const Pointer&) const = default;
    bool is_exact() const { return !is_vague && stride == 0; }
    Pointer moved(int64_t distance, uint64_t other_stride = 0) const;
    Pointer vague() const;
};

// offset + stride * x, for an unknown whole x. Numbers with the same name, other than 0, have the same x.
struct Number {
    int64_t offset = 0;
    int32_t stride = 1;
    uint32_t name = 0;

    bool operator==(const Number&) const = default;
    bool is_constant() const { return stride == 0; }
    Number plus(Number other) const;
    Number times(int64_t factor) const;
};

struct Value {
    std::vector<Pointer> pointers;  // sorted
    Number number;                  // says nothing if there are pointers
    bool may_be_other = true;       // it may also hold something other than `pointers`

    static Value of(Number number) { return {{}, number, true}; }
    static Value constant(int64_t number) { return of(Number{number, 0, 0}); }
    static Value of(Pointer pointer) { return {{pointer}, {}, false}; }

    bool is_followed() const { return !pointers.empty(); }
    // The one place that it certainly points at, or null.
    const Pointer* certain() const {
        return pointers.size() == 1 && !may_be_other && pointers[0].is_exact() ? pointers.data() : nullptr;
    }

    // Each of these returns whether the value has changed.
    bool add(Pointer pointer);
    bool add_all(const Value& other);
    // Where two paths meet. At the head of a loop, a pointer that keeps moving gets a stride.
    bool join(const Value& other, bool closes_loop);

    Value plus(const Value& other) const;
    Value moved(int64_t distance, uint64_t stride = 0) const;
    Value vague() const;
};

}  // namespace mi::code
