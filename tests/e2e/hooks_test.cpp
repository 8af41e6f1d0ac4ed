// What programs declare through <mi/hooks.h>.
#include <gmock/gmock.h>

#include <sstream>

#include "harness.h"

namespace mi::test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

uint64_t retained(const Path& snapshot, const std::string& selector) {
    return size_of(snapshot, selector, "retained");
}

TEST(Hooks, WorkFromPlainCWithAndWithoutTheLibrary) {
    EXPECT_EQ(output_of({program_path("plain_c")}), "0 -1\n");
    Profiled program({"plain_c"}, {.says_ready = false});
    EXPECT_EQ(program.read_to_end(), "1 0\n");
    const Path snapshot = program.files().at(0);
    validate(snapshot);
    EXPECT_EQ(text_from({"summary", snapshot}, "/label"), "a <label>");
    EXPECT_EQ(text_from({"top", snapshot, "root:plain", "--by", "kind"}, "/rows/0/name"), "boxes");
    EXPECT_EQ(text_from({"show", snapshot, "0x1d000000000001"}, "/name"), "Plain");
}

TEST(Hooks, TellOfASnapshotThatFailed) {
    Profiled program({"plain_c"}, {.settings = {{"MI_DIR", "/proc/nowhere"}}, .says_ready = false});
    EXPECT_EQ(program.read_to_end(), "1 -1\n");
}

class RandomCalls : public testing::TestWithParam<int> {};

TEST_P(RandomCalls, GiveWhatBruteForceDoes) {
    Profiled program({"declared_graph", "random_calls", std::to_string(GetParam())});
    const Path snapshot = program.snapshot();
    std::istringstream truth(program.ask());
    uint64_t all = 0, leaked = 0, freed = 0;
    truth >> all >> leaked;
    validate(snapshot);
    EXPECT_EQ(size_of(snapshot, "type:Node"), all);
    EXPECT_EQ(size_of(snapshot, "type:Node", "unreachable/size"), leaked);
    for (int root = 0; truth >> freed; root++) {
        if (freed == 0) continue;
        EXPECT_EQ(retained(snapshot, "root:r" + std::to_string(root)), freed) << root;
    }
    EXPECT_THAT(attributes(snapshot, "//gap[@name != 'dangling']/@name"), testing::IsEmpty());
}
INSTANTIATE_TEST_SUITE_P(Hooks, RandomCalls, testing::Range(1, 7));

TEST(Hooks, AreSafeDuringSnapshotsAndForks) {
    Profiled program({"declared_graph", "busy"});
    for (int round = 0; round < 20; round++) EXPECT_EQ(retained(program.snapshot(), "root:steady"), 7100);
    program.finish();
}

TEST(Hooks, CountMisuseAndEachByteOnce) {
    const Path snapshot = snapshot_of({"declared_graph", "misuse"});
    validate(snapshot);
    EXPECT_EQ(text_from({"summary", snapshot}, "/misuse"),
              R"({"bad-call":7,"dangling":2,"outside":2,"overlap":1,"unknown-object":4})");
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), HasSubstr("4 calls about an unknown object"));
    EXPECT_EQ(retained(snapshot, "root:owner"), 50 + 100 + 10);
    EXPECT_EQ(retained(snapshot, "root:g_pool"), 1000 - 160 - 8);
    EXPECT_EQ(size_of(snapshot, "type:Successor", "unreachable/size"), 8);
}

TEST(Hooks, ShowWhatCopyOnWriteSharesAndCopies) {
    Profiled program({"declared_graph", "values"});
    const Path before = program.snapshot();
    program.ask();
    const Path after = program.snapshot();
    EXPECT_EQ(number_from({"show", before, "type:Table"}, "/reference_count"), 3);
    EXPECT_EQ(number_from({"summary", before}, "/shared_values/if_written"), 2000);
    EXPECT_EQ(number_from({"summary", after}, "/shared_values/if_written"), 1000);
    EXPECT_EQ(retained(before, "root:owner"), 8);
    EXPECT_EQ(retained(after, "root:owner"), 1018);
    EXPECT_EQ(text_from({"diff", before, after}, "/copies"),
              R"([{"count":1,"name":"Table","path":"owner.rows","size":1010}])");
    // It has moved and grown, and is still the same object.
    EXPECT_EQ(text_from({"diff", before, after}, "/rows/0/name"), "mover");
    EXPECT_EQ(number_from({"diff", before, after}, "/rows/0/added"), 0);
    EXPECT_EQ(text_from({"diff", before, after}, "/spots/0/address"), "0x1d000000000309");
}

