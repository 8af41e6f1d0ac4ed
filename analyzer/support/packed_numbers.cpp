#include "support/packed_numbers.h"

#include <algorithm>

namespace mi {

void PackedNumbers::append(const PackedNumbers& other, size_t begin, size_t end) {
    while (begin < end) {
        const size_t count =
            std::min({end - begin, group_size - size_ % group_size, group_size - begin % group_size});
        uint64_t* values = &open_[size_ % group_size];
        if (begin / group_size == other.groups_.size()) {
            std::copy_n(&other.open_[begin % group_size], count, values);
        } else {
            const Group group = other.groups_[begin / group_size];
            const uint8_t* bytes = &other.bytes_[group.start + begin % group_size * group.width];
            for (size_t index = 0; index < count; index++)
                values[index] = value_in(group, bytes + index * group.width);
        }
        begin += count;
        if ((size_ += count) % group_size == 0) close_group();
    }
}

void PackedNumbers::close_group() {
    uint64_t least = UINT64_MAX, most = 0;
    for (const uint64_t value : open_) {
        least = std::min(least, value);
        most = std::max(most, value);
    }
    const size_t width = (std::bit_width(most - least) + 7) / 8;
    const size_t start = groups_.size() == 0 ? 0 : bytes_.size() - sizeof(uint64_t);
    groups_.push_back({least, start, width});
    bytes_.resize(start + group_size * width + sizeof(uint64_t));
    uint8_t* next = bytes_.data() + start;
    for (size_t index = 0; index < group_size && width != 0; index++, next += width) {
        const uint64_t difference = open_[index] - least;
        std::memcpy(next, &difference, sizeof difference);
    }
    std::memset(next, 0, sizeof(uint64_t));
}

size_t PackedNumbers::upper_bound(size_t begin, size_t end, uint64_t value) const {
    while (begin < end) {
        const size_t middle = begin + (end - begin) / 2;
        (*this)[middle] > value ? end = middle : begin = middle + 1;
    }
    return begin;
}

}  // namespace mi
