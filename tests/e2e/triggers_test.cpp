// Each way to ask for a snapshot, and each way that one can fail.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <thread>

#include "harness.h"

namespace mi::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

const Words growing = {"heaps", "growing"};

std::string name_of(const Process& program, const std::string& ending) {
    return "mi-heaps-" + std::to_string(program.id()) + "-" + ending;
}

TEST(Settings, DirectoryIsCreatedRelativeToWhereTheProgramStarted) {
    const Profiled program({"processes", "closing_descriptors"}, {.settings = {{"MI_DIR", "new/and deep/"}}});
    EXPECT_EQ(program.snapshot().parent_path(), program.directory() / "new/and deep");
    const Profiled moved({"processes", "daemon_like"}, {.settings = {{"MI_DIR", ""}}});
    EXPECT_EQ(moved.snapshot().parent_path(), moved.directory());
}

TEST(Settings, AnotherSignalLeavesTheUsualOneAlone) {
    Profiled program(growing, {.settings = {{"MI_SIGNAL", "SIGUSR2"}}});
    EXPECT_THAT(attributes(program.snapshot_by_signal(SIGUSR2), "//process/@trigger"), ElementsAre("signal"));
    kill(program.id(), SIGUSR1);
    EXPECT_EQ(program.wait(), 128 + SIGUSR1);
}

TEST(Settings, NoSignalStillAllowsTheCommand) {
    Profiled program(growing, {.settings = {{"MI_SIGNAL", "none"}}});
    EXPECT_THAT(attributes(program.snapshot(), "//process/@trigger"), ElementsAre("command"));
    kill(program.id(), SIGUSR1);
    EXPECT_EQ(program.wait(), 128 + SIGUSR1);
}

TEST(Settings, IntervalReachesAProgramThatBlocksEverySignal) {
    Profiled program({"signals", "all_blocked"}, {.settings = {{"MI_EVERY", "20ms"}}});
    wait_until([&] { return program.files().size() >= 3; }, "three snapshots");
    program.finish();
    EXPECT_THAT(attributes(program.files().at(2), "//process/@trigger"), ElementsAre("interval"));
}

TEST(Settings, GrowthTakesOneSnapshotForEachStep) {
    Profiled program(growing, {.settings = {{"MI_GROWTH", "4M"}}});
    for (size_t step = 1; step <= 3; step++) {
        for (int mebibyte = 0; mebibyte < 4; mebibyte++) program.ask();
        wait_until([&] { return program.files().size() >= step; }, "a snapshot");
        EXPECT_NEAR(number_from({"summary", program.files().back()}, "/heap/size"), step << 22, 200000);
    }
    program.finish();
    EXPECT_EQ(program.files().size(), 3);
}

TEST(Settings, KeepDeletesOnlyThisProcesssOlderSnapshots) {
    Profiled program(growing, {.settings = {{"MI_KEEP", "2"}}});
    const Path earlier = program.directory() / name_of(program, "0001.xml");
    write_file(earlier, "of an earlier process with this id");
    for (int count = 0; count < 4; count++) program.snapshot();
    EXPECT_THAT(program.files(), ElementsAre(earlier, program.directory() / name_of(program, "0004.xml"),
                                             program.directory() / name_of(program, "0005.xml")));
    EXPECT_EQ(read_file(earlier), "of an earlier process with this id");
}

TEST(Settings, CompressedFileIsZstd) {
    const Profiled program({"heaps", "many_objects"}, {.settings = {{"MI_COMPRESS", "zstd"}}});
    const Path packed = program.snapshot();
    EXPECT_EQ(packed.filename(), name_of(program, "0001.xml.zst"));
    output_of({"zstd", "--test", packed});
    EXPECT_EQ(size_of(packed, "type:Square", "count"), 200000);
}