class Pool : public testing::TestWithParam<std::string> {};

TEST_P(Pool, HasPiecesThatAreScannedLikeBlocks) {
    const Path snapshot = snapshot_of({"pools", "in_memory", GetParam()});
    validate(snapshot);
    const uint64_t list = 100 * (16 + 1000), pieces = 101 * 16;
    // The words of static data are a variable's, stale or not.
    EXPECT_EQ(size_of(snapshot, "root:g_list", GetParam() == "static" ? "deep" : "retained"), list);
    EXPECT_EQ(size_of(snapshot, "type:ListCell"), pieces);
    EXPECT_EQ(leaked_bytes(snapshot), 16);
    EXPECT_EQ(text_from({"summary", snapshot}, "/misuse"), "{}");
    EXPECT_EQ(text_from({"why", snapshot, "type:ListCell"}, "/paths/0/0/name"), "g_list");
    if (GetParam() == "mapping") {
        EXPECT_EQ(size_of(snapshot, "root:g_pool", "retained_mapped"), (1 << 16) - pieces);
    } else if (GetParam() != "static") {
        EXPECT_EQ(retained(snapshot, GetParam() == "named" ? "type:Arena" : "root:g_pool"),
                  (1 << 16) - pieces);
    }
}
INSTANTIATE_TEST_SUITE_P(Hooks, Pool, testing::Values("block", "named", "mapping", "static"),
                         [](const auto& each) { return each.param; });

TEST(Mappings, AreNotChargedForANeighboursPagesThatWereOnlyRead) {
    std::istringstream release(output_of({"uname", "-r"}));
    int major = 0, minor = 0;
    (release >> major).ignore() >> minor;
    if (std::pair(major, minor) < std::pair(6, 7)) GTEST_SKIP() << "the kernel has no PAGEMAP_SCAN";
    const Path snapshot = snapshot_of({"pools", "beside_read_pages"});
    EXPECT_THAT(attributes(snapshot, "//m/@resident"), testing::IsSupersetOf({"65536", "4194304"}));
}

TEST(Hooks, KeepAPoolApartFromAPieceAtItsAddress) {
    const std::string page = output_of({mi_path(), "report", snapshot_of({"pools", "at_starts"}), "-o", "-"});
    const size_t start = page.find('{', page.find("id=\"data\""));
    const Path data = new_directory() / "data.json";
    write_file(data, page.substr(start, page.find('<', start) - start));
    EXPECT_EQ(
        output_of(
            {"jq", "-cj",
             ". as $all | [.dominators[] | select(.own_count > 0 and ($all.texts[$all.steps[.path.step][1]] "
             "as $last | .name | endswith($last) | not)) | .name]",
             data}),
        "[]");
    EXPECT_EQ(output_of({"jq", "-cj", "[.cycles.rows[].shape.kinds[].size]", data}), "[48,16]");
}

TEST(Hooks, ReleasePiecesWithTheirMemory) {
    const Path snapshot = snapshot_of({"pools", "freeing"});
    EXPECT_EQ(size_of(snapshot, "type:ListCell", "count"), 1);
    EXPECT_EQ(text_from({"summary", snapshot}, "/misuse"), "{}");
}

