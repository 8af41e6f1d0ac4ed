// A snapshot changes nothing that the program can see: its waits, its signals, its files and its memory.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "harness.h"

namespace mi::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;

const Launch silent{.says_ready = false};

Launch often_disturbed(const char* rule = "free") {
    return {.settings = {{"MI_EVERY", "10ms"}, {"MI_KEEP", "1"}}, .rule = rule, .says_ready = false};
}

struct Setting {
    const char *place, *rule;
    bool is_on_other_glibc = false;
};

class WaitMatrix : public testing::TestWithParam<Setting> {};

TEST_P(WaitMatrix, EachCallEndsAsItDoesWithoutTheLibrary) {
    const auto [place, rule, is_on_other_glibc] = GetParam();
    Launch launch{.rule = rule, .says_ready = false, .glibc = is_on_other_glibc ? other_glibc() : Path()};
    if (is_on_other_glibc && launch.glibc.empty()) GTEST_SKIP() << "no other glibc can be used here";
    Profiled disturbed({"wait_matrix", place, "snapshots"}, launch);
    launch.settings["PRELOAD"] = "";
    Profiled bare({"wait_matrix", place}, launch);
    const std::string expected = bare.read_to_end();
    ASSERT_EQ(bare.wait(), 0) << expected;
    EXPECT_EQ(disturbed.read_to_end(), expected);
    EXPECT_EQ(disturbed.errors(), "");
}

const Setting matrix_settings[] = {{"alone", "free"},
                                   {"main", "free"},
                                   {"second", "free"},
                                   {"second", "no_ptrace"},
                                   {"alone", "no_ptrace", true},
                                   {"main", "no_ptrace", true},
                                   {"second", "no_ptrace", true}};

INSTANTIATE_TEST_SUITE_P(, WaitMatrix, testing::ValuesIn(matrix_settings), [](const auto& each) {
    const Setting& setting = each.param;
    return std::string(setting.place) + "_" + setting.rule +
           (setting.is_on_other_glibc ? "_other_glibc" : "");
});

TEST(RingWaits, GoOnUntilTheHandlerRunsWhenAnotherThreadTakesTheSignalFirst) {
    constexpr int rounds = 300;
    Profiled program(
        {"wait_matrix", "main", "snapshots", "syscall io_uring_enter that submits", std::to_string(rounds)},
        silent);
    std::istringstream lines(program.read_to_end());
    int ended_by_alarm = 0;
    for (std::string line; std::getline(lines, line);)
        ended_by_alarm += line.ends_with("after signal 14") ? 1 : 0;
    EXPECT_EQ(ended_by_alarm, rounds);
}

TEST(Handlers, WorkWhenTheyAreInstalledOrReadPastLibc) {
    EXPECT_NO_THROW(Profiled({"signals", "chained_handlers"}, {.settings = {{"PRELOAD", ""}}}).finish());
    for (const char* scenario : {"chained_handlers", "handler_past_libc"})
        EXPECT_NO_THROW(Profiled({"signals", scenario}).finish());
}

TEST(Handlers, ThatAreInstalledPastLibcEndAWaitLongAfterASnapshot) {
    Profiled program({"signals", "reading_until_an_alarm"});
    const Path call = Path("/proc") / std::to_string(program.id()) / "syscall";
    const auto is_reading = [&] {
        return children_of(program.id()).empty() && read_file(call).starts_with("0 ");
    };
    wait_until(is_reading, "the read");
    program.snapshot();
    wait_until(is_reading, "the read to go on");
    kill(program.id(), SIGALRM);
    EXPECT_NO_THROW(program.finish());
}

TEST(Transfers, BetweenFilesAreWhole) {
    EXPECT_NO_THROW(Profiled({"signals", "copying_files"}, often_disturbed()).finish());
}

TEST(Waits, ThatPassNoInterposerTimeOut) {
    for (const char* rule : {"free", "no_ptrace"})
        EXPECT_NO_THROW(Profiled({"signals", "timing_out_inline"}, often_disturbed(rule)).finish());
}

TEST(Signals, WaitWhileTheMaskOfACallBlocksThem) {
    for (const char* rule : {"free", "no_ptrace"})
        EXPECT_NO_THROW(Profiled({"delivery", "held_by_a_mask"}, often_disturbed(rule)).finish());
}

TEST(Signals, OfEachKindReachTheMainThread) {
    EXPECT_NO_THROW(Profiled({"delivery", "to_the_main_thread"}, silent).finish());
}

