#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "support/large_blocks.h"

namespace mi {

// For values that come by the million, and whose count is not known beforehand. A large one grows by
// remapping. Unlike a vector it never holds two copies, and its spare capacity is never touched.
template <class Value>
class FlatArray {
    static_assert(std::is_trivially_copyable_v<Value>);

public:
    FlatArray() = default;
    FlatArray(FlatArray&& other) noexcept { *this = std::move(other); }
    FlatArray& operator=(FlatArray&& other) noexcept {
        std::swap(values_, other.values_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
        return *this;
    }
    ~FlatArray() { free_block(values_); }

    void push_back(Value value) {
        if (size_ == capacity_) [[unlikely]]
            grow(size_ + 1);
        values_[size_++] = value;
    }
    // New values are not set.
    void resize(size_t size) {
        if (size > capacity_) grow(size);
        size_ = size;
    }

    size_t size() const { return size_; }
    Value* data() { return values_; }
    Value& back() { return values_[size_ - 1]; }
    const Value& operator[](size_t index) const { return values_[index]; }
    std::span<const Value> span() const { return {values_, size_}; }

private:
    [[gnu::noinline]] void grow(size_t least) {
        const size_t capacity = std::max(least, capacity_ + capacity_ / 2 + 64);
        values_ = static_cast<Value*>(grow_block(values_, size_ * sizeof(Value), capacity * sizeof(Value)));
        capacity_ = capacity;
    }

    Value* values_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

}  // namespace mi
