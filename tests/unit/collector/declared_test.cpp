// A runtime's description of its heap.
#include <gtest/gtest.h>

#include <memory>
#include <mutex>
#include <vector>

#include "declared/description.h"

namespace mi::declared {
namespace {

TEST(Description, IsClearedWhileAForkHoldsTheRegionsLockAndThenUsedAgain) {
    constexpr auto kind = Description::Kind::object;
    const auto description = std::make_unique<Description>();
    for (uint64_t key = 1; key < 5000; key++)
        ASSERT_TRUE(description->append({kind, key, {key, ~key, key << 40}}));
    {
        const std::lock_guard guard(system::regions_lock());
        description->clear();
    }
    description->append({kind, 7, {0, 8, 0}});
    description->append({kind, 9, {0, 8, 1}});

    std::vector<uint64_t> numbers;
    description->for_each(kind, [&](const Description::Entry& entry) {
        numbers.insert(numbers.end(), {entry.at, entry.values[0], entry.values[1], entry.values[2]});
    });
    EXPECT_EQ(numbers, (std::vector<uint64_t>{7, 0, 8, 0, 9, 0, 8, 1}));
}

}  // namespace
}  // namespace mi::declared