TEST(Settings, EachBadOneGivesOneLine) {
    for (const auto& [name, value] : Environment{{"MI_SIGNAL", "KILL"},
                                                 {"MI_AT_EXIT", "maybe"},
                                                 {"MI_EVERY", "soon\nlater"},
                                                 {"MI_GROWTH", "-1"},
                                                 {"MI_KEEP", "0"},
                                                 {"MI_COMPRESS", "rar"}}) {
        Profiled program(growing, {.settings = {{name, value}}});
        program.snapshot_by_signal();
        program.finish();
        EXPECT_THAT(program.errors(), MatchesRegex("mi: ignoring " + name + "=[^\n]*\n"));
    }
}

TEST(Run, PassesEachSettingAndKeepsTheProgramsIdAndStatus) {
    const Path directory = new_directory();
    Process program({mi_path(), "run", "--dir", directory, "--signal", "USR2", "--at-exit", "--every", "1h",
                     "--growth", "1G", "--keep", "3", "--compress", "zstd", "--", "bash", "-c",
                     "echo $$ $MI_SIGNAL $MI_EVERY $MI_GROWTH $MI_KEEP; exit 7"});
    const std::string id = std::to_string(program.id());
    EXPECT_EQ(program.read_line(), id + " USR2 1h 1G 3");
    EXPECT_EQ(program.wait(), 7);
    EXPECT_THAT(files_in(directory), ElementsAre(directory / ("mi-bash-" + id + "-0001.xml.zst")));
}

TEST(SnapshotCommand, LeavesAProcessWithoutTheLibraryAlone) {
    // With a thread, glibc handles the control signal; without, it would kill.
    for (const Words& command : {growing, Words{"processes", "subreaper"}}) {
        Profiled program(command, {.settings = {{"PRELOAD", ""}}});
        const Outcome outcome = program.try_snapshot();
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.errors, HasSubstr("libmi.so"));
        program.finish();
    }
}

TEST(SnapshotCommand, IsRefusedToAnotherUser) {
    if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
    const Profiled program(growing);
    const Path mi = new_directory() / "mi";
    fs::copy_file(mi_path(), mi);
    EXPECT_EQ(run({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", mi, "snapshot",
                   std::to_string(program.id())})
                  .status,
              2);
    EXPECT_THAT(attributes(program.snapshot(), "//process/@number"), ElementsAre("1"));
}

TEST(SnapshotCommand, AnswersSeveralCallersAtOnce) {
    const Profiled program({"heaps", "many_objects"});
    const Words command{mi_path(), "snapshot", std::to_string(program.id())};
    Process callers[] = {{command}, {command}, {command}, {command}};
    for (Process& caller : callers) EXPECT_TRUE(fs::is_regular_file(caller.read_line()));
}

TEST(SnapshotCommand, ReachesIntoAContainer) {
    const Words container{"unshare", "--pid", "--net", "--mount-proc", "--kill-child"};
    if (run({"unshare", "--pid", "--net", "--mount-proc", "--fork", "true"}).status != 0)
        GTEST_SKIP() << "namespaces are refused";
    const Path directory = new_directory();
    Words command = container;
    command.insert(command.end(), {"env", "LD_PRELOAD=" + library_path().string(),
                                   "MI_DIR=" + directory.string(), program_path("processes"), "subreaper"});
    Process program(command);
    ASSERT_EQ(program.read_line(), "ready");
    output_of({mi_path(), "snapshot", std::to_string(children_of(program.id()).at(0))});
    program.finish();
    EXPECT_THAT(files_in(directory), ElementsAre(directory / "mi-processes-1-0001.xml"));
}

void expect_clean_failure(Profiled& program, const std::string& cause) {
    const std::vector<Path> before = program.files();
    EXPECT_EQ(program.try_snapshot().status, 2);
    wait_until([&] { return !program.errors().empty() && children_of(program.id()).empty(); }, "a message");
    EXPECT_THAT(program.errors(), MatchesRegex("mi: no snapshot: [^\n]*" + cause + "[^\n]*\n"));
    EXPECT_EQ(program.ask(), "grown");
    program.finish();
    EXPECT_EQ(program.files(), before);
}

