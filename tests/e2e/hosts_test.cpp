// Programs behave under the library as they do alone, and still give right snapshots.
#include <gmock/gmock.h>

#include "harness.h"

namespace mi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::vector<Words> hosts = {{"loader", "outside_main"},
                                  {"loader", "plugins_on_other_threads"},
                                  {"loader", "deep_binding"},
                                  {"loader", "separate_namespace"},
                                  {"loader", "lock_inside_module_walk"},
                                  {"late_runtime"},
                                  {"early_getenv"},
                                  {"replaced_new"},
                                  {"unwinding", "generated_code"},
                                  {"unwinding", "registered_code"},
                                  {"unwinding", "false_tables"},
                                  {"unwinding", "exceptions"},
                                  {"unwinding", "cancellation"},
                                  {"unwinding", "coroutines"},
                                  {"unwinding", "signal_frames"},
                                  {"unwinding", "deep_stacks"},
                                  {"threads", "tiny_stack"},
                                  {"threads", "destructors"},
                                  {"threads", "unmapping_their_ids"},
                                  {"threads", "thousands"},
                                  {"threads", "coming_and_going"},
                                  {"threads", "handing_over"},
                                  {"threads", "busy_in_a_crowd"},
                                  {"threads", "main_ends_first"},
                                  {"threads", "thread_of_glibc"},
                                  {"processes", "forking"},
                                  {"processes", "forking_without_handlers"},
                                  {"processes", "forking_in_a_handler"},
                                  {"processes", "spawning"},
                                  {"processes", "daemon_like"},
                                  {"processes", "closing_descriptors"},
                                  {"processes", "subreaper"},
                                  {"processes", "child_in_splice"},
                                  {"resources", "changing_pages_of_blocks"},
                                  {"resources", "resizing_changed_blocks"},
                                  {"resources", "limit_after_a_peak"},
                                  {"signals", "handler_flags"},
                                  {"signals", "waiting_for_ever"},
                                  {"signals", "woken_by_shutdown"},
                                  {"signals", "errno_and_registers"}};

class Host : public testing::TestWithParam<Words> {};

TEST_P(Host, PassesAlone) {
    Profiled program(GetParam(), {.settings = {{"PRELOAD", ""}}});
    EXPECT_NO_THROW(program.finish());
}

void expect_no_harm_and_no_leak(const Words& command, const Path& glibc, size_t rounds) {
    for (const char* rule : {"free", "no_ptrace"}) {
        SCOPED_TRACE(rule);
        Profiled program(command, {.rule = rule, .glibc = glibc});
        for (size_t round = 0; round < rounds; round++) {
            program.snapshot();
            program.snapshot_by_signal();
        }
        program.finish();
        EXPECT_EQ(program.errors(), "");
        ASSERT_EQ(program.files().size(), 2 * rounds);
        for (const Path& snapshot : program.files()) {
            EXPECT_EQ(leaked_bytes(snapshot), 0) << output_of({mi_path(), "leaks", snapshot});
            EXPECT_THAT(attributes(snapshot, "//gap/@kind"), IsEmpty());
        }
    }
}

TEST_P(Host, NoticesNothingAndLeaksNothing) { expect_no_harm_and_no_leak(GetParam(), {}, 3); }

TEST_P(Host, DoesSoOnAnotherGlibc) {
    if (other_glibc().empty()) GTEST_SKIP() << "no other glibc can be used here";
    expect_no_harm_and_no_leak(GetParam(), other_glibc(), 1);
}

INSTANTIATE_TEST_SUITE_P(, Host, testing::ValuesIn(hosts),
                         [](const auto& each) { return each.param.back(); });

class Stopping : public testing::TestWithParam<const char*> {};

