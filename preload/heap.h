// What the allocation functions share.
#pragma once

#include <bit>

#include "ledger/resizing.h"
#include "system/range.h"
#include "unwind/capture.h"

namespace mi::preload {

// Whether the program's malloc is the one in this library. Known from start-up on.
inline constinit bool malloc_is_ours = false;

// The loader's code. A free that is called from there may mean that a module was unloaded.
struct LoaderCode {
    uintptr_t begin, size;
};
inline constinit LoaderCode loader_code{};

// Whether the malloc behind ours is glibc's.
inline constinit bool glibc_is_next = false;

// `alignment` is a power of two.
inline int alignment_flags(size_t alignment) { return std::countr_zero(alignment); }

inline size_t product_or_too_much(size_t count, size_t size) {
    size_t product = 0;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

// At start-up: notes which forms of operator new the program has replaced.
void examine_operator_new();

}  // namespace mi::preload
