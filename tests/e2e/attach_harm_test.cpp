// `mi snapshot --attach` leaves the process as it was.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <random>
#include <thread>

#include "outside.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::vector<Words> attached_hosts = {{"loader", "plugins_on_other_threads"},
                                           {"loader", "lock_inside_module_walk"},
                                           {"unwinding", "generated_code"},
                                           {"unwinding", "false_tables"},
                                           {"unwinding", "cancellation"},
                                           {"unwinding", "coroutines"},
                                           {"unwinding", "signal_frames"},
                                           {"threads", "tiny_stack"},
                                           {"threads", "destructors"},
                                           {"threads", "thousands"},
                                           {"threads", "coming_and_going"},
                                           {"threads", "handing_over"},
                                           {"threads", "main_ends_first"},
                                           {"processes", "forking"},
                                           {"processes", "spawning"},
                                           {"processes", "closing_descriptors"},
                                           {"processes", "subreaper"},
                                           {"processes", "child_in_splice"},
                                           {"signals", "waiting_for_ever"},
                                           {"signals", "waiting_on_sockets"},
                                           {"signals", "woken_by_shutdown"},
                                           {"signals", "all_blocked"},
                                           {"signals", "errno_and_registers"},
                                           {"glibc_heaps", "busy"},
                                           {"unusual_states", "before_first_child_in_namespace"},
                                           {"transfers", "writing"},
                                           {"transfers", "writing_vectors"},
                                           {"transfers", "writing_from_a_coroutine"},
                                           {"transfers", "serving_page_faults"},
                                           {"transfers", "sending_messages"},
                                           {"transfers", "drawing_random_bytes"},
                                           {"transfers", "under_signals"},
                                           {"transfers", "locking"},
                                           {"transfers", "polling"}};

class AttachedHost : public testing::TestWithParam<Words> {};

TEST_P(AttachedHost, NoticesNothingAndLeaksNothing) {
    for (const Launch& launch : {Launch{}, {.rule = "no_ptrace", .glibc = other_glibc()}}) {
        Profiled program(GetParam(), bare(launch));
        for (int round = 0; round < 3; round++) {
            const Path snapshot = attached(program.id());
            EXPECT_EQ(number_from({"leaks", snapshot}, "/size"), 0)
                << output_of({mi_path(), "leaks", snapshot});
        }
        program.finish();
        EXPECT_EQ(program.errors(), "");
    }
}

INSTANTIATE_TEST_SUITE_P(, AttachedHost, testing::ValuesIn(attached_hosts),
                         [](const auto& each) { return each.param.back(); });

class AttachedWaitMatrix : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(AttachedWaitMatrix, EachCallEndsAsItDoesAlone) {
    const auto [place, rule] = GetParam();
    const Launch launch = bare({.rule = rule, .says_ready = false});
    Profiled disturbed({"wait_matrix", place, mi_path()}, launch), alone({"wait_matrix", place}, launch);
    const std::string expected = alone.read_to_end();
    ASSERT_EQ(alone.wait(), 0) << expected;
    EXPECT_EQ(disturbed.read_to_end(), expected)
        << disturbed.errors().substr(disturbed.errors().rfind("mi: ") + 1);
}

INSTANTIATE_TEST_SUITE_P(, AttachedWaitMatrix,
                         testing::Values(std::pair{"alone", "free"}, std::pair{"main", "free"},
                                         std::pair{"second", "no_restart_record"}),
                         [](const auto& each) { return each.param.first; });

bool is_traced(pid_t process) {
    return std::ranges::any_of(files_in("/proc/" + std::to_string(process) + "/task"), [](const Path& task) {
        return read_file(task / "status").find("TracerPid:\t0") == std::string::npos;
    });
}

TEST(Attach, LeavesNoChildAndNoTracer) {
    Profiled program({"processes", "subreaper"}, bare());
    EXPECT_EQ(try_attach(program.id()).errors, "");
    EXPECT_THAT(children_of(program.id()), IsEmpty());
    EXPECT_FALSE(is_traced(program.id()));
}

