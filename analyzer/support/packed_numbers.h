#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "support/flat_array.h"

namespace mi {

// A compressed array for numbers whose neighbours are similar, such as the addresses, sizes and stacks of a
// heap's blocks. Each group of values stores its minimum, and the differences from that in as few bytes as
// the largest needs.
class PackedNumbers {
public:
    void push_back(uint64_t value) {
        open_[size_++ % group_size] = value;
        if (size_ % group_size == 0) close_group();
    }

    // Quicker than pushing those values one by one.
    void append(const PackedNumbers& other, size_t begin, size_t end);

    [[gnu::always_inline]] uint64_t operator[](size_t index) const {
        if (index / group_size == groups_.size()) [[unlikely]]
            return open_[index % group_size];
        const Group& group = groups_[index / group_size];
        return value_in(group, &bytes_[group.start + index % group_size * group.width]);
    }

    size_t size() const { return size_; }

    // The first index in [begin, end) whose value is above `value`. The values in that range must be sorted.
    size_t upper_bound(size_t begin, size_t end, uint64_t value) const;

    template <class Archive>
    void archive(Archive& each) {
        each(groups_, bytes_, open_, size_);
    }

private:
    static_assert(std::endian::native == std::endian::little);
    static constexpr size_t group_size = 128;
    static constexpr uint64_t masks[] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};

    struct Group {
        uint64_t least;
        uint64_t start : 56;
        uint64_t width : 8;
    };

    [[gnu::always_inline]] static uint64_t value_in(const Group& group, const uint8_t* bytes) {
        uint64_t word = 0;
        std::memcpy(&word, bytes, sizeof word);
        return group.least + (word & masks[group.width]);
    }
    void close_group();

    FlatArray<Group> groups_;
    FlatArray<uint8_t> bytes_;  // with a word to spare at the end
    std::array<uint64_t, group_size> open_{};
    size_t size_ = 0;
};

}  // namespace mi
