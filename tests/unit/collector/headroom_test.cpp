// The memory that is left under both versions of cgroups.
#include "system/headroom.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace mi::system {
namespace {

class HeadroomTest : public testing::Test {
protected:
    void SetUp() override { ASSERT_NE(mkdtemp(mount_.data()), nullptr); }
    void TearDown() override { std::filesystem::remove_all(mount_); }

    void set(const std::string& file, const char* text) const {
        const std::filesystem::path path = mount_ + "/" + file;
        create_directories(path.parent_path());
        std::ofstream(path) << text << '\n';
    }

    Headroom within(std::string_view membership, int free_swap_kib = 0) const {
        return headroom_within(
            "MemTotal: 100 kB\nMemAvailable: 50 kB\nSwapFree: " + std::to_string(free_swap_kib) + " kB\n",
            membership, mount_);
    }

private:
    std::string mount_ = testing::TempDir() + "cgroups-XXXXXX";
};

TEST_F(HeadroomTest, IsTheTightestOfTheMachineAndEachAncestor) {
    const char* membership = "0::/pod/app\n";
    set("pod/app/memory.max", "max");
    EXPECT_EQ(within(membership).free, 50 << 10);
    EXPECT_FALSE(within(membership).is_of_cgroup);

    set("pod/app/memory.max", "9000");
    set("pod/app/memory.current", "8000");
    set("pod/app/memory.stat", "anon 7000\nfile 1000\nshmem 700\ninactive_file 200\nactive_file 100");
    EXPECT_EQ(within(membership).free, 1300);

    set("pod/memory.max", "20000");
    set("pod/memory.current", "19500");
    EXPECT_EQ(within(membership).free, 500);
    EXPECT_EQ(within(membership).limit, 20000);
    EXPECT_TRUE(within(membership).is_of_cgroup);
}

TEST_F(HeadroomTest, CountsOnlySwapThatTheCgroupMayUse) {
    set("app/memory.max", "9000");
    set("app/memory.current", "9000");
    set("app/memory.swap.max", "max");
    EXPECT_EQ(within("0::/app\n", 2).free, 2048);
    set("app/memory.swap.max", "0");
    EXPECT_EQ(within("0::/app\n", 2).free, 0);
}

// A container sees its own cgroup at the root of the mount, under the host's name for it.
TEST_F(HeadroomTest, FindsVersion1InAContainer) {
    const char* membership = "5:pids:/docker/abc\n4:memory:/docker/abc\n";
    set("memory/memory.limit_in_bytes", "9000");
    set("memory/memory.usage_in_bytes", "8000");
    set("memory/memory.stat", "inactive_file 5\ntotal_inactive_file 30\ntotal_active_file 40");
    EXPECT_EQ(within(membership).free, 1070);
    set("memory/memory.memsw.limit_in_bytes", "9500");
    set("memory/memory.memsw.usage_in_bytes", "8100");
    EXPECT_EQ(within(membership, 2).free, 1470);
}

}  // namespace
}  // namespace mi::system
