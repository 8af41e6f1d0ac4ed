// Scratch memory: mappings that last for one snapshot and need no malloc or locks. Only one thread may use
// these functions at a time: the one that takes the snapshot, the helper process, or the copy. It is all
// released at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

#include "system/range.h"

namespace mi::system {

inline constexpr int exit_out_of_memory = 3;

// Zeroed memory; null if refused.
void* try_map_scratch(size_t size);

// Maps memory, or enlarges and perhaps moves it. A refusal ends the process with exit_out_of_memory, so
// this is only for the helper and the copy.
void* grow_scratch(void* memory, size_t size);

std::span<const Range> scratch_ranges();
void release_all_scratch();

template <class T>
T* scratch_array(size_t count) {
    return static_cast<T*>(grow_scratch(nullptr, count * sizeof(T) + 1));
}

template <class T>
class ScratchVector {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    void reserve(size_t count) {
        if (count <= capacity_) return;
        constexpr size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
        const size_t bytes = page_up(std::max(count, 2 * capacity_) * size);
        data_ = static_cast<T*>(grow_scratch(data_, bytes));
        capacity_ = bytes / size;
    }
    // New elements are zero, unless the vector was longer before.
    void resize(size_t count) {
        reserve(count);
        size_ = count;
    }
    T& push_back(const T& value) {
        resize(size_ + 1);
        return data_[size_ - 1] = value;
    }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }
    T& back() const { return data_[size_ - 1]; }
    T& operator[](size_t index) const { return data_[index]; }

private:
    T* data_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

// Returns the element whose `range` contains `address`, or null. The elements must be sorted and must not
// overlap.
template <class T>
T* find_by_address(const ScratchVector<T>& sorted, uintptr_t address) {
    T* found = std::partition_point(sorted.begin(), sorted.end(),
                                    [address](const T& each) { return each.range.end <= address; });
    return found != sorted.end() && found->range.contains(address) ? found : nullptr;
}

// Returns the elements that overlap `range`, under the same conditions.
template <class T>
std::span<const T> overlapping(const ScratchVector<T>& sorted, Range range) {
    const T* first = std::partition_point(sorted.begin(), sorted.end(),
                                          [range](const T& each) { return each.range.end <= range.begin; });
    return {first, std::partition_point(first, static_cast<const T*>(sorted.end()),
                                        [range](const T& each) { return each.range.begin < range.end; })};
}

}  // namespace mi::system
