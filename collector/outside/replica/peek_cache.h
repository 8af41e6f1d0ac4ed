// One worker's cache for scattered reads. A few whole pages serve reads that go through a region in order,
// and many short lines serve those that return to the same blocks.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "system/range.h"

namespace mi::replica {

// It starts as zeroes.
class PeekCache {
public:
    static constexpr size_t longest = 5 * system::page_size;

    // `fetch(range, bytes)` reads a page, or a part of one; for a part it may refuse by returning false. The
    // result stays until the next call.
    template <class Fetch>
    const char* read(system::Range range, Fetch fetch) {
        const uintptr_t unit = range.size() <= most_in_lines ? line_size : system::page_size;
        for (uintptr_t at = range.begin & ~(unit - 1); at < range.end; at += unit) {
            const char* bytes = unit == line_size ? line_at(at, range.end, fetch) : page_at(at, fetch);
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
        if (std::exchange(page_addresses_[index], page) != page)
            fetch({page, page + system::page_size}, pages_[index]);
        return pages_[index];
    }

    // A miss far from the last one reads only the lines up to `end`, which takes half the time of a page.
    template <class Fetch>
    const char* fetch_line(uintptr_t line, uintptr_t end, Fetch fetch) {
        const uintptr_t page = system::page_down(line);
        if (last_lines_.contains(line)) return lines_ + (line - last_lines_.begin);
        const bool is_near =
            page - std::exchange(last_missed_page_, page) + system::page_size <= 2 * system::page_size;
        if (!is_near && page_addresses_[page / system::page_size % page_count] != page) {
            last_lines_ = {line,
                           std::min((end + line_size - 1) & ~(line_size - 1), page + system::page_size)};
            if (fetch(last_lines_, lines_)) return lines_;
            last_lines_ = {};
        }
        return page_at(page, fetch) + line % system::page_size;
    }

    template <class Fetch>
    const char* line_at(uintptr_t line, uintptr_t end, Fetch fetch) {
        Set& set = sets_[line * 0x9e3779b97f4a7c15 >> (64 - set_bits)];
        for (size_t way = 0; way < ways; way++) {
            if (set.addresses[way] == line) return set.lines[way];
        }
        const size_t way = set.next++ % ways;
        set.addresses[way] = line;
        memcpy(set.lines[way], fetch_line(line, end, fetch), line_size);
        return set.lines[way];
    }

    Set sets_[size_t{1} << set_bits];
    uintptr_t page_addresses_[page_count];
    alignas(sizeof(void*)) char pages_[page_count][system::page_size];
    char joined_[longest];
    uintptr_t last_missed_page_;
    system::Range last_lines_;
    char lines_[most_in_lines + line_size];
};

}  // namespace mi::replica
