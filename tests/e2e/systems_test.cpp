// The profiler on other releases of glibc than the one that it was built on.
#include <gmock/gmock.h>

#include "harness.h"

namespace mi::test {
namespace {

TEST(OtherGlibc, ServesTheProgramAndAllThatItRuns) {
    if (other_glibc().empty()) GTEST_SKIP() << "no other glibc can be used here";
    const std::string script = "readlink /proc/$$/exe; getconf GNU_LIBC_VERSION";
    Profiled shell({"/bin/sh", "-c", script}, {.says_ready = false, .glibc = other_glibc()});
    EXPECT_EQ(shell.read_line(), std::filesystem::canonical("/bin/sh"));
    const std::string version = shell.read_line();
    ASSERT_THAT(version, testing::StartsWith("glibc "));
    EXPECT_THAT(read_file(other_glibc() / "libc.so.6"),
                testing::HasSubstr("release version " + version.substr(6)));
}

}  // namespace
}  // namespace mi::test
