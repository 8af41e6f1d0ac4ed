// `mi snapshot` where a container or systemd takes away the usual means.
#include <gmock/gmock.h>
#include <unistd.h>

#include "harness.h"

namespace mi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Path where_anyone_reads(const Path& file) {
    Path copy = new_directory() / file.filename();
    std::filesystem::copy_file(file, copy);
    return copy;
}

Words as_nobody(const Words& command) {
    Words words{"/usr/bin/setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                where_anyone_reads(command[0])};
    words.insert(words.end(), command.begin() + 1, command.end());
    return words;
}

Profiled service_of_nobody(const std::string& scenario, bool is_profiled, const std::string& rule = "free") {
    const std::string library = is_profiled ? where_anyone_reads(library_path()) : "";
    return Profiled(as_nobody({program_path("service"), scenario}),
                    {.settings = {{"PRELOAD", library}}, .rule = rule});
}

// As `docker exec` does.
Outcome ask_without_ptrace(const Process& program) {
    return run({"setpriv", "--bounding-set=-sys_ptrace,-sys_admin", "--inh-caps=-all", mi_path(), "snapshot",
                std::to_string(program.id())});
}

void expect_snapshot(const Outcome& outcome, Profiled& program) {
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    ASSERT_THAT(program.files(), testing::Not(IsEmpty()));
    EXPECT_TRUE(
        equivalent(Path(outcome.output.substr(0, outcome.output.size() - 1)), program.files().back()));
    EXPECT_EQ(size_of(program.files().back(), "root:g_state", "retained"), 4321);
    EXPECT_THAT(attributes(program.files().back(), "//gap/@kind"), IsEmpty());
}

class AsRoot : public testing::Test {
    void SetUp() override {
        if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
    }
};

TEST_F(AsRoot, WithoutPtraceAsksAnotherUsersProgram) {
    for (const char* scenario : {"plain", "not_dumpable"}) {
        for (const char* rule : {"free", "no_sockets"}) {
            SCOPED_TRACE(std::string(scenario) + " " + rule);
            Profiled program = service_of_nobody(scenario, true, rule);
            expect_snapshot(ask_without_ptrace(program), program);
            expect_snapshot(run(as_nobody({mi_path(), "snapshot", std::to_string(program.id())})), program);
            program.finish();
        }
    }
}

TEST_F(AsRoot, WithoutPtraceKillsNoProgramThatLacksTheLibrary) {
    for (const char* scenario : {"plain", "not_dumpable", "not_dumpable_with_a_thread"}) {
        Profiled program = service_of_nobody(scenario, false);
        EXPECT_THAT(ask_without_ptrace(program).errors, HasSubstr("has not loaded libmi.so")) << scenario;
        program.finish();
    }
}

TEST_F(AsRoot, IsAnsweredThroughReadOnlyDirectories) {
    if (run({"unshare", "--mount", "true"}).status != 0) GTEST_SKIP() << "namespaces are not allowed";
    Profiled program({"service", "read_only_directories"}, {.rule = "no_sockets"});
    expect_snapshot(program.try_snapshot(), program);
}

TEST_F(AsRoot, LearnsThatAProgramCannotAnswer) {
    Profiled program({"service", "empty_root"}, {.rule = "no_sockets"});
    EXPECT_THAT(program.try_snapshot().errors, HasSubstr("neither a Unix socket"));
    program.finish();
}

TEST(WithoutSockets, TheSnapshotIsNamed) {
    for (const char* rule : {"no_sockets", "killed_for_sockets"}) {
        Profiled program({"service", "plain"}, {.rule = rule});
        expect_snapshot(program.try_snapshot(), program);
        program.finish();
    }
}

TEST(WithoutSockets, AFailureIsNamed) {
    const Profiled misdirected({"service", "plain"},
                               {.settings = {{"MI_DIR", "/dev/null/x"}}, .rule = "no_sockets"});
    EXPECT_THAT(misdirected.try_snapshot().errors, HasSubstr("cannot use the directory"));
    Profiled uncopied({"service", "plain"}, {.rule = "no_sockets_and_no_fork"});
    EXPECT_THAT(uncopied.try_snapshot().errors, HasSubstr("failed: cannot"));
    uncopied.finish();
}

TEST(Probe, IsAnsweredAndTakesNoSnapshot) {
    Profiled program({"service", "slow_runtime"}, {.rule = "no_sockets"});
    EXPECT_THAT(attributes(program.snapshot(), "//gap/@kind"), ElementsAre("unanswered"));
    program.finish();
    EXPECT_EQ(program.files().size(), 1);
}

}  // namespace
}  // namespace mi::test
