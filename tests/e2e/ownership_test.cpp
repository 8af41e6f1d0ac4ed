// Owners that only their destructors reveal, and the answers that name them.
#include <gmock/gmock.h>

#include "harness.h"

namespace mi::test {
namespace {

using testing::HasSubstr;

class Workshop : public testing::TestWithParam<const char*> {
protected:
    std::string ask(const std::string& command, const Words& more = {}) const {
        Words words{mi_path(), command, snapshot};
        words.insert(words.end(), more.begin(), more.end());
        std::string answer = output_of(words);
        std::replace(answer.begin(), answer.end(), '\n', ' ');
        return answer;
    }

    const Path snapshot = snapshot_of({GetParam()});
};

TEST_P(Workshop, RetainedSizeIsWhatGetsFreed) {
    const Path symbolized = new_directory() / "symbolized.xml";
    ask("symbolize", {"-o", symbolized});
    for (const std::string owner : {"g_rack", "g_bench", "g_grips", "g_inventory"}) {
        const uint64_t freed = std::stoull(output_of({program_path("workshop_counting"), owner}));
        EXPECT_EQ(size_of(snapshot, "root:" + owner, "retained"), freed) << owner;
        EXPECT_EQ(size_of(symbolized, "root:" + owner, "retained"), freed) << owner;
    }
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

TEST_P(Workshop, AnswersGiveTheReason) {
    EXPECT_THAT(ask("why", {"type:Lathe"}), HasSubstr("g_bench.machine (freed in ~Bench)"));
    EXPECT_EQ(text_from({"why", snapshot, "type:Lathe"}, "/paths/0/1/strength"), "owning");
    EXPECT_THAT(ask("size", {"root:g_inventory.machine"}), HasSubstr("count only as borrows"));
    EXPECT_THAT(ask("show", {"type:Lathe"}), HasSubstr("g_inventory.machine, not counted: borrow"));
}

TEST_P(Workshop, TreeAndSummaryNameTheFields) {
    EXPECT_THAT(ask("tree", {"root:g_rack"}), HasSubstr("tool: 500 x Tool"));
    const std::string summary = ask("summary");
    for (const char* place : {"g_bench.manual", "g_bench.own_tools", "g_rack", "g_grips"})
        EXPECT_THAT(summary.substr(0, summary.find("Resident")), HasSubstr(place));
}

INSTANTIATE_TEST_SUITE_P(, Workshop, testing::Values("workshop", "workshop_unoptimised"),
                         [](const auto& each) { return each.param; });

class Lending : public Workshop {};

TEST_P(Lending, OnlyTheTrueOwnerRetains) {
    const Path symbolized = new_directory() / "symbolized.xml";
    ask("symbolize", {"-o", symbolized});
    for (const std::string owner : {"g_copies", "g_loans", "g_gifts", "g_parcels", "g_pile", "g_carousel",
                                    "g_reader", "g_atlas", "g_viewer", "g_frame", "g_tray"}) {
        const uint64_t freed = std::stoull(output_of({program_path("lending_counting"), owner}));
        EXPECT_EQ(size_of(snapshot, "root:" + owner, "retained"), freed) << owner;
        EXPECT_EQ(size_of(symbolized, "root:" + owner, "retained"), freed) << owner;
    }
    EXPECT_EQ(size_of(snapshot, "root:g_tray.bottom", "retained"),
              size_of(snapshot, "root:g_tray", "retained"));
    EXPECT_THAT(ask("why", {"type:Book"}), HasSubstr("freed under a condition in ~"));
}

INSTANTIATE_TEST_SUITE_P(, Lending, testing::Values("lending", "lending_clang", "lending_unoptimised"),
                         [](const auto& each) { return each.param; });

class Stage : public Workshop {};

TEST_P(Stage, ALocalOwnsWhereverTheCompilerKeptIt) {
    const Path symbolized = new_directory() / "symbolized.xml";
    ask("symbolize", {"-o", symbolized});
    for (const Path& file : {snapshot, symbolized}) {
        for (const std::string play : {"play", "second_play", "encore"})
            EXPECT_EQ(size_of(file, "root:main::" + play, "retained"), 500'008) << play;
        EXPECT_EQ(size_of(file, "root:main::choir", "retained"), 200'024);
        EXPECT_EQ(size_of(file, "root:g_store", "retained"), 30'000);
    }
    EXPECT_THAT(ask("summary"), HasSubstr("main::play"));
}

INSTANTIATE_TEST_SUITE_P(, Stage,
                         testing::Values("stage", "stage_clang", "stage_endless", "stage_endless_clang"),
                         [](const auto& each) { return each.param; });

TEST(OldElements, OwnNothingAndMakeNoLeak) {
    const Path snapshot = snapshot_of({"old_elements"});
    EXPECT_EQ(size_of(snapshot, "root:g_ring", "deep"), 1000 * 32);
    EXPECT_EQ(size_of(snapshot, "root:g_value", "retained"), 48 + 1000 * (72 + 201));
    EXPECT_EQ(number_from({"summary", snapshot}, "/possibly_leaked/size"), 0);
    EXPECT_EQ(size_of(snapshot, "root:g_cells", "retained"), 16);
    EXPECT_EQ(size_of(snapshot, "root:g_links", "perhaps_retained/size"), 5008);
}

TEST(Callbacks, SizeSaysWhatTheyMayFree) {
    const Path snapshot = snapshot_of({"callbacks"});
    EXPECT_EQ(size_of(snapshot, "root:g_array", "retained"), 24 + 50 * 8);
    EXPECT_EQ(size_of(snapshot, "root:g_array", "perhaps_retained/size"), 50 * 1000);
    EXPECT_EQ(size_of(snapshot, "root:g_index", "perhaps_retained/size"), 0);
    EXPECT_THAT(output_of({mi_path(), "size", snapshot, "root:g_array"}),
                HasSubstr("of that may be freed too"));
}

TEST(Crew, LikeThreadsShareOnePathAndTheUntypedBytesHaveTheirField) {
    const Path snapshot = snapshot_of({"crew"});
    EXPECT_THAT(output_of({mi_path(), "why", snapshot, "type:Job"}),
                HasSubstr("more threads hold it likewise"));
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), HasSubstr("behind Job.data,"));
}

}  // namespace
}  // namespace mi::test
