// Finds the lengths of containers that keep a pointer, a length and a capacity side by side, or that keep
// those numbers in a header in their block. The scan knows no types, so it goes by shape: the capacity
// divides the block's size, and the length is smaller. The analyzer uses such a number only where a type
// confirms that it is a length.
#pragma once

#include <cstring>
#include <iterator>
#include <utility>

#include "scan/address_space.h"

namespace mi::scan {

// Where a container keeps its numbers, as byte offsets from its pointer.
struct LengthLayout {
    int length, capacity;
    int start = 0;  // the index of a ring's first element
    int width = 8;
    int flag_bits = 0;    // below the length
    uint64_t header = 0;  // in the block, before the elements
};

class Lengths {
public:
    // A bit for each layout that the numbers around a pointer fit.
    using Layouts = uint16_t;

    // The pointer lies at `place` in `range`, and no capacity can exceed `largest_block`. Set `counts_full`
    // to report full containers too. That is needed where block sizes are rounded up, since only the length
    // then shows that a container is full.
    [[gnu::always_inline]] static Layouts layouts_around(uintptr_t place, system::Range range,
                                                         uint64_t largest_block, bool counts_full) {
        Layouts fitting = 0;
#pragma GCC unroll 8
        for (size_t index = 0; index < std::size(layouts); index++) {
            const LengthLayout& layout = layouts[index];
            const auto [first, last] = std::minmax({layout.capacity, layout.length, layout.start});
            if (place + first < range.begin || place + last + layout.width > range.end) continue;
            const uint64_t capacity = number_at(place + layout.capacity, layout.width);
            if (capacity + counts_full >= smallest_capacity && capacity <= largest_block &&
                number_at(place + layout.length, layout.width) >> layout.flag_bits < capacity + counts_full &&
                (layout.start == 0 || number_at(place + layout.start, layout.width) < capacity))
                fitting |= 1U << index;
        }
        // Qt 6 has pointers to the header and to the first element, and then the length.
        if (place + 3 * word <= range.end && system::word_at(place + 2 * word) <= largest_block &&
            system::word_at(place + word) - system::word_at(place) - qt6_header <= largest_block)
            fitting |= qt6_list;
        // libc++'s deque has four pointers into its map of chunks, and then its first index and its length.
        if (place + 6 * word <= range.end &&
            system::word_at(place + 3 * word) - system::word_at(place) <= largest_block &&
            system::word_at(place + word) - system::word_at(place) <= largest_block &&
            system::word_at(place + 2 * word) - system::word_at(place) <= largest_block)
            fitting |= libcxx_deque;
        return fitting;
    }

    // Calls `visit(distance, number)` for the numbers of those layouts whose capacity fits the block, of
    // which the last `rounding` bytes may be extra.
    template <class Visit>
    static void for_each(Layouts fitting, uintptr_t place, system::Range block, uint64_t rounding,
                         const AddressSpace& space, Visit visit) {
        const uint64_t into = system::word_at(place) - block.begin;
        uint64_t visited = 0;
        for (const LengthLayout& layout : layouts) {
            const bool fits = (fitting >> (&layout - layouts) & 1) != 0;
            if (!fits || (into != 0 && into != layout.header) || block.size() <= layout.header) continue;
            const uint64_t room = block.size() - layout.header;
            const uint64_t capacity = number_at(place + layout.capacity, layout.width);
            // Where a ring's elements lie matters only if they can hold pointers.
            const uint64_t least = capacity * (layout.start != 0 ? sizeof(void*) : 1);
            if (room < least || room % least > rounding) continue;
            for (const int distance : {layout.start, layout.length}) {
                const uint64_t bit = uint64_t{1} << (distance + 32);
                if (distance != 0 && (std::exchange(visited, visited | bit) & bit) == 0)
                    visit(distance, number_at(place + distance, layout.width));
            }
        }
        if ((fitting & libcxx_deque) != 0 && into == 0 &&
            block.end - system::word_at(place + 3 * word) <= rounding) {
            constexpr uint64_t most_per_chunk = 4096;
            const uint64_t room = block.size() / word * most_per_chunk;
            const uint64_t first = system::word_at(place + 4 * word),
                           length = system::word_at(place + 5 * word);
            if (first <= room && length <= room - first) {
                visit(4 * word, first);
                visit(5 * word, length);
            }
        }
        if ((fitting & qt6_list) == 0 || into != 0 || block.size() <= qt6_header) return;
        const uint64_t length = system::word_at(place + 2 * word),
                       capacity = system::word_at(
                           system::address_of(space.peek({block.begin + word, block.begin + 2 * word})));
        if (length < capacity && capacity <= (block.size() - qt6_header) / word &&
            system::word_at(place + word) <= block.end)
            visit(2 * word, length);
    }

    // Calls `visit(offset, number)` for the length in the header of Qt 5's QVector, or the bounds in that of
    // its QList. Both start with a count of references.
    template <class Visit>
    [[gnu::always_inline]] static void for_each_in_header(system::Range block, uint64_t rounding,
                                                          Visit visit) {
        constexpr uint64_t vector_header = 24, list_header = 16;
        if (block.size() <= vector_header) return;
        const auto number = [block](int offset) { return number_at(block.begin + offset, 4); };
        const uint64_t vector_room = number(8) & INT32_MAX;
        if (system::word_at(block.begin + 2 * word) == vector_header && number(4) < vector_room &&
            vector_room <= (block.size() - vector_header) / word) {
            visit(4, number(4));
        } else if (block.size() - (list_header + number(4) * word) <= rounding && number(8) <= number(12) &&
                   number(12) <= number(4) && number(12) - number(8) < number(4)) {
            visit(8, number(8));
            visit(12, number(12));
        }
    }

private:
    static constexpr uint64_t word = sizeof(void*), qt6_header = 16;
    static constexpr Layouts qt6_list = 1 << 14, libcxx_deque = 1 << 15;  // above those of `layouts`
    // With a capacity of 1, any flag next to a null pointer would look like an empty container.
    static constexpr uint64_t smallest_capacity = 2;

    static constexpr LengthLayout layouts[] = {
        {.length = 8, .capacity = 16},                             // Boost's vector
        {.length = 16, .capacity = 8},                             // Rust's Vec before 1.67
        {.length = 8, .capacity = -8},                             // and since
        {.length = -8, .capacity = 8, .start = -16},               // its VecDeque before 1.67
        {.length = 16, .capacity = -8, .start = 8},                // and since
        {.length = -8, .capacity = 8, .flag_bits = 1},             // Abseil's InlinedVector
        {.length = 8, .capacity = 12, .width = 4},                 // GLib's arrays
        {.length = -8, .capacity = -4, .width = 4, .header = 8}};  // Protocol Buffers' repeated fields

    [[gnu::always_inline]] static uint64_t number_at(uintptr_t place, int width) {
        uint64_t number = 0;
        memcpy(&number, system::pointer_to(place), width);
        return number;
    }
};

}  // namespace mi::scan