TEST(Sandbox, ThatWouldKillForASnapshotEndsThem) {
    for (const char* scenario : {"killed_for_processes", "trapped_with_threads"}) {
        Profiled program({"sandboxed", scenario}, {.settings = {{"MI_EVERY", "10ms"}, {"MI_AT_EXIT", "1"}}});
        kill(program.id(), SIGUSR1);
        EXPECT_THAT(program.try_snapshot().errors, HasSubstr("seccomp filter"));
        program.finish();
        EXPECT_THAT(program.errors(), MatchesRegex("mi: no more snapshots of sandboxed: .* for clone\n"));
    }
    validate(snapshot_of({"sandboxed", "harmless_filter"}));
}

TEST(Sandbox, ThatWouldKillForCpuClocksStillGetsSnapshots) {
    EXPECT_EQ(attributes(snapshot_of({"sandboxed", "killed_for_cpu_clocks"}), "//thread/@tid").size(), 201);
}

TEST(Waits, MakeNoSystemCallsOfTheirOwnBeforeTheFirstSnapshot) {
    EXPECT_NO_THROW(
        Profiled({"signals", "writing_short"}, {.rule = "no_fcntl", .says_ready = false}).finish());
}

TEST(Zeroing, CountsNoFaultsUnderAnInheritedFilter) {
    EXPECT_NO_THROW(
        Profiled({"resources", "reusing_a_sparse_buffer"}, {.rule = "no_getrusage", .says_ready = false})
            .finish());
}

TEST(IgnoredTrigger, IsInheritedAndStillTakesSnapshots) {
    validate(snapshot_of({"signals", "ignoring_the_trigger"}));
}

TEST(Stop, DuringASnapshotIsReportedToTheParent) {
    for (const char* rule : {"free", "no_ptrace"}) {
        Profiled program({"signals", "stopped_during_snapshots"},
                         {.settings = {{"MI_KEEP", "2"}}, .rule = rule, .says_ready = false});
        program.finish();
        EXPECT_EQ(program.errors(), "");
        EXPECT_THAT(program.files(), testing::Not(IsEmpty()));
    }
}

TEST(Copy, HoldsNoFileOfTheProgram) {
    Profiled program({"resources", "letting_go"}, {.settings = {{"MI_KEEP", "1"}}, .says_ready = false});
    program.finish();
    EXPECT_THAT(attributes(program.files().at(0), "//process/@number"), ElementsAre("12"));
}

TEST(Copy, StillFindsPointersInMappedFiles) {
    const Path snapshot = Profiled({"resources", "pointers_in_files"}).snapshot();
    EXPECT_EQ(attributes(snapshot, "//o[@n>1000 and @n<1005]/@a").size(), 4);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_THAT(attributes(snapshot, "//gap/@kind"), IsEmpty());
}

TEST(Copy, SaysWhatItCouldNotKeep) {
    const Path snapshot = snapshot_of({"resources", "large_nameless_file"});
    EXPECT_THAT(attributes(snapshot, "//gap[@kind='unreadable']/@amount"),
                ElementsAre(std::to_string(80 << 20)));
}

TEST(Copy, TakesDroppableAndGuardPagesForEmpty) {
    EXPECT_THAT(attributes(snapshot_of({"resources", "special_pages"}), "//gap/@kind"), IsEmpty());
}

// Its tables alone have 20,000 pages, or 40 huge ones and several thousand others.
TEST(Copy, IsNotCountedAmongTheProgramsChildren) {
    Profiled program({"resources", "counting_children"}, silent);
    EXPECT_LT(std::stoi(program.read_line()), 200);
    program.finish();
    EXPECT_EQ(program.files().size(), 1);
}

TEST(Copy, IsNotSeenByAWaitForAllChildren) {
    EXPECT_NO_THROW(Profiled({"resources", "waiting_for_all_children"}, often_disturbed()).finish());
}

