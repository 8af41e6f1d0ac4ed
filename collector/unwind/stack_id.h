// A stack is known by the id of its innermost frame. These are the ranges of ids.
#pragma once

#include <cstdint>

namespace mi::unwind {

using StackId = uint32_t;
inline constexpr int stack_id_bits = 24;
inline constexpr StackId no_stack = 0;

// The lasting frames of complete stacks have ids below this. The ids from here to first_counted_stack are
// reserved for shortened stacks.
inline constexpr StackId whole_stack_limit = StackId{6} << (stack_id_bits - 3);
inline constexpr StackId first_counted_stack = StackId{7} << (stack_id_bits - 3);

// Marks the blocks that the loader allocates on the profiler's behalf.
inline constexpr StackId profilers_stack = (StackId{1} << stack_id_bits) - 1;
// Marks the blocks that a runtime allocates to describe its heap. The ids of real stacks are below this.
inline constexpr StackId overhead_stack = profilers_stack - 1;

constexpr bool is_counted(StackId id) { return id >= first_counted_stack && id < overhead_stack; }

}  // namespace mi::unwind
