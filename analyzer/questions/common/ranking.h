#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mi {

// Returns the `limit` numbers below `count` that have the highest scores, best first. The lower number wins a
// tie. Numbers for which `included` is false are left out.
template <class Included, class Score>
std::vector<uint32_t> best_of(size_t count, size_t limit, Included included, Score score) {
    const auto better = [&score](uint32_t a, uint32_t b) {
        const auto first = score(a), second = score(b);
        return first != second ? first > second : a < b;
    };
    std::vector<uint32_t> best;  // a heap with the worst on top
    for (uint32_t number = 0; number < count && limit > 0; number++) {
        if (!included(number) || (best.size() == limit && !better(number, best.front()))) continue;
        best.push_back(number);
        std::push_heap(best.begin(), best.end(), better);
        if (best.size() <= limit) continue;
        std::pop_heap(best.begin(), best.end(), better);
        best.pop_back();
    }
    std::sort_heap(best.begin(), best.end(), better);
    return best;
}

template <class Score>
std::vector<uint32_t> best_of(size_t count, size_t limit, Score score) {
    return best_of(
        count, limit, [](uint32_t) { return true; }, score);
}

}  // namespace mi
