// The profiler on other releases of glibc than the one that it was built on.
#include <gmock/gmock.h>

#include <regex>

#include "harness.h"

namespace mi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Words ended_threads{"threads", "ended_in_every_way"};
// The results of the threads that were joined, detached while they ran, and detached after their end.
constexpr uint64_t lost_results = 1000 + 2000 + 4000;

// This machine's glibc as 2.34 is, without _dl_find_object. The new name has the same GNU hash, and libgcc
// gets it too.
Path glibc_without_find_object() {
    Path folder = new_directory();
    for (const char* library : {"libc.so.6", "libgcc_s.so.1"}) {
        constexpr std::string_view name("_dl_find_object", sizeof "_dl_find_object");
        std::string bytes = read_file(Path("/usr/lib/x86_64-linux-gnu") / library);
        for (size_t at = 0; (at = bytes.find(name, at)) != std::string::npos;)
            bytes.replace(at + name.size() - 3, 2, "dS");
        write_file(folder / library, bytes);
    }
    return folder;
}

Path snapshot_with_false(const std::string& field) {
    const Path liar = program_path("plugins/libfalse_" + field + ".so");
    return snapshot_of(ended_threads,
                       {.settings = {{"PRELOAD", library_path().string() + " " + liar.string()}}});
}

TEST(EndedThreads, OnlyAnUnjoinedOneHoldsItsResult) {
    for (const Path& glibc : {Path(), other_glibc()}) {
        SCOPED_TRACE(glibc);
        const Path snapshot = snapshot_of(ended_threads, {.glibc = glibc});
        EXPECT_EQ(leaked_bytes(snapshot), lost_results);
        EXPECT_THAT(attributes(snapshot, "//gap[@kind='glibc']/@name"), IsEmpty());

        Profiled forked({"threads", "ended_in_every_way", "forked"}, {.glibc = glibc});
        output_of({mi_path(), "snapshot", forked.read_line()});
        forked.finish();
        EXPECT_EQ(leaked_bytes(forked.files().at(0)), lost_results);
    }
}

TEST(UnknownLayout, OfThreadListsKeepsEveryResultAndSaysSo) {
    const Path snapshot = snapshot_with_false("pthread_list");
    validate(snapshot);
    EXPECT_THAT(attributes(snapshot, "//gap/@name"), ElementsAre("thread-results"));
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

TEST(UnknownLayout, OfThreadLocalsMakesLeaksUnsure) {
    for (const char* field : {"link_map_l_tls_offset", "dtv_t_pointer_val"}) {
        const Path snapshot = snapshot_with_false(field);
        EXPECT_THAT(attributes(snapshot, "//gap/@name"), ElementsAre("thread-locals"));
        EXPECT_EQ(text_from({"leaks", snapshot}, "/leaks_certain"), "false");
    }
}

TEST(UnknownLayout, OfDescriptorsStillGivesASnapshot) {
    const Path snapshot = snapshot_with_false("pthread_tid");
    EXPECT_THAT(attributes(snapshot, "//gap/@name"), ElementsAre("threads"));
    EXPECT_THAT(attributes(snapshot, "//o[@n=16000]/@n"), ElementsAre("16000"));
    EXPECT_EQ(text_from({"leaks", snapshot}, "/leaks_certain"), "false");
}

TEST(OldGlibc, StacksAreWholeWithoutFindObject) {
    if (!can_replace_libraries()) GTEST_SKIP() << "namespaces are not allowed";
    const Path glibc = glibc_without_find_object();
    const auto frames = [](const Path& folder) {
        return attributes(snapshot_of(ended_threads, {.glibc = folder}), "//s/@o");
    };
    const Words usual = frames({});
    ASSERT_GT(usual.size(), 5);
    EXPECT_THAT(frames(glibc), testing::UnorderedElementsAreArray(usual));
    for (const char* scenario :
         {"plugins_on_other_threads", "separate_namespace", "lock_inside_module_walk"}) {
        Profiled program({"loader", scenario}, {.glibc = glibc});
        EXPECT_EQ(leaked_bytes(program.snapshot()), 0) << scenario;
        program.finish();
        EXPECT_EQ(program.errors(), "");
    }
}

TEST(OtherGlibc, ServesTheProgramAndAllThatItRuns) {
    if (other_glibc().empty()) GTEST_SKIP() << "no other glibc can be used here";
    const std::string script = "readlink /proc/$$/exe; getconf GNU_LIBC_VERSION";
    Profiled shell({"/bin/sh", "-c", script}, {.says_ready = false, .glibc = other_glibc()});
    EXPECT_EQ(shell.read_line(), std::filesystem::canonical("/bin/sh"));
    const std::string version = shell.read_line();
    ASSERT_THAT(version, testing::StartsWith("glibc "));
    EXPECT_THAT(read_file(other_glibc() / "libc.so.6"), HasSubstr("release version " + version.substr(6)));
}

}  // namespace
}  // namespace mi::test
