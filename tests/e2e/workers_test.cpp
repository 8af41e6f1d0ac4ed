// The copy's threads: what they write together is what one writes alone.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>

#include <set>

#include "harness.h"

namespace mi::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;

const Words large_heap = {"large_heap", "mixed"};

void check_large_heap(const Path& snapshot) {
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_EQ(size_of(snapshot, "type:Numbered<1>", "count"), 50'000);
    EXPECT_EQ(size_of(snapshot, "type:Numbered<2>", "count"), 150'000);
    EXPECT_EQ(size_of(snapshot, "root:g_late_pointer", "retained"), (8 << 20) + 1001);
}

// Without the ids of classes, which go by who meets a class first.
std::string objects_in(const Path& snapshot) {
    const std::string text = read_file(snapshot);
    const size_t end = text.rfind("</objects>");
    std::string objects;
    for (size_t at = text.find("<objects"); at < end;) {
        const size_t next = std::min(text.find(" c=\"", at), end);
        objects.append(text, at, next - at);
        at = text.find('"', next + 4);
    }
    return objects;
}

void keep_to_one_processor(pid_t process) {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(process, sizeof one, &one), 0);
}

TEST(Workers, WriteWhatOneThreadWrites) {
    Profiled program(large_heap);
    const Path together = program.snapshot();
    keep_to_one_processor(program.id());
    EXPECT_TRUE(objects_in(together) == objects_in(program.snapshot()));
    validate(together);
    check_large_heap(together);
}

TEST(Workers, FindEveryStringAndEveryEqual) {
    const Path snapshot = snapshot_of(large_heap);
    const Words lengths = attributes(snapshot, "//o[@n=71]/@u"),
                groups = attributes(snapshot, "//o[@n=71]/@d");
    EXPECT_EQ(lengths.size(), 100'000);
    EXPECT_THAT(lengths, Each("21"));
    EXPECT_EQ(groups.size(), 100'000);
    EXPECT_EQ(std::set(groups.begin(), groups.end()).size(), 50'000);
}

TEST(Workers, ShareOneCompressor) {
    check_large_heap(snapshot_of(large_heap, {.settings = {{"MI_COMPRESS", "zstd"}}}));
}

TEST(Workers, RunOrAreLeftOutAsASeccompFilterAllows) {
    for (const char* rule : {"no_ptrace", "no_threads"})
        check_large_heap(snapshot_of(large_heap, {.rule = rule}));
}

TEST(Workers, AllStopAtAWriteError) {
    Profiled program(large_heap);
    const rlimit limit{3 << 20, 3 << 20};
    ASSERT_EQ(prlimit(program.id(), RLIMIT_FSIZE, &limit, nullptr), 0);
    EXPECT_THAT(program.try_snapshot().errors, HasSubstr("File too large"));
    EXPECT_THAT(program.files(), IsEmpty());
    program.finish();
}

}  // namespace
}  // namespace mi::test