TEST_P(Stopping, FindsEveryThread) {
    const Path snapshot = snapshot_of({"threads", "thousands"}, {.rule = GetParam()});
    EXPECT_EQ(attributes(snapshot, "//thread/@tid").size(), 2001);
    EXPECT_EQ(attributes(snapshot, "//o[@n=77]/@a").size(), 2000);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

TEST_P(Stopping, WaitsNeitherEndEarlyNorGoOnForEver) {
    for (const char* scenario : {"waiting_alone", "waiting_on_threads"}) {
        Profiled program({"signals", scenario},
                         {.settings = {{"MI_EVERY", "10ms"}}, .rule = GetParam(), .says_ready = false});
        program.finish();
        EXPECT_THAT(program.files(), testing::Not(IsEmpty()));
    }
}

TEST_P(Stopping, SocketsWithTimeoutsGoOnWaiting) {
    Profiled program({"signals", "waiting_on_sockets"}, {.rule = GetParam()});
    EXPECT_EQ(attributes(program.snapshot(), "//thread/@tid").size(), 3);
    program.finish();
}

TEST_P(Stopping, SocketsTimeOutBetweenFrequentSnapshots) {
    Profiled program({"signals", "timing_out_on_sockets"},
                     {.settings = {{"MI_EVERY", "10ms"}}, .rule = GetParam(), .says_ready = false});
    program.finish();
    ASSERT_THAT(program.files(), testing::Not(IsEmpty()));
    EXPECT_EQ(leaked_bytes(program.files().back()), 0);
}

TEST_P(Stopping, ReachesAProgramThatBlocksEverySignal) {
    Profiled program({"signals", "all_blocked"}, {.rule = GetParam()});
    EXPECT_EQ(attributes(program.snapshot(), "//thread/@tid").size(), 2);
    program.finish();
}

INSTANTIATE_TEST_SUITE_P(, Stopping, testing::Values("free", "no_ptrace", "traced", "old_kernel"),
                         [](const auto& each) { return each.param; });

TEST(Threads, OneThatCannotBeStoppedIsReportedAndItsStackStillHolds) {
    const Path snapshot = snapshot_of({"threads", "unstoppable"}, {.rule = "no_ptrace"});
    EXPECT_THAT(attributes(snapshot, "//gap[@kind='running-threads']/@amount"), ElementsAre("1"));
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

TEST(Threads, HaveTheNamesThatTheyHadAtThePause) {
    const Profiled program({"threads", "renamed_and_ended"});
    wait_until([&] { return !program.files().empty(); }, "the snapshot");
    EXPECT_THAT(attributes(program.files().at(0), "//thread/@name"),
                ElementsAre("threads", "fifteen letters"));
}

TEST(Processes, ForkedChildTakesItsOwnSnapshots) {
    Profiled program({"processes", "forked_child"});
    const std::string child = program.read_line();
    const Path parents = program.snapshot();
    output_of({mi_path(), "snapshot", child});
    program.finish();

    const Path childs = program.directory() / ("mi-processes-" + child + "-0001.xml");
    EXPECT_EQ(size_of(childs, "root:g_childs_block", "retained"), 7777);
    EXPECT_THAT(attributes(parents, "//o[@n=7777]/@a"), IsEmpty());
    EXPECT_NE(attributes(parents, "//process/@run"), attributes(childs, "//process/@run"));
}

TEST(Processes, ExecDuringASnapshotLeavesNoChildAndReplacesNoFile) {
    Profiled program({"processes", "replacing_itself"});
    for (int round = 0; round < 3; round++) ASSERT_EQ(program.ask(), "ready");
    program.finish();
    EXPECT_EQ(program.files().size(), 3);
}

TEST(Processes, NoChildIsLeftAfterASnapshot) {
    Profiled program({"processes", "subreaper"});
    program.snapshot_by_signal();
    EXPECT_NO_THROW(wait_until([&] { return children_of(program.id()).empty(); }, "the copy to be reaped"));
}

TEST(Processes, TheCopyHoldsNoFileThatTookStandardErrorsNumber) {
    Profiled program({"processes", "closing_descriptor_two"});
    validate(program.snapshot());
    program.finish();
}

TEST(Processes, ANewPidNamespaceIsLeftToTheProgramsFirstChild) {
    if (run({"unshare", "--user", "--pid", "true"}).status != 0) GTEST_SKIP() << "namespaces are not allowed";
    Profiled program({"processes", "unshared_namespace"});
    EXPECT_THAT(program.try_snapshot().errors, HasSubstr("another PID namespace"));
    EXPECT_NO_THROW(program.finish());
}

Launch preloading(const std::string& first, const std::string& second) {
    return {.settings = {{"PRELOAD", first + " " + second}}};
}

TEST(OtherPreloads, WrappersOfLibcAreNotEnteredFromTheAllocator) {
    const Path wrappers = program_path("plugins/liblibc_wrappers.so");
    for (const Launch& launch : {preloading(wrappers, library_path()), preloading(library_path(), wrappers)})
        EXPECT_EQ(size_of(snapshot_of({"plain_heap"}, launch), "root:g_text", "retained"), 13);
}

TEST(OtherPreloads, AWrapperOfMunmapBehindOursIsCalledAndMayAllocate) {
    const Launch launch = preloading(library_path(), program_path("plugins/liblibc_wrappers.so"));
    EXPECT_GT(size_of(snapshot_of({"processes", "forking_without_handlers"}, launch), "root:g_unmapped",
                      "retained"),
              64 << 20);
}

TEST(OtherPreloads, AWrapperThatShortensAWaitIsHeededAfterASnapshot) {
    const Path wrappers = program_path("plugins/liblibc_wrappers.so");
    for (Launch launch : {preloading(wrappers, library_path()), preloading(library_path(), wrappers)}) {
        launch.settings["MI_EVERY"] = "20ms";
        launch.settings["MI_KEEP"] = "1";
        launch.says_ready = false;
        EXPECT_NO_THROW(Profiled({"signals", "waiting_for_an_hour"}, launch).finish());
    }
}

TEST(OtherPreloads, AnAllocatorAheadOfOursWorksAndIsReported) {
    for (const Path& other : {program_path("plugins/libmalloc_wrappers.so"), Path("libjemalloc.so.2")}) {
        const Path snapshot = snapshot_of({"plain_heap"}, preloading(other, library_path()));
        EXPECT_THAT(attributes(snapshot, "//gap/@name"), ElementsAre(other.filename()));
    }
}

TEST(Signals, OwnHandlerGetsEverySignalButNoRequest) {
    Profiled program({"signals", "own_handler"});
    program.snapshot_by_signal();
    program.snapshot_by_signal();
    program.snapshot();
    EXPECT_EQ(program.ask(), "2");
    program.finish();
}

TEST(Signals, AWaitThatTheProgramsHandlerHasEndedIsNotResumed) {
    EXPECT_NO_THROW(Profiled({"signals", "woken_under_a_mask"}).finish());
}

TEST(Signals, ThoseFromTheProgramsOwnProcessesTakeNoSnapshot) {
    Profiled program({"signals", "family"});
    EXPECT_THAT(attributes(program.snapshot(), "//process/@number"), ElementsAre("1"));
    program.finish();
}

TEST(HiddenHeap, SummarySaysSo) {
    for (const auto& [name, cause] : Environment{
             {"own_malloc", "malloc"}, {"address_sanitized", "sanitizer"}, {"leak_sanitized", "sanitizer"}}) {
        const Outcome summary = run({mi_path(), "summary", snapshot_of({name})});
        EXPECT_THAT(summary.output + summary.errors, HasSubstr(cause)) << name;
    }
}

TEST(HiddenHeap, RunSaysSoAndStillRunsTheProgram) {
    for (const auto& [name, cause] : Environment{
             {"own_malloc", "malloc"}, {"address_sanitized", "anitizer"}, {"linked_statically", "static"}}) {
        const Outcome outcome = run({mi_path(), "run", "--", program_path(name)});
        EXPECT_EQ(outcome.status, 0) << name;
        EXPECT_EQ(outcome.output, "ready\nok\n");
        EXPECT_THAT(outcome.errors, HasSubstr(cause));
    }
}

}  // namespace
}  // namespace mi::test
