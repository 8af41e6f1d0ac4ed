// Leaks that old pointers hide, and correct programs that look as if they leaked.
#include <gmock/gmock.h>

#include "goods.h"

namespace mi::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

json leaks_in(const Path& snapshot) {
    return json::parse(output_of({mi_path(), "leaks", snapshot, "--json"}));
}

int verdict_on(const Path& snapshot, const std::string& limit) {
    return run({mi_path(), "check", snapshot, "--max-leaked", limit}).status;
}

TEST(UnusedSlots, HoldNothing) {
    const Path snapshot = snapshot_of({"old_slots", "erased"}), named = new_directory() / "named.xml";
    validate(snapshot);
    output_of({mi_path(), "symbolize", snapshot, "-o", named});
    for (const Path& file : {snapshot, named}) {
        const json leaks = leaks_in(file);
        EXPECT_EQ(leaks["count"], 8 * 70);
        EXPECT_EQ(leaks["possible"]["count"], 0);
        EXPECT_EQ(leaks["leaks_certain"], true);
    }
    for (const char* container : {"g_vector", "g_deque", "g_boost", "g_inlined", "g_flat", "g_nodes"})
        EXPECT_EQ(reference_of(snapshot, container)["length"], 30) << container;
    EXPECT_EQ(number_from({"leaks", snapshot, "--every-edge"}, "/possible/count"), 0);
}

TEST(UnusedSlots, KeepTheirMeaningInJoinedSnapshots) {
    const std::string files =
        snapshot_of({"old_slots", "erased"}).string() + "," + snapshot_of({"old_slots", "erased"}).string();
    EXPECT_EQ(leaks_in(files)["count"], 2 * 8 * 70);
}

TEST(UnusedSlots, AreOnlyDoubtfulWhileAThreadIsInTheirContainer) {
    const json leaks = leaks_in(snapshot_of({"old_slots", "in_destructor"}));
    EXPECT_EQ(leaks["size"], 0);
    EXPECT_EQ(leaks["possible"]["size"], 4000);
}

TEST(UnusedSlots, MakeNoLeakInABusyProgram) {
    Profiled program({"old_slots", "busy"});
    for (int round = 0; round < 15; round++) EXPECT_EQ(leaked_bytes(program.snapshot()), 0);
    program.finish();
}

class RustsUnusedSlots : public testing::TestWithParam<const char*> {};

TEST_P(RustsUnusedSlots, HoldNothing) {
    const json leaks = leaks_in(snapshot_of({GetParam()}));
    EXPECT_GE(leaks["size"], 2 * 70 * 1000) << "a ring's slots are only doubtful";
    EXPECT_EQ(leaks["size"].get<int>() + leaks["possible"]["size"].get<int>(), 3 * 70 * 1000);
}

TEST_P(RustsUnusedSlots, MakeNoLeakWhileElementsAreOnTheirWay) {
    EXPECT_EQ(leaked_bytes(snapshot_of({GetParam(), "moving"})), 0);
}

INSTANTIATE_TEST_SUITE_P(, RustsUnusedSlots, testing::Values("old_slots_rust", "old_slots_system_rust"),
                         [](const auto& each) { return each.param; });

TEST(OldWordsInATextBuffer, MakeAPossibleLeakAndWithholdTheVerdict) {
    const Path snapshot = snapshot_of({"old_slots", "under_text"});
    const json leaks = leaks_in(snapshot);
    EXPECT_GE(leaks["possible"]["count"], 50);
    EXPECT_GE(leaks["count"].get<int>() + leaks["possible"]["count"].get<int>(), 63)
        << "a register may have the last";
    EXPECT_EQ(leaks["leaks_certain"], false);
    EXPECT_THAT(leaks["possible"]["rows"][0]["reason"], HasSubstr("text buffer"));
    EXPECT_THAT(leaks["possible"]["rows"][0]["old_pointer"], HasSubstr("wait_in_text_buffer::line"));
    EXPECT_EQ(verdict_on(snapshot, "300K"), 2);
    EXPECT_EQ(verdict_on(snapshot, "1M"), 0);
}

