// One worker's cache for scattered reads. A few whole pages serve reads that go through a region in order,
// and many short lines serve those that return to the same blocks.
#pragma once

#include <cstring>
#include <utility>

#include "system/range.h"

namespace mi::replica {

// It starts as zeroes.
class PeekCache {
public:
    static constexpr size_t longest = 5 * system::page_size;

    // `fetch(page, bytes)` reads a page. The result stays until the next call.
    template <class Fetch>
    const char* read(system::Range range, Fetch fetch) {
        const uintptr_t unit = range.size() <= most_in_lines ? line_size : system::page_size;
        for (uintptr_t at = range.begin & ~(unit - 1); at < range.end; at += unit) {
            const char* bytes = unit == line_size ? line_at(at, fetch) : page_at(at, fetch);
            const system::Range part = range.within({at, at + unit});
            if (part.size() == range.size()) return bytes + (part.begin - at);
            memcpy(joined_ + (part.begin - range.begin), bytes + (part.begin - at), part.size());
        }
        return joined_;
    }

private:
    static constexpr size_t line_size = 128, most_in_lines = 4 * line_size, ways = 4, set_bits = 10,
                            page_count = 16;

    struct Set {
        uintptr_t addresses[ways];
        size_t next;
        char lines[ways][line_size];
    };

    template <class Fetch>
    const char* page_at(uintptr_t page, Fetch fetch) {
        const size_t index = page / system::page_size % page_count;
        if (std::exchange(page_addresses_[index], page) != page) fetch(page, pages_[index]);
        return pages_[index];
    }

    template <class Fetch>
    const char* line_at(uintptr_t line, Fetch fetch) {
        Set& set = sets_[line * 0x9e3779b97f4a7c15 >> (64 - set_bits)];
        for (size_t way = 0; way < ways; way++) {
            if (set.addresses[way] == line) return set.lines[way];
        }
        const size_t way = set.next++ % ways;
        set.addresses[way] = line;
        memcpy(set.lines[way], page_at(system::page_down(line), fetch) + line % system::page_size, line_size);
        return set.lines[way];
    }

    Set sets_[size_t{1} << set_bits];
    uintptr_t page_addresses_[page_count];
    alignas(sizeof(void*)) char pages_[page_count][system::page_size];
    char joined_[longest];
};

}  // namespace mi::replica