// A cgroup below this process's own, for one program.
class MemoryLimit : public testing::Test {
protected:
    void SetUp() override {
        std::ifstream membership("/proc/self/cgroup");
        for (std::string line; std::getline(membership, line) && limit_.empty();) {
            const bool is_version_1 = line.find(":memory:") != std::string::npos;
            if (!is_version_1 && !line.starts_with("0::")) continue;
            group_ = (is_version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup") +
                     line.substr(line.rfind(':') + 1) + "/mi-test-" + std::to_string(getpid());
            limit_ = group_ / (is_version_1 ? "memory.limit_in_bytes" : "memory.max");
            events_ = group_ / (is_version_1 ? "memory.oom_control" : "memory.events");
        }
        std::error_code refused;
        if (!fs::create_directory(group_, refused) || !fs::exists(limit_))
            GTEST_SKIP() << "no memory cgroup can be made here";
        write_file(group_ / "memory.swappiness", "0");
        write_file(group_ / "memory.swap.max", "0");
    }

    void TearDown() override {
        std::error_code ignored;
        wait_until([&] { return fs::remove(group_, ignored) || !fs::exists(group_); }, "the cgroup to empty");
    }

    // The program keeps writing to `mebibytes` of memory. The limit leaves it `room` more.
    std::unique_ptr<Profiled> start(int mebibytes, int blocks, int room) {
        auto program = std::make_unique<Profiled>(
            Words{"/bin/sh", "-c", R"(echo $$ > "$0/cgroup.procs" && exec "$@")", group_,
                  program_path("resources"), "rewriting", std::to_string(mebibytes), std::to_string(blocks)});
        const Path usage =
            group_ / (limit_.filename() == "memory.max" ? "memory.current" : "memory.usage_in_bytes");
        write_file(limit_, std::to_string(std::stoll(read_file(usage)) + (int64_t{room} << 20)));
        return program;
    }

    // Returns the snapshots that it has left.
    std::vector<Path> run_with_limit(const std::string& limit, const Words& scenario) {
        const Path directory = new_directory();
        write_file(limit_, limit);
        Words command{"/bin/sh",    "-c",      R"(echo $$ > "$0/cgroup.procs" && exec "$@")",
                      group_,       mi_path(), "run",
                      "--at-limit", "80%",     "--dir",
                      directory,    "--",      program_path("lifetimes")};
        command.insert(command.end(), scenario.begin(), scenario.end());
        run(command);
        return files_in(directory);
    }

    bool has_killed() const { return read_file(events_).find("oom_kill 0") == std::string::npos; }

    void expect_no_kill(Profiled& program) {
        program.finish();
        EXPECT_FALSE(has_killed());
    }

private:
    Path group_, limit_, events_;
};

TEST_F(MemoryLimit, KeepsTheProgramStoppedWhereItsPagesWouldNotFit) {
    // With the larger room it runs at first, and is stopped when that has shrunk.
    for (const int room : {100, 300}) {
        const auto program = start(600, 1'000'000, room);
        EXPECT_GT(number_from({"summary", program->snapshot()}, "/live/size"), 600 << 20);
        EXPECT_THAT(program->errors(), MatchesRegex("(mi: the program stays stopped[^\n]*cgroup[^\n]*\n)?"));
        expect_no_kill(*program);
    }
}

TEST_F(MemoryLimit, HasOneSnapshotWholeBeforeTheKill) {
    for (const char* size : {"100000", "200"}) {
        const std::vector<Path> snapshots = run_with_limit("400M", {"filling", size});
        EXPECT_TRUE(has_killed());
        ASSERT_EQ(snapshots.size(), 1) << size;
        EXPECT_GT(size_of(snapshots[0], "root:g_backlog", "deep"), 150 * mebibyte) << size;
    }
}

TEST_F(MemoryLimit, HasASnapshotOfEachLargeProcessAndOfNoOther) {
    const std::vector<Path> snapshots = run_with_limit("205M", {"workers"});
    EXPECT_FALSE(has_killed());
    EXPECT_EQ(snapshots.size(), 4);
    for (const Path& snapshot : snapshots) EXPECT_GT(size_of(snapshot, "root:g_cache", "deep"), mebibyte);
}

TEST_F(MemoryLimit, GivesUpWhereTheCopyOrItsTablesWouldNotFit) {
    for (const auto& [room, cause] :
         std::map<int, std::string>{{4, "a copy of the process"}, {40, "the scan"}}) {
        const auto program = start(100, 3'000'000, room);
        EXPECT_THAT(program->try_snapshot().errors, HasSubstr(cause + " needs"));
        wait_until([&] { return program->errors().find("no snapshot") != std::string::npos; }, "the message");
        expect_no_kill(*program);
        EXPECT_THAT(program->files(), IsEmpty());
    }
}

}  // namespace
}  // namespace mi::test
