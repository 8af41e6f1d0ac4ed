// The files that `mi` reads and writes.
#include <gmock/gmock.h>

#include "harness.h"

namespace mi::test {
namespace {

using testing::ElementsAre;

// The limit on a file's size sends a deadly signal in the middle of the output.
TEST(Output, ThatIsInterruptedLeavesOnlyTheOldFile) {
    const Path snapshot = snapshot_of({"service", "plain"});
    const Words commands[] = {
        {"export", "--format", "sqlite"}, {"export", "--format", "heapsnapshot"}, {"report"}, {"symbolize"}};
    for (const char* rule : {"free", "no_nameless_files"}) {
        for (const Words& command : commands) {
            SCOPED_TRACE(command.back() + " " + rule);
            const Path output = new_directory() / "output";
            write_file(output, "old");
            Words words{program_path("confine"), rule, mi_path()};
            words.insert(words.end(), command.begin(), command.end());
            words.insert(words.end(), {snapshot, "-o", output});
            Words limited{"prlimit", "--fsize=500", "--core=0"};
            limited.insert(limited.end(), words.begin(), words.end());

            EXPECT_EQ(run(limited, {{"MI_CACHE_SIZE", "0"}}).status, 128 + SIGXFSZ);
            EXPECT_THAT(files_in(output.parent_path()), ElementsAre(output));
            EXPECT_EQ(read_file(output), "old");
            output_of(words);
            EXPECT_THAT(files_in(output.parent_path()), ElementsAre(output));
            EXPECT_GT(file_size(output), 500);
        }
    }
}

TEST(Input, MayHaveSkippableAndConcatenatedFrames) {
    const Path snapshot = snapshot_of({"service", "plain"}), packed = new_directory() / "packed";
    const std::string skipped = R"(printf '\137\052\115\030\003\0\0\0abc';)";
    const Words scripts{"pzstd -q -c $0", skipped + skipped + "zstd -c $0;" + skipped,
                        "head -c 700 $0 | zstd;" + skipped + "zstd </dev/null; tail -c +701 $0 | zstd",
                        "head -c 700 $0 | gzip; tail -c +701 $0 | gzip"};
    for (const std::string& script : scripts) {
        write_file(packed, output_of({"sh", "-ec", script, snapshot}));
        EXPECT_EQ(size_of(packed, "root:g_state", "retained"), 4321) << script;
    }
    write_file(packed, output_of({"sh", "-c", "pzstd -q -c $0 | head -c 10", snapshot}));
    EXPECT_THAT(run({mi_path(), "summary", packed}).errors, testing::HasSubstr("truncated"));
}

}  // namespace
}  // namespace mi::test
