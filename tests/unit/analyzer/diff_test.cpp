// Growth between snapshots, rules and suppressions, on snapshots made by hand.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "questions/diff/diff.h"
#include "questions/leaks/suppressions.h"
#include "sketch.h"
#include "support/text.h"

namespace mi::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using Words = std::vector<std::string>;

class Compare : public testing::Test {
protected:
    // Snapshots are ten seconds apart.
    std::string save(const Sketch& sketch, int number, int run = 1) const {
        std::string xml = sketch.xml();
        replace_all(xml, "run='1' number='1' epoch='0' time='0'",
                    fmt::format("run='{}' number='{}' epoch='{}' time='{}'", run, number, number - 1,
                                number * 10'000));
        replace_all(xml, "pid='70'", fmt::format("pid='{}'", 69 + run));
        return scratch.write(fmt::format("{}-{}.xml", run, number), xml);
    }

    static json diff_of(Words words) {
        words.insert(words.begin(), {"diff", "--json"});
        return json::parse(run_mi(words));
    }

    // Each as "name added freed delta".
    static Words rows_of(const Words& words) {
        const json answer = diff_of(words);
        Words rows;
        for (const json& row : answer.at("rows")) {
            rows.push_back(fmt::format("{} {} {} {}", row.at("name").get<std::string>(),
                                       row.at("added").get<int>(), row.at("freed").get<int>(),
                                       row.at("delta").get<int>()));
        }
        return rows;
    }

    static int status_of(const Words& words) { return execute(parse_command_line(words), Style{}).status; }

    Scratch scratch;
    Sketch before, after;
};

TEST_F(Compare, AReusedAddressHoldsANewObject) {
    for (int i = 0; i < 4; i++) before.global("g_shop", before.block(100), uint64_t{8} * i);
    after.global("g_shop", after.block(100), 0);
    after.global("g_shop", after.block(100, {"make_job"}, "b='1'"), 8);
    // After 16,384 snapshots a birth repeats.
    after.global("g_shop", after.block(130), 16);
    after.global("g_shop", after.block(100, {"serve", "make_job"}), 24);
    EXPECT_THAT(rows_of({save(before, 1), save(after, 2)}), ElementsAre("g_shop 3 3 30"));
}

TEST_F(Compare, ANewHolderOrNameIsNoGrowth) {
    before.global("g_left", before.block(100));
    before.global("g_shop", before.block(200));
    after.global("g_right", after.instance(100, "3Job"));
    after.block(200);
    for (const char* by : {"root", "type", "site"})
        EXPECT_THAT(rows_of({save(before, 1), save(after, 2), "--by", by}), ElementsAre());
    EXPECT_THAT(run_mi({"diff", save(before, 1), save(after, 2)}),
                HasSubstr("Leaks rose from 0 B to 200 B."));
}

TEST_F(Compare, GrowthHasAPlaceAPathAndAStack) {
    for (Sketch* sketch : {&before, &after}) sketch->global("g_left", sketch->block(64, {"serve"}));
    for (int i = 0; i < 3; i++) after.link(0, after.block(1000, {"serve", "make_note"}, "b='1'"));
    after.block(500, {"make_job"}, "b='1'");
    const Words files{save(before, 1), save(after, 2)};
    EXPECT_THAT(rows_of(files), ElementsAre("g_left 3 0 3000", "(leaked) 1 0 500"));
    const json answer = diff_of(files);
    const json& spot = answer.at("spots").at(0);
    EXPECT_EQ(spot.at("path"), "g_left → block from make_note (shop.cpp:39)");
    EXPECT_EQ(spot.at("stack").at(1).at("function"), "serve");
    EXPECT_EQ(answer.at("spots").at(1).at("leaked"), true);
    EXPECT_EQ(answer.at("tree").at(2).at("own_count"), 3);
}

TEST_F(Compare, FilesOutOfOrderOrTwiceGiveTheSameRows) {
    after.global("g_left", after.block(10, {"make_job"}, "b='1'"));
    const std::string first = save(before, 1), second = save(after, 2);
    EXPECT_THAT(rows_of({second, first, second}), ElementsAre("g_left 1 0 10"));
    EXPECT_EQ(diff_of({second, first, second}).at("warnings").size(), 2U);
    EXPECT_THAT(rows_of({second, second}), ElementsAre());
}

TEST_F(Compare, AnObjectThatIsRenamedMidwayHasOneHistory) {
    Sketch between;
    between.global("g_left", between.block(100, {"make_job"}, "b='1'"));
    after.global("g_right", after.block(100, {"make_job"}, "b='1'"));
    after.global("g_shop", after.block(300, {"make_job"}, "b='2'"));
    const json rows = diff_of({save(before, 1), save(between, 2), save(after, 3)}).at("rows");
    ASSERT_EQ(rows.size(), 2U);
    EXPECT_EQ(rows.at(1).at("sizes"), json({0, 100, 100}));
    EXPECT_EQ(rows.at(0).at("rate"), 15.0);
}

TEST_F(Compare, RunsAreComparedByName) {
    before.global("g_left", before.block(100));
    after.global("g_right", after.block(100));
    const Words files{save(before, 5, 1), save(after, 1, 2)};
    EXPECT_THAT(rows_of(files), ElementsAre("g_right 1 0 100", "g_left 0 1 -100"));
    EXPECT_THAT(run_mi({"diff", files[0], files[1]}), HasSubstr("different runs"));

    EXPECT_EQ(name_across_runs("block from f (a.c:12)"), "block from f (a.c)");
    EXPECT_EQ(name_across_runs("thread 47 (io 2) + mapping 0x7f00 + s (0x55aa)"),
              "thread (io 2) + mapping + s");
    EXPECT_EQ(name_across_runs("std::array<int, 3> lib.so+0x10"), "std::array<int, 3> lib.so+0x10");
}

TEST_F(Compare, JoinedSnapshotsDifferIfAnyOfTheirPartsDo) {
    after.global("g_left", after.block(10, {"make_job"}, "b='1'"));
    const std::string idle = save(before, 1, 1) + ",";
    EXPECT_THAT(rows_of({idle + save(after, 2, 2), idle + save(before, 1, 2)}),
                ElementsAre("app-71/g_left 1 0 10"));
}

TEST_F(Compare, JoinedRunsAreComparedWithoutTheirPids) {
    before.global("g_left", before.block(100));
    after.global("g_left", after.block(130));
    EXPECT_THAT(
        rows_of({save(before, 1, 1) + "," + save(before, 1, 2), save(after, 1, 3) + "," + save(after, 1, 4)}),
        ElementsAre("app/g_left 0 0 60"));
}

TEST(Trends, TellSteadyGrowthFromTheRest) {
    EXPECT_EQ(trend_of({1000, 2000, 3100}, 0), Trend::steady);
    EXPECT_EQ(trend_of({1000, 1010, 1020, 1030, 1040}, 4000), Trend::steady);
    EXPECT_EQ(trend_of({1000, 1010, 1020}, 2000), Trend::churn);
    EXPECT_EQ(trend_of({1000, 900, 1100, 1000}, 3000), Trend::churn);
    EXPECT_EQ(trend_of({0, 9000, 9016, 9032}, 0), Trend::levelled);
    EXPECT_EQ(trend_of({0, 0, 0, 9000}, 0), Trend::uneven);
    EXPECT_EQ(trend_of({900, 500, 100}, 800), Trend::shrinking);
}

TEST_F(Compare, RulesHoldUpToTheirLimit) {
    before.global("g_left", before.block(1000));
    after.global("g_left", after.chain(2, 512));
    after.block(76);
    const std::string old = save(before, 1), file = save(after, 2);
    const auto status = [&](const std::string& rule, const std::string& limit) {
        return rule == "--max-growth" ? status_of({"check", file, rule, limit, "--baseline", old})
                                      : status_of({"check", file, rule, limit});
    };
    const std::array<const char*, 3> cases[] = {{"--max-leaked", "76", "75"},
                                                {"--max-retained", "root:g_left=1K", "root:g_left=1023"},
                                                {"--max-growth", "100", "99"},
                                                {"--max-growth", "10%", "9.9%"},
                                                {"--max-growth", "root:g_left=24", "root:g_left=2%"}};
    for (const auto& [rule, enough, too_little] : cases) {
        EXPECT_EQ(status(rule, enough), 0) << enough;
        EXPECT_EQ(status(rule, too_little), 1) << too_little;
    }
}

TEST_F(Compare, ARuleOnOneRootOfAJointHolderSaysWhatItMisses) {
    const auto block = after.block(5000);
    for (const char* root : {"g_left", "g_right"}) after.global(root, block);
    const std::string file = save(after, 1);
    EXPECT_THAT(run_mi({"check", file, "--max-retained", "root:g_left=1K"}),
                HasSubstr("does not count 4.9 KiB that root:g_left shares"));
    EXPECT_EQ(status_of({"check", file, "--max-retained", "root:g_left + g_right=5000"}), 0);
    EXPECT_EQ(status_of({"check", file, "--max-retained", "root:g_left + g_right=4999"}), 1);
}

TEST_F(Compare, WhatWasNotSeenNeitherPassesNorFails) {
    after.block(100);
    after.gap("kind='unreadable' amount='4096'");
    EXPECT_EQ(status_of({"check", save(after, 2), "--max-leaked", "0"}), 2);
    EXPECT_EQ(status_of({"check", save(after, 2), "--max-leaked", "100"}), 0);
    before.gap("kind='unreadable' amount='4096'");
    before.gap("kind='sanitizer' name='libasan.so.8'");
    const auto names_the_cause = testing::AllOf(StartsWith("error: "), HasSubstr("the sanitizer"));
    EXPECT_THAT(run_mi({"check", save(before, 1), "--max-leaked", "0"}), names_the_cause);
    EXPECT_THAT(run_mi({"diff", save(before, 1), save(after, 2)}), names_the_cause);
}

TEST_F(Compare, ASuppressedBlockTakesAllThatItReaches) {
    const Sketch::Id head = after.block(1, {"make_job"}), note = after.block(20, {"serve", "make_note"});
    after.link(head, note);
    after.link(note, after.block(300, {"make_job"}));
    const std::string file =
        scratch.write("lsan.supp", "\xef\xbb\xbf# known\r\n\r\n  leak:^serve$ \r\nrace:make_job");
    const json leaks = after.json("leaks", {"--suppressions", file});
    EXPECT_EQ(leaks.at("size"), 1);
    EXPECT_EQ(leaks.at("suppressed"), json::parse(R"([{"pattern": "^serve$", "count": 2, "size": 320}])"));
}

TEST_F(Compare, BadSuppressionsNameTheirLine) {
    for (const char* line : {"leak:", "make_job", "bank::open_account", "{"}) {
        const std::string file = scratch.write("lsan.supp", std::string("leak:a\n") + line);
        EXPECT_THAT(after.text("leaks", {"--suppressions", file}), HasSubstr("lsan.supp:2: expected leak:"));
    }
    for (const std::string file : {scratch.path(), scratch.path() / "absent"})
        EXPECT_THAT(after.text("leaks", {"--suppressions", file}), StartsWith("error: "));
}

}  // namespace
}  // namespace mi::test
