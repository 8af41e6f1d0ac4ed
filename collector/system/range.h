// Addresses as numbers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "arch/system/cpu.h"

namespace mi::system {

struct Range {
    uintptr_t begin = 0;
    uintptr_t end = 0;

    bool empty() const { return end <= begin; }
    uintptr_t size() const { return empty() ? 0 : end - begin; }
    bool contains(uintptr_t address) const { return address >= begin && address < end; }
    bool covers(Range other) const { return other.begin >= begin && other.end <= end; }
    Range within(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
};

constexpr uintptr_t page_down(uintptr_t address) { return address & ~(page_size - 1); }
constexpr uintptr_t page_up(uintptr_t address) { return page_down(address + page_size - 1); }

inline uintptr_t address_of(const volatile void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

template <class T = void>
T* pointer_to(uintptr_t address) {
    return reinterpret_cast<T*>(address);
}

inline uintptr_t word_at(uintptr_t address) { return *pointer_to<const uintptr_t>(address); }

// Starts to fetch `range` into the cache. It never faults, and makes no page resident.
inline void prefetch(Range range) {
    for (uintptr_t at = range.begin; at < range.end; at += cache_line) __builtin_prefetch(pointer_to(at));
}

}  // namespace mi::system
