// What the summary says about glibc's free memory, against what following its advice returns.
#include <gmock/gmock.h>

#include <regex>

#include "outside.h"

namespace mi::test {
namespace {

using testing::HasSubstr;
using testing::Not;

double anonymous_bytes(const Process& program) {
    const std::string totals = read_file("/proc/" + std::to_string(program.id()) + "/smaps_rollup");
    return 1024.0 * std::stod(totals.substr(totals.find("Anonymous:") + 10));
}

// Huge pages would fill in what is untouched.
Launch with(const Environment& settings, const Path& glibc = {}) {
    Launch launch = bare({.settings = settings, .glibc = glibc});
    launch.settings["NO_HUGE_PAGES"] = "1";
    return launch;
}

std::string opening_of(const Path& snapshot) { return text_from({"summary", snapshot}, "/suspects"); }

class Trimming : public testing::TestWithParam<const char*> {};

TEST_P(Trimming, ReturnsWhatTheSummarySays) {
    for (const Path& glibc : {Path(), other_glibc()}) {
        Profiled program({"free_space", GetParam()}, with({}, glibc));
        const Path snapshot = attached(program.id());
        const double before = anonymous_bytes(program);
        ASSERT_EQ(program.ask(), "trimmed");
        const double returned = before - anonymous_bytes(program);
        EXPECT_NEAR(number_from({"summary", snapshot}, "/allocator/trimmable"), returned,
                    returned / 100 + 65536);
        EXPECT_THAT(text_from({"summary", snapshot}, "/suspects/0"),
                    HasSubstr("malloc_trim(0) would return"));
        EXPECT_LE(number_from({"summary", attached(program.id())}, "/allocator/trimmable"), 65536);
    }
}

INSTANTIATE_TEST_SUITE_P(, Trimming,
                         testing::Values("wide_holes", "narrow_holes", "mixed_holes", "fast_bins",
                                         "many_arenas", "long_tops", "large_blocks"),
                         [](const auto& each) { return each.param; });

TEST(Pins, AreNamedAndNoSettingIsAdvisedAgainstThem) {
    const std::string opening = opening_of(attached_to({"free_space", "narrow_holes"}, with({})));
    EXPECT_THAT(opening, testing::ContainsRegex("live blocks, above all Survivor \\(16,66. objects\\)"));
    EXPECT_THAT(opening, Not(HasSubstr("MALLOC_")));
}

class Advice : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(Advice, HalvesTheProcess) {
    const auto [scenario, expected] = GetParam();
    const Profiled before({"free_space", scenario}, with({}));
    const std::string opening = opening_of(attached(before.id()));
    std::smatch advice;
    ASSERT_TRUE(
        std::regex_search(opening, advice, std::regex("(MALLOC_[A-Z_]+|GLIBC_TUNABLES)=([a-z.=]*[0-9]+)")))
        << opening;
    EXPECT_EQ(advice[1], expected);
    const Profiled after({"free_space", scenario}, with({{advice[1], advice[2]}}));
    EXPECT_LT(anonymous_bytes(after), anonymous_bytes(before) / 2);
}

INSTANTIATE_TEST_SUITE_P(, Advice,
                         testing::Values(std::pair{"many_arenas", "MALLOC_ARENA_MAX"},
                                         std::pair{"only_fast_bins", "GLIBC_TUNABLES"},
                                         std::pair{"long_tops", "MALLOC_TRIM_THRESHOLD_"},
                                         std::pair{"large_blocks", "MALLOC_MMAP_THRESHOLD_"}),
                         [](const auto& each) { return each.param.first; });

TEST(Arenas, HaveATableWhereSeveralKeepMuch) {
    const Path snapshot = attached_to({"free_space", "many_arenas"}, with({}));
    EXPECT_EQ(attributes(snapshot, "//arena/@threads"), Words(9, "1"));
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}),
                testing::AllOf(HasSubstr("Trimmable  Arena"), HasSubstr("7 more arenas")));
}

TEST(APreloadedProgram, IsPointedToAttach) {
    const Path snapshot = snapshot_of({"free_space", "narrow_holes"});
    EXPECT_EQ(text_from({"summary", snapshot}, "/allocator/name"), "jemalloc");
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), HasSubstr("--attach"));
}

}  // namespace
}  // namespace mi::test