TEST(Hooks, FollowHeapBlocksThroughFreeAndRealloc) {
    const Path snapshot = snapshot_of({"pools", "reusing"});
    EXPECT_EQ(leaked_bytes(snapshot), 3001);
    EXPECT_EQ(retained(snapshot, "root:owner"), 8 + 90 + 50'000);
    EXPECT_EQ(size_of(snapshot, "type:Resized"), 90 + 50'000);
    EXPECT_EQ(text_from({"summary", snapshot}, "/misuse"), R"({"dangling":1})");
}

TEST(Hooks, SkipRanges) {
    Profiled program({"pools", "skipping"});
    EXPECT_EQ(leaked_bytes(program.snapshot()), 1234 + 4321);
    program.ask();
    EXPECT_EQ(leaked_bytes(program.snapshot()), 1234);
}

TEST(Hooks, LetOnlyDeclaredEdgesLeadToAndFromManagedObjects) {
    const Path snapshot = snapshot_of({"pools", "managed"});
    EXPECT_EQ(leaked_bytes(snapshot), 16 + 111);
    EXPECT_EQ(retained(snapshot, "root:wrapper"), 8 + 222 + 333 + 444);
    EXPECT_EQ(text_from({"summary", snapshot}, "/misuse"), "{}");
}

void expect_prepared(const Path& snapshot) {
    EXPECT_EQ(retained(snapshot, "root:heap"), 30'000'000);
    EXPECT_EQ(size_of(snapshot, "type:Described", "used"), 27'000'000);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_EQ(text_from({"summary", snapshot}, "/warnings"), "[]");
    EXPECT_NEAR(number_from({"summary", snapshot}, "/resident_parts/mappings"), (32 << 20) - 30'000'000,
                100'000);
    EXPECT_NEAR(number_from({"summary", snapshot}, "/resident_parts/live"), 30'000'000, 200'000);
}

void expect_unprepared(const Path& snapshot) {
    validate(snapshot);
    EXPECT_THAT(text_from({"summary", snapshot}, "/warnings/0"), HasSubstr("did not answer in time"));
    EXPECT_EQ(run({mi_path(), "size", snapshot, "type:Described"}).status, 2);
}

TEST(Preparation, RunsOnTheRuntimesThreadBeforeASignalsSnapshot) {
    for (const char* scenario : {"own_thread", "event_loop"}) {
        Profiled program({"preparing", scenario});
        expect_prepared(program.snapshot_by_signal());
        EXPECT_EQ(retained(program.snapshot(), "root:heap"), 30'000'000);
        program.finish();
    }
}

TEST(Preparation, RunsInsideTheRuntimesOwnRequest) {
    const Profiled program({"preparing", "own_request"});
    ASSERT_EQ(program.files().size(), 2);
    expect_prepared(program.files()[1]);
}

TEST(Preparation, IsGivenUpWhenTheRuntimeDoesNotPoll) {
    const Path snapshot = snapshot_of({"preparing", "deaf"});
    expect_unprepared(snapshot);
    EXPECT_EQ(size_of(snapshot, "type:Garbage"), 5000);
}

TEST(Preparation, DropsHalfADescription) {
    Profiled program({"preparing", "stuck"});
    expect_unprepared(program.snapshot());
    ASSERT_EQ(program.ask(), "ready");
    expect_prepared(program.snapshot());
    program.finish();
}

TEST(Preparation, KeepsTheRuntimeAtItsSafePoint) {
    Profiled program({"preparing", "safe_points"});
    for (int round = 0; round < 15; round++) EXPECT_EQ(leaked_bytes(program.snapshot()), 0);
    program.finish();
}

TEST(Preparation, HasEndedWhenTheRuntimeHasLeft) { validate(snapshot_of({"preparing", "leaving"})); }

TEST(Preparation, DoesNotHoldUpTheExit) {
    Profiled program({"preparing", "event_loop"}, {.settings = {{"MI_AT_EXIT", "1"}}});
    program.finish();
    expect_unprepared(program.files().at(0));
}

TEST(Hooks, GiveEachRequestASnapshotOfItsOwn) {
    Words labels;
    for (const Path& file : Profiled({"preparing", "many_requests"}).files())
        labels.push_back(text_from({"summary", file}, "/label"));
    EXPECT_THAT(labels, UnorderedElementsAre("one", "two", "three"));
}

}  // namespace
}  // namespace mi::test
