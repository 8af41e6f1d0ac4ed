// The copy's threads, how many it may have, and their faults.
#include "system/workers.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <vector>

#include "scan/faults.h"
#include "system/allowance.h"
#include "system/kernel.h"

namespace mi::system {
namespace {

using testing::ExitedWithCode;

class Workers : public testing::Test {
    void SetUp() override { allow_workers(most_workers); }
    void TearDown() override { allow_workers(1); }
};

// Makes sure that each worker gets one task, and that they run at once.
template <class Work>
void on_all_workers(Work work) {
    std::atomic<size_t> arrived{0};
    share_out(most_workers, [&](size_t /*task*/) {
        for (arrived++; arrived < most_workers;) call(SYS_sched_yield);
        work();
    });
}

bool tasks_take_turns() {
    std::vector<size_t> order(5000), expected(order.size());
    std::iota(expected.begin(), expected.end(), 0);
    size_t done = 0;
    Turns turns;
    share_out(order.size(), [&](size_t task) {
        turns.wait_for(task);
        order[done++] = task;
        turns.pass_on(task);
    });
    return order == expected;
}

// Applies `action` to calls of `number` whose argument `index` has any of `bits`.
void filter(uint32_t action, uint32_t number, uint32_t index, uint32_t bits) {
    sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 static_cast<uint32_t>(offsetof(seccomp_data, args) + index * sizeof(uint64_t))),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const sock_fprog program{std::size(code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        _exit(2);
}

void refuse_threads(uint32_t action = SECCOMP_RET_ERRNO | EAGAIN) {
    filter(action, SYS_clone, 0, CLONE_THREAD);
}

// Every worker reads the same pages: some protected, and as many past the end of their file.
bool faults_are_repaired_once() {
    constexpr size_t pages = 2000, size = pages * page_size;
    const auto* guarded = static_cast<const volatile char*>(memset(map_pages(size), 1, size));
    mprotect(const_cast<char*>(guarded), size, PROT_NONE);
    const auto* cut = static_cast<const volatile char*>(
        mmap(nullptr, size, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0));
    scan::survive_faults();
    std::atomic<size_t> sum{0};
    on_all_workers([&] {
        for (size_t at = 0; at < size; at += page_size) sum += guarded[at] + cut[at];
    });
    return sum == pages * most_workers && scan::faulted_bytes() == size;
}

TEST_F(Workers, EachHasAValueOfItsOwn) {
    const PerWorker<int> visits;
    on_all_workers([&] { visits.mine()++; });
    visits.for_each([](int count) { EXPECT_EQ(count, 1); });
}

TEST_F(Workers, TakeTurnsInTheOrderOfTheirTasks) { EXPECT_TRUE(tasks_take_turns()); }

TEST_F(Workers, LeaveAllToTheCallerIfTheyCannotStart) {
    EXPECT_EXIT((refuse_threads(), _exit(tasks_take_turns() ? 0 : 1)), ExitedWithCode(0), "");
}

TEST_F(Workers, SurviveFaultsOnTheSamePage) {
    EXPECT_EXIT(_exit(faults_are_repaired_once() ? 0 : 1), ExitedWithCode(0), "");
}

TEST_F(Workers, EndTheCopyOnAFaultThatReadingCannotExplain) {
    auto* read_only =
        static_cast<volatile char*>(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    EXPECT_EXIT(
        {
            scan::survive_faults();
            *read_only = 1;
        },
        ExitedWithCode(scan::exit_faulted), "");
}

void exit_with_allowance() {
    const size_t threads = affordable_threads();
    _exit(prctl(PR_GET_DUMPABLE) == 1 ? static_cast<int>(std::min(threads, most_workers)) : 0);
}

TEST(Allowance, IsWholeUnderAFilterThatAllowsThreads) {
    const auto threads = static_cast<int>(std::min(affordable_threads(), most_workers));
    EXPECT_EXIT((filter(SECCOMP_RET_KILL_PROCESS, SYS_clone, 0, CLONE_NEWNS), exit_with_allowance()),
                ExitedWithCode(threads), "");
}

TEST(Allowance, IsOneThreadHoweverAFilterForbidsMore) {
    for (const uint32_t action :
         {SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_TRAP, SECCOMP_RET_ERRNO | EPERM}) {
        EXPECT_EXIT((refuse_threads(action), exit_with_allowance()), ExitedWithCode(1), "");
        EXPECT_EXIT((filter(action, SYS_mprotect, 2, PROT_READ), exit_with_allowance()), ExitedWithCode(1),
                    "");
    }
}

TEST(Allowance, LeavesTheProgramItsShareOfEachCgroup) {
    std::string mount = testing::TempDir() + "cgroups-XXXXXX";
    ASSERT_NE(mkdtemp(mount.data()), nullptr);
    const auto set = [&](const std::string& file, const char* text) {
        const std::filesystem::path path = mount + "/" + file;
        create_directories(path.parent_path());
        std::ofstream(path) << text << '\n';
    };
    const auto threads = [&] { return threads_within_cgroups("3:cpu,cpuacct:/old\n0::/slice/app\n", mount); };

    set("slice/app/cpu.max", "max 100000");
    set("slice/app/pids.max", "max");
    set("cpu,cpuacct/old/cpu.cfs_quota_us", "-1");
    set("cpu,cpuacct/old/cpu.cfs_period_us", "100000");
    EXPECT_GE(threads(), most_workers);
    set("cpu.max", "1200000 100000");
    EXPECT_EQ(threads(), 6);
    set("cpu,cpuacct/old/cpu.cfs_quota_us", "1000000");
    EXPECT_EQ(threads(), 5);
    set("slice/pids.max", "100");
    set("slice/pids.current", "90");
    EXPECT_EQ(threads(), 3);
    set("slice/app/cpu.max", "50000 100000");
    EXPECT_EQ(threads(), 1);
    std::filesystem::remove_all(mount);
}

}  // namespace
}  // namespace mi::system