TEST(Failure, OfAProcessOrOfTheCopy) {
    for (const auto& [rule, cause] : Environment{{"no_fork", "cannot start"},
                                                 {"no_copy", "cannot copy"},
                                                 {"killed_copy", "killed"},
                                                 {"killed_with_draft", "killed"}}) {
        SCOPED_TRACE(rule);
        Profiled program(growing, {.rule = rule});
        expect_clean_failure(program, cause);
    }
}

TEST(Failure, OfAWrite) {
    for (const char* rule : {"free", "no_nameless_files"}) {
        Profiled program(growing, {.rule = rule});
        program.ask();
        program.snapshot();
        const rlimit small{4096, 4096};
        ASSERT_EQ(prlimit(program.id(), RLIMIT_FSIZE, &small, nullptr), 0);
        expect_clean_failure(program, "File too large");
        EXPECT_EQ(program.files().size(), 1);
    }
}

TEST(Failure, OfAFullDisk) {
    if (run({"unshare", "--mount", "true"}).status != 0) GTEST_SKIP() << "namespaces are refused";
    const Outcome outcome = run(
        {"unshare", "--mount", "sh", "-c",
         R"(mount -t tmpfs -o size=64k none "$1" && "$2" run --dir "$1" --at-exit -- "$3" many_objects && ls -A "$1")",
         "sh", new_directory(), mi_path(), program_path("heaps")});
    EXPECT_EQ(outcome.output, "ready\nok\n");
    EXPECT_THAT(outcome.errors, MatchesRegex("mi: no snapshot: [^\n]*No space left on device\n"));
}

TEST(Failure, OfTheDirectory) {
    for (const char* directory : {"/proc", "/dev/null/below"}) {
        Profiled program(growing, {.settings = {{"MI_DIR", directory}}});
        expect_clean_failure(program, directory);
    }
}

TEST(Failure, IsNotWrittenIntoAFileThatTookStandardErrorsNumber) {
    Profiled program({"processes", "daemon_like"}, {.settings = {{"MI_DIR", "/proc"}}});
    EXPECT_EQ(program.try_snapshot().status, 2);
    program.finish();
}

TEST(Failure, OfTheProgramLeavesTheCopyToFinish) {
    Profiled program({"heaps", "many_objects"});
    kill(program.id(), SIGUSR1);
    program.finish();
    wait_until([&] { return !program.files().empty(); }, "the snapshot");
    EXPECT_EQ(size_of(program.files().at(0), "type:Square", "count"), 200000);
}

TEST(Failure, NoneInAStormOfSignals) {
    for (const char* rule : {"free", "no_ptrace"}) {
        Profiled program({"signals", "waiting_for_ever"}, {.rule = rule});
        for (int count = 0; count < 2000; count++) {
            kill(program.id(), SIGUSR1);
            std::this_thread::sleep_for(std::chrono::microseconds(count % 200));
        }
        program.snapshot();
        program.finish();
        EXPECT_EQ(program.errors(), "");
        for (const Path& snapshot : program.files())
            EXPECT_EQ(attributes(snapshot, "//thread/@tid").size(), 6);
    }
}

TEST(SharedDirectory, LinkAtTheSnapshotsNameIsNotFollowed) {
    const Profiled program(growing);
    const Path victim = new_directory() / "victim";
    fs::create_symlink(victim, program.directory() / name_of(program, "0001.xml"));
    EXPECT_EQ(program.snapshot().filename(), name_of(program, "0002.xml"));
    EXPECT_FALSE(fs::exists(victim));
}

TEST(SharedDirectory, OnlyTheUsersOwnLinkToADirectoryIsFollowed) {
    const Path target = new_directory(), link = new_directory() / "link";
    fs::create_directory_symlink(target, link);
    Profiled program(growing, {.settings = {{"MI_DIR", link / "inside"}}});
    program.snapshot();
    EXPECT_EQ(files_in(target / "inside").size(), 1);
    if (geteuid() != 0) return;
    ASSERT_EQ(lchown(link.c_str(), 65534, 65534), 0);
    expect_clean_failure(program, "symbolic link");
    EXPECT_EQ(files_in(target / "inside").size(), 1);
}

}  // namespace
}  // namespace mi::test
