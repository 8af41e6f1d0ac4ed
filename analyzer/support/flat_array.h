// Arrays for values that come by the million and whose count is not known beforehand.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace mi {

// Grows by realloc, which remaps a large block. Unlike a vector it never holds two copies of its contents,
// and its spare capacity is never touched.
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
    ~FlatArray() { std::free(values_); }

    void push_back(Value value) {
        if (size_ == capacity_) grow();
        values_[size_++] = value;
    }

    size_t size() const { return size_; }
    Value& back() { return values_[size_ - 1]; }
    const Value& operator[](size_t index) const { return values_[index]; }
    std::span<const Value> span() const { return {values_, size_}; }

private:
    void grow() {
        const size_t capacity = capacity_ + capacity_ / 4 + 64;
        void* moved = std::realloc(values_, capacity * sizeof(Value));
        if (moved == nullptr) throw std::bad_alloc();
        values_ = static_cast<Value*>(moved);
        capacity_ = capacity;
    }

    Value* values_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

// 64-bit numbers of which nearly all fit in `Small`. The others go to a side table.
template <class Small>
class PackedNumbers {
public:
    void push_back(uint64_t value) {
        if (value >= escape) large_.push_back({small_.size(), value});
        small_.push_back(static_cast<Small>(std::min(value, escape)));
    }

    uint64_t operator[](size_t index) const {
        if (small_[index] != escape) return small_[index];
        const auto large = large_.span();
        const auto before = [index](const Large& entry) { return entry.index < index; };
        return std::partition_point(large.begin(), large.end(), before)->value;
    }

private:
    struct Large {
        size_t index;
        uint64_t value;
    };
    static constexpr uint64_t escape = std::numeric_limits<Small>::max();

    FlatArray<Small> small_;
    FlatArray<Large> large_;
};

}  // namespace mi
