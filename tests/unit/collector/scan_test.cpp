// The copy's fast paths against their plain equivalents.
#include <gtest/gtest.h>

#include <charconv>
#include <numeric>
#include <random>
#include <vector>

#include "format/digits.h"
#include "scan/candidates.h"

namespace mi {
namespace {

TEST(Digits, AgreeWithToChars) {
    std::vector<uint64_t> values(200'000);
    std::iota(values.begin(), values.end(), 0);
    for (uint64_t power = 10, digits = 1; digits < 20; power *= 10, digits++)
        values.insert(values.end(), {power - 1, power, power + 1});
    std::mt19937_64 random(1);
    for (int shift = 0; shift < 64; shift++) {
        values.insert(values.end(), {UINT64_MAX >> shift, uint64_t{1} << shift});
        for (int round = 0; round < 5000; round++) values.push_back(random() >> shift);
    }
    for (const uint64_t value : values) {
        char ours[32], theirs[32];
        ASSERT_EQ(std::string_view(ours, format::put_decimal(ours, value)),
                  std::string_view(theirs, std::to_chars(theirs, std::end(theirs), value).ptr));
        ASSERT_EQ(std::string_view(ours, format::put_hexadecimal(ours, value)),
                  std::string_view(theirs, std::to_chars(theirs, std::end(theirs), value, 16).ptr));
    }
}

TEST(Candidates, AreTheAlignedWordsWithinTheBounds) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 2000; round++) {
        const uintptr_t one = random() >> random() % 64, other = random() >> random() % 64;
        const uintptr_t lowest = std::min(one, other), highest = std::max(one, other);
        const uintptr_t edges[] = {0,           lowest - 1,         lowest,     highest,
                                   highest + 1, lowest ^ INT64_MIN, UINTPTR_MAX};
        std::vector<uintptr_t> words(1000);
        for (uintptr_t& word : words)
            word = random() % 2 == 0 ? edges[random() % std::size(edges)] : random();

        const uintptr_t first = system::address_of(words.data());
        const system::Range range{first + random() % 100, first + random() % (words.size() * sizeof first)};
        std::vector<uintptr_t> expected, found;
        for (const uintptr_t& word : words) {
            const uintptr_t at = system::address_of(&word);
            if (range.covers({at, at + sizeof word}) && word >= lowest && word <= highest)
                expected.push_back(at);
        }
        const system::ValueBounds bounds{lowest, highest - lowest};
        scan::Candidates(bounds).for_each_in(range, [&](uintptr_t at) { found.push_back(at); });
        ASSERT_EQ(found, expected);
        ASSERT_EQ(system::fastest_word_filter()(first, bounds), system::filter_words_singly(first, bounds));
    }
}

}  // namespace
}  // namespace mi
