// What a snapshot says about contents: which blocks are equal, and how long strings are.
#include <gmock/gmock.h>

#include <set>

#include "harness.h"

namespace mi::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Words of_size(const Path& snapshot, size_t size, const std::string& attribute) {
    return attributes(snapshot, "//o[@n=" + std::to_string(size) + "]/@" + attribute);
}

std::vector<size_t> group_sizes(const Path& snapshot, size_t size) {
    const Words groups = of_size(snapshot, size, "d");
    std::vector<size_t> sizes;
    for (const std::string& group : std::set(groups.begin(), groups.end()))
        sizes.push_back(attributes(snapshot, "//o[@d=" + group + "]/@a").size());
    return sizes;
}

TEST(Contents, EqualBlocksShareAGroup) {
    const Path snapshot = snapshot_of({"contents", "equal_blocks"});
    validate(snapshot);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_THAT(group_sizes(snapshot, 1001), UnorderedElementsAre(3, 2));
    EXPECT_THAT(group_sizes(snapshot, 1002), IsEmpty());
    EXPECT_THAT(group_sizes(snapshot, 15), IsEmpty());
    EXPECT_THAT(group_sizes(snapshot, (64 << 20) + 1), ElementsAre(3));
    EXPECT_EQ(attributes(snapshot, "//o[@absent > 50000000]/@a").size(), 3) << "comparing touches no page";
    EXPECT_THAT(group_sizes(snapshot, 20001), IsEmpty()) << "they differ where the copy cannot see";
}

TEST(Contents, StringsStateTheirLength) {
    const Path snapshot = snapshot_of({"contents", "strings"});
    validate(snapshot);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_THAT(of_size(snapshot, 2001, "u"), ElementsAre("11"));
    EXPECT_THAT(of_size(snapshot, 4004, "u"), ElementsAre("42"));
    EXPECT_THAT(of_size(snapshot, 8012, "u"), ElementsAre("124"));
    EXPECT_THAT(of_size(snapshot, 2004, "u"), ElementsAre("1"));
    EXPECT_THAT(of_size(snapshot, 2005, "u"), IsEmpty());
    EXPECT_THAT(of_size(snapshot, 5'000'001, "u"), ElementsAre("70001"));
    EXPECT_THAT(group_sizes(snapshot, 2006), ElementsAre(2));
    EXPECT_THAT(group_sizes(snapshot, 512), IsEmpty());
}

}  // namespace
}  // namespace mi::test
