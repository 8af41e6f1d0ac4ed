// The analyzer's own containers, against the standard library's.
#include <gtest/gtest.h>

#include <random>

#include "graph/graph.h"
#include "graph/number_sets.h"
#include "support/packed_numbers.h"

namespace mi {
namespace {

TEST(PackedNumbers, KeepsValuesOfEveryWidth) {
    std::mt19937_64 random(1);
    std::vector<uint64_t> plain;
    PackedNumbers packed;
    for (int run = 0; run < 300; run++) {
        const uint64_t base = random() >> random() % 64, bits = random() % 65;
        for (uint64_t count = random() % 400; count > 0; count--)
            packed.push_back(plain.emplace_back(base + (bits == 0 ? 0 : random() >> (64 - bits))));
    }
    ASSERT_EQ(packed.size(), plain.size());
    for (size_t index = 0; index < plain.size(); index++) ASSERT_EQ(packed[index], plain[index]) << index;

    PackedNumbers copy;
    for (size_t begin = 0, end = 0; begin < plain.size(); begin = end) {
        copy.append(packed, begin, end = std::min(plain.size(), begin + random() % 300));
        if (end < plain.size()) copy.push_back(plain[end++]);
    }
    ASSERT_EQ(copy.size(), plain.size());
    for (size_t index = 0; index < plain.size(); index++) ASSERT_EQ(copy[index], plain[index]) << index;
}

TEST(PackedNumbers, FindsAnUpperBound) {
    PackedNumbers packed;
    for (uint64_t value = 0; value < 1000; value++) packed.push_back(value / 3 * 10);
    EXPECT_EQ(packed.upper_bound(0, 1000, 25), 9);
    EXPECT_EQ(packed.upper_bound(500, 1000, 25), 500);
    EXPECT_EQ(packed.upper_bound(0, 1000, 9999), 1000);
}

TEST(NumberSets, SumsTheWeightsOfEachSet) {
    std::mt19937_64 random(1);
    std::vector<uint64_t> weights(1000);
    std::ranges::generate(weights, random);
    NumberSets sets(weights.size());
    std::vector<NumberSets::Id> ids{NumberSets::empty};
    for (int step = 0; step < 300; step++)
        ids.push_back(sets.united(sets.united(ids[random() % ids.size()], ids[random() % ids.size()]),
                                  sets.single(random() % weights.size())));
    const std::vector<uint64_t> sums = sets.sums(ids, weights);
    for (size_t index = 0; index < ids.size(); index++) {
        uint64_t sum = 0;
        for (const uint32_t member : sets.members(ids[index])) sum += weights[member];
        EXPECT_EQ(sums[index], sum);
    }
}

TEST(Bits, BehavesLikeAVectorOfBool) {
    std::mt19937 random(1);
    std::vector<bool> plain;
    Bits bits;
    for (int step = 0; step < 2000; step++) {
        const size_t number = random() % 200;
        if (step % 10 == 0) {
            plain.resize(number);
            bits.resize(number);
        } else if (step % 10 == 1) {
            plain.flip();
            bits.flip();
        } else if (number < plain.size()) {
            bits[number] = plain[number] = random() % 2 == 0;
        } else {
            plain.push_back(true);
            bits.push_back(true);
        }
        std::vector<Node> members;
        for (Node index = 0; index < plain.size(); index++) {
            if (plain[index]) members.push_back(index);
        }
        ASSERT_EQ(members_of(bits), members);
        ASSERT_EQ(bits.count(number), std::ranges::lower_bound(members, number) - members.begin());
    }
}

}  // namespace
}  // namespace mi