TEST(OldWordsInVectorRegisters, HoldNothingWhileTheThreadWaits) {
    EXPECT_EQ(leaked_bytes(snapshot_of({"old_slots", "in_vector_registers"})), 32 * 10000);
}

TEST(ADestroyedVector, MakesNoLeakInTheBlockThatItHad) {
    EXPECT_EQ(leaked_bytes(snapshot_of({"old_slots", "in_old_buffer"})), 0);
}

TEST(ReservedBytes, MayBeAnArena) {
    EXPECT_EQ(verdict_on(snapshot_of({"old_slots", "in_reserved_room"}), "0"), 0);
}

TEST(AByteArray, MayBeAnArenasFirstPage) {
    EXPECT_EQ(verdict_on(snapshot_of({"old_slots", "in_embedded_page"}), "0"), 0);
}

TEST(SharedMemory, WithPointersMakesLeaksOnlyPossible) {
    EXPECT_EQ(number_from({"leaks", snapshot_of({"old_slots", "beside_shared_memory"})}, "/possible/size"),
              12344);
}

TEST(Mappings, AreHeldThroughTheirGuardPageReservationOrEnd) {
    EXPECT_EQ(verdict_on(snapshot_of({"causes", "kept_mappings"}), "0"), 0);
}

TEST(AnInteger, HoldsTheBlockWhoseAddressItHas) {
    const Path snapshot = snapshot_of({"old_slots", "in_integer"});
    EXPECT_EQ(size_of(snapshot, "root:g_handle", "retained"), 12344);
    EXPECT_EQ(verdict_on(snapshot, "0"), 0);
}

TEST(GObjects, LeakOneByOneAndGoByTheirClass) {
    const Path snapshot = snapshot_of({"lost_gobjects"});
    validate(snapshot);
    expect_counts(snapshot, {{"GMemoryInputStream", 510}, {"GObject", 1}});
    const json leaks = leaks_in(snapshot);
    EXPECT_EQ(leaks["islands"], 500 + 10);
    EXPECT_EQ(leaks["rows"][0]["head_type"], "GMemoryInputStream");
    EXPECT_EQ(leaks["possible"]["islands"], 20);
    EXPECT_THAT(leaks["rows"][0]["stack"].dump(),
                AllOf(HasSubstr("send_reply"), Not(HasSubstr("g_object_new"))));
    EXPECT_LT(size_of(snapshot, "root:g_icons", "retained"), 10 * 4500);
}

TEST(Perl, GetsNoVerdictOnItsOwnObjects) {
    const Path snapshot = snapshot_of({"/usr/bin/perl", "-e",
                                       "for (1..5000) { my $a = ['x' x 1000]; push @$a, $a } $| = 1; print "
                                       "qq(ready\\n); <>; print qq(ok\\n)"});
    EXPECT_EQ(verdict_on(snapshot, "1M"), 2);
    EXPECT_EQ(verdict_on(snapshot, "1G"), 0);
    EXPECT_THAT(output_of({mi_path(), "leaks", snapshot}),
                AllOf(HasSubstr("Perl"), Not(HasSubstr("No leaks"))));
    EXPECT_EQ(run({mi_path(), "run", "--dir", new_directory(), "--max-leaked", "1M", "--", "perl", "-e",
                   "for (1..5000) { my $a = ['x' x 1000]; push @$a, $a }"})
                  .status,
              2);
}

TEST(LostMappings, WithholdTheVerdictUnlessTheyAreSuppressed) {
    const Path snapshot = snapshot_of({"causes", "mappings"}), patterns = new_directory() / "known.supp";
    EXPECT_EQ(verdict_on(snapshot, "1M"), 2);
    write_file(patterns, "leak:map_image\n");
    EXPECT_EQ(run({mi_path(), "check", snapshot, "--max-leaked", "0", "--suppressions", patterns}).status, 0);
}

}  // namespace
}  // namespace mi::test