// The delays are seeded, but where each kill lands is chance. None may do harm.
TEST(Attach, CanBeKilledAtAnyMoment) {
    std::mt19937 random(1);
    for (const Words& host : {Words{"signals", "errno_and_registers"}, {"transfers", "under_signals"}}) {
        Profiled program(host, bare());
        for (int round = 0; round < 60; round++) {
            Process mi(attach_command(program.id(), new_directory() / "killed.xml"));
            const std::string id = std::to_string(mi.id());
            std::string helper;
            wait_until(
                [&] {
                    helper = read_file(Path("/proc") / id / "task" / id / "children");
                    return !helper.empty() || !mi.is_running();
                },
                "mi-scan to start");
            // Until mi has gone, its child keeps its id.
            kill(mi.id(), SIGSTOP);
            std::this_thread::sleep_for(std::chrono::microseconds(random() % 12'000));
            if (round % 2 == 0 && !helper.empty() && mi.is_running()) kill(std::stoi(helper), SIGKILL);
            if (mi.is_running()) kill(mi.id(), SIGKILL);
            mi.wait();
            wait_until([&] { return !is_traced(program.id()); }, "the program to be let go");
        }
        program.finish();
    }
}

// On one processor and under SCHED_BATCH, a thread cannot stop until mi-scan waits for it.
TEST(Attach, ReapsItsCopyAfterMiHasGoneThoughAThreadIsSlowToStop) {
    const std::string processor = std::to_string(sched_getcpu());
    Profiled program({"glibc_heaps", "own_sbrk"}, bare());
    const std::string id = std::to_string(program.id());
    output_of({"taskset", "--cpu-list", "--pid", processor, id});
    output_of({"chrt", "--batch", "--pid", "0", id});
    const auto has_copy = [&] { return !read_file(Path("/proc") / id / "task" / id / "children").empty(); };
    for (int round = 0; round < 10; round++) {
        Words command = attach_command(program.id(), new_directory() / "killed.xml");
        command.insert(command.begin(), {"taskset", "--cpu-list", processor});
        Process mi(command);
        wait_until([&] { return has_copy() || !mi.is_running(); }, "the copy");
        if (mi.is_running()) kill(mi.id(), SIGKILL);
        mi.wait();
        wait_until([&] { return !has_copy() && !is_traced(program.id()); }, "the copy to be reaped");
    }
    program.finish();
}

TEST(Attach, SaysHowLongTheStopIsWhereItCannotFork) {
    for (const char* rule : {"no_fork", "killed_for_forks"}) {
        Profiled program({"glibc_heaps", "own_sbrk"}, bare({.rule = rule}));
        const Path snapshot = new_directory() / "saved.xml";
        const Outcome outcome = run(attach_command(program.id(), snapshot));
        EXPECT_THAT(outcome.errors, AllOf(HasSubstr("will be stopped for about"), HasSubstr("seccomp")));
        EXPECT_THAT(gaps_of(snapshot), IsEmpty());
        EXPECT_GT(size_of(snapshot, "root:g_blocks", "retained"), 1 << 20);
        program.finish();
    }
}

// mi-scan is paused while the signal is sent, so that it is sure to come during the stop.
TEST(Attach, KeepsASignalToTheProcessForItsMainThread) {
    const auto has_state = [](pid_t process, const std::string& states) {
        const std::string stat = read_file("/proc/" + std::to_string(process) + "/stat");
        return stat.empty() || states.find(stat[stat.rfind(')') + 2]) != std::string::npos;
    };
    for (const char* rule : {"free", "no_fork"}) {
        Profiled program({"signals", "alarms_for_main"}, bare({.rule = rule}));
        for (int sent = 0; sent < 10;) {
            Process mi(attach_command(program.id(), new_directory() / "saved.xml"));
            while (!has_state(program.id(), "t") && mi.is_running()) std::this_thread::yield();
            const std::string status = read_file("/proc/" + std::to_string(program.id()) + "/status");
            if (const pid_t scanner = std::stoi(status.substr(status.find("TracerPid:") + 10))) {
                kill(scanner, SIGSTOP);
                wait_until([&] { return has_state(scanner, "TZ"); }, "mi-scan to pause");
                sent += has_state(program.id(), "t") && kill(program.id(), SIGALRM) == 0 ? 1 : 0;
                kill(scanner, SIGCONT);
            }
            ASSERT_EQ(mi.wait(), 0);
            ASSERT_EQ(program.ask(""), std::to_string(sent)) << rule;
        }
        program.finish();
    }
}

// The forked copy is read in the same way.
TEST(Attach, DuplicatesNoPageThatItReads) {
    Profiled program({"glibc_heaps", "sharing_pages"}, bare());
    const auto kibibytes = [&](const std::string& title) {
        const std::string text = read_file("/proc/" + std::to_string(program.id()) + "/smaps_rollup");
        return std::stoll(text.substr(text.find(title) + title.size()));
    };
    const auto before = kibibytes("Private_Dirty:");
    ASSERT_GT(kibibytes("Shared_Dirty:"), 10'000);
    attached(program.id());
    EXPECT_LT(kibibytes("Private_Dirty:"), before + 100);
    program.finish();
}

TEST(Attach, LosesNoSignalOfTheProgramsOwnFilter) {
    Profiled program({"unusual_states", "trapping_calls"}, bare());
    for (int round = 0; round < 20; round++) attached(program.id());
    program.finish();
}

TEST(Attach, LetsInNoSignalThatAWaitBlocks) {
    Profiled program({"unusual_states", "signal_blocked_by_the_wait"}, bare());
    const std::string status = "/proc/" + std::to_string(program.id()) + "/status";
    wait_until([&] { return read_file(status).find("SigBlk:\t0000000000002000") != std::string::npos; },
               "the wait");
    kill(program.id(), SIGALRM);
    attached(program.id());
    program.finish();
}

TEST(Attach, ReapsItsCopyAfterAnExec) {
    Profiled program({"unusual_states", "exec_during_the_scan"}, bare());
    try_attach(program.id());
    ASSERT_EQ(program.read_line(), "ready");
    wait_until([&] { return children_of(program.id()).empty() && !is_traced(program.id()); },
               "the copy to be reaped");
    program.finish();
}

TEST(Attach, SaysHowLongTheStopIsWithManyDescriptors) {
    Profiled program({"unusual_states", "large_table_of_descriptors"}, bare());
    if (!exists(Path("/proc") / std::to_string(program.id()) / "fd/17000"))
        GTEST_SKIP() << "the limit is too low";
    EXPECT_THAT(try_attach(program.id()).errors, HasSubstr("ms, to list its file descriptors"));
    program.finish();
}

TEST(Attach, DelaysNoClose) {
    Profiled program({"processes", "closing_descriptors"}, bare());
    for (int round = 0; round < 100; round++) attached(program.id());
    program.finish();
}

TEST(Attach, LetsAnExecGoThrough) {
    Profiled program({"transfers", "replaced_while_traced"}, bare());
    wait_until(
        [&] {
            try_attach(program.id());
            return read_file("/proc/" + std::to_string(program.id()) + "/comm") == "sh\n";
        },
        "the exec");
    program.finish();
}

TEST(Attach, TakesNoTaskOfAProcessThatHasFewLeft) {
    Profiled program({"plain_heap"}, bare());
    const rlimit few{4, 4};
    ASSERT_EQ(prlimit(program.id(), RLIMIT_NPROC, &few, nullptr), 0);
    const Outcome outcome = try_attach(program.id());
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.errors, HasSubstr("limit on tasks"));
    program.finish();
}

TEST(Attach, LeavesAStoppedProcessStopped) {
    Profiled program({"plain_heap"}, bare());
    const auto is_stopped = [&] {
        return read_file("/proc/" + std::to_string(program.id()) + "/status").find("State:\tT") !=
               std::string::npos;
    };
    kill(program.id(), SIGSTOP);
    wait_until(is_stopped, "the stop");
    EXPECT_EQ(size_of(attached(program.id()), "root:g_text", "retained"), 24);
    wait_until(is_stopped, "the stop to go on");
    kill(program.id(), SIGCONT);
    program.finish();
}

// The second snapshot finds them in the injected code.
TEST(Attach, StopsThreadsThatWaitForASocketWithATimeout) {
    std::vector<Launch> launches{{}, {.glibc = other_glibc()}};
    if (geteuid() == 0 && read_file("/proc/self/status").find("Seccomp:\t0") != std::string::npos)
        launches.push_back({.rule = "no_ptrace"});
    for (const Launch& launch : launches) {
        Profiled program({"unusual_states", "receiving_with_timeouts"}, bare(launch));
        for (int round = 0; round < 2; round++) {
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
            const Path snapshot = attached(program.id());
            EXPECT_THAT(gaps_of(snapshot), IsEmpty());
            EXPECT_GT(attributes(snapshot, "//frame[@thread='4']/@o").size(), 2);
        }
        program.finish();
    }
}

TEST(Attach, LeavesAThreadAsleepThatAStopWouldDisturb) {
    Profiled program({"unusual_states", "gathering_messages"}, bare());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const Path snapshot = attached(program.id());
    EXPECT_THAT(gaps_of(snapshot), ElementsAre("sleeping-threads"));
    EXPECT_EQ(attributes(snapshot, "//thread[@waits='1']/@tid").size(), 2);
    program.finish();
}

TEST(Attach, WakesNoSleeperForASignalInALongStop) {
    Profiled program({"unusual_states", "ignoring_signals_in_a_long_stop"}, bare());
    // With so few tasks left, mi copies the memory instead of forking.
    const rlimit few{4, 4};
    ASSERT_EQ(prlimit(program.id(), RLIMIT_NPROC, &few, nullptr), 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const Path snapshot = attached(program.id());
    EXPECT_THAT(attributes(snapshot, "//gap[@kind='sleeping-threads']/@amount"), ElementsAre("1"));
    program.finish();
}

TEST(Attach, LetsAWriterBeCancelledWithItsDestructors) {
    for (const Path& glibc : {Path(), other_glibc()}) {
        Profiled program({"transfers", "cancelled_while_writing"}, bare({.glibc = glibc}));
        wait_until(
            [&] { return std::ranges::count(gaps_of(attached(program.id())), "sleeping-threads") == 0; },
            "the writer to be stopped");
        attached(program.id());
        program.finish();
    }
}

// The library finishes such calls through poll too.
TEST(Attach, ADivertedCallEndsWithItsConnectionAndTouchesNoOtherFile) {
    for (const bool is_preloaded : {false, true}) {
        Profiled program({"transfers", "ending_diverted_calls"}, is_preloaded ? Launch() : bare());
        wait_until(
            [&] {
                is_preloaded ? program.try_snapshot() : try_attach(program.id());
                return !program.is_running() ||
                       read_file("/proc/" + std::to_string(program.id()) + "/comm") == "done\n";
            },
            "the three calls to end");
        program.finish();
    }
}

TEST(Attach, CountsOpenFilesInMemory) {
    EXPECT_EQ(number_from({"summary", attached_to({"causes", "memory_file"})}, "/memory_files/size"),
              30 << 20);
}

TEST(Attach, CountsAFileInMemoryFromAnotherMountNamespace) {
    Words command{"unshare", "--user", "--map-root-user", "--mount", "true"};
    if (run(command).status != 0) GTEST_SKIP() << "namespaces are not allowed";
    command.pop_back();
    command.insert(command.end(), {"sh", "-c", R"(mount -t tmpfs none "$1" && exec 7> "$1/frames" &&
                                       head -c 8M /dev/zero >&7 &&
                                       unshare --mount sh -c 'umount -l "$0" && exec "$1" hold' "$1" "$2"; exit $?)",
                                   "sh", new_directory(), program_path("causes")});
    Process shell(command);
    ASSERT_EQ(shell.read_line(), "ready");
    EXPECT_EQ(number_from({"summary", attached(children_of(shell.id()).at(0))}, "/memory_files/size"),
              8 << 20);
    shell.finish();
}

TEST(Attach, ReadsWhatOnlyTheKernelHas) {
    const Path snapshot = attached_to({"transfers", "polling"});
    EXPECT_EQ(size_of(snapshot, "root:epoll data", "retained"), 1112);
    EXPECT_THAT(gaps_of(snapshot), IsEmpty());
    Profiled sender({"roots", "waiting_in_channel", "socket"}, bare());
    EXPECT_THAT(attributes(attached(sender.id()), "//gap/@name"), ElementsAre("a socket to itself"));
    ASSERT_EQ(sender.ask(), "ready");
    EXPECT_THAT(gaps_of(attached(sender.id())), IsEmpty());
}

}  // namespace
}  // namespace mi::test
