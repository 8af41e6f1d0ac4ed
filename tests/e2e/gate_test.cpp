// `mi diff` on the example service, and `mi run` as a gate.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness.h"

namespace mi::test {
namespace {

using testing::HasSubstr;

Path compiled(const Path& source, const std::string& option = "-O2") {
    Path program = new_directory() / source.stem();
    output_of({"c++", "-std=c++20", "-g", option, source, "-o", program});
    return program;
}

// Leaks 1,000 bytes that point at 200 more, and 30 apart. Its argument says how it ends.
Path leaky_source() {
    Path source = new_directory() / "leaky.cpp";
    write_file(source, R"(#include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        namespace books {
        void* entry() { return malloc(200); }
        void open_ledger(int, void* first) { *(void**)malloc(1000) = first; }
        }
        void forget_note() { strdup("12345678901234567890123456789"); }
        void scrub_stack() { char area[20000]; memset(area, 0, sizeof area); }
        int main(int count, char** words) {
            books::open_ledger(1, books::entry());
            forget_note();
            scrub_stack();
            if (count > 1 && strcmp(words[1], "_exit") == 0) _exit(0);
            return count > 1 ? atoi(words[1]) : 0;
        })");
    return source;
}

TEST(Diff, FindsBothBugsOfTheExample) {
    Profiled shop({compiled(source_path("tests/examples/shop_service.cpp"))}, {.says_ready = false});
    Words diff{"diff"};
    for (int i = 0; i < 3; i++) {
        shop.ask();
        diff.push_back(shop.snapshot());
    }
    EXPECT_EQ(number_from(diff, "/rows/0/delta"), size_of(diff[3], "root:g_page_cache", "retained") -
                                                      size_of(diff[1], "root:g_page_cache", "retained"));
    EXPECT_EQ(text_from(diff, "/rows/0/trend"), "steady");
    EXPECT_EQ(text_from(diff, "/spots/0/path"), "g_page_cache[…].html");
    EXPECT_EQ(text_from(diff, "/spots/0/stack/0/function"), "render_page");
    EXPECT_EQ(number_from(diff, "/spots/0/count"), 40'000U);
    EXPECT_EQ(text_from(diff, "/rows/1/name"), "(leaked)");
}

TEST(Diff, TellsALocalVariablesGrowthOnlyOnce) {
    const Path source = new_directory() / "local.cpp";
    write_file(source, R"(#include <cstdio>
        #include <vector>
        int main() {
            std::vector<std::vector<char>> rows;
            rows.reserve(10);
            for (char* volatile note = nullptr; getchar() != EOF; puts("grown"), fflush(stdout)) {
                rows.emplace_back(500000);
                if (rows.size() == 2) note = new char[100];
            }
        })");
    Profiled program({compiled(source, "-O0")}, {.says_ready = false});
    Words diff{"diff"};
    for (int i = 0; i < 2; i++) {
        program.ask();
        diff.push_back(program.snapshot());
    }
    const auto spots = nlohmann::json::parse(text_from(diff, "/spots"));
    ASSERT_EQ(spots.size(), 1U) << spots;
    EXPECT_EQ(spots[0].at("holder"), "main::rows");
}

TEST(Run, IsReadyForASnapshotAtOnce) {
    const std::string script =
        R"("$0" run --dir "$1" -- sleep 60 & "$0" snapshot $!; status=$?; kill $!; exit $status)";
    for (int round = 0; round < 5; round++)
        EXPECT_THAT(output_of({"sh", "-c", script, mi_path(), new_directory()}), HasSubstr("-0001.xml"));
}

TEST(Run, WarnsAtTheStartOfADirectoryThatCannotBeWritten) {
    const Path file = new_directory() / "file";
    write_file(file, "");
    EXPECT_THAT(run({mi_path(), "run", "--dir", file / "snapshots", "--", "true"}).errors,
                HasSubstr("snapshots cannot be written"));
    EXPECT_EQ(run({mi_path(), "run", "--dir", new_directory() / "new" / "snapshots", "--", "true"}).errors,
              "");
}

TEST(Gate, SuppressesWhatLeakSanitizerDoes) {
    const Path source = leaky_source(), directory = new_directory(), file = directory / "lsan.supp";
    const Path sanitized = compiled(source, "-fsanitize=leak");
    if (run({sanitized}).errors.find("1230 byte(s) leaked") == std::string::npos)
        GTEST_SKIP() << "LeakSanitizer does not work here";
    output_of({mi_path(), "run", "--at-exit", "--dir", directory, "--", compiled(source, "-O0")});
    const Path snapshot = files_in(directory).at(0);
    for (const std::string pattern : {"nothing", "ledger", "^ledger", "^books::*y", "open_ledger(int, void*)",
                                      "strdup", "leaky.cpp$", "leaky.c$", "/leaky$", "libc.so"}) {
        write_file(file, "leak:" + pattern + "\n");
        const std::string report =
            run({sanitized}, {{"LSAN_OPTIONS", "fast_unwind_on_malloc=0:suppressions=" + file.string()}})
                .errors;
        const size_t summary = report.find("SUMMARY: LeakSanitizer: ");
        const uint64_t expected = summary == std::string::npos ? 0 : std::stoul(report.substr(summary + 24));
        EXPECT_EQ(number_from({"leaks", snapshot, "--suppressions", file}, "/size"), expected) << pattern;
    }
}

TEST(Gate, ChecksAtExitAndPassesOnTheProgramsFailure) {
    const Path program = compiled(leaky_source(), "-O0"), temporary = new_directory();
    const auto gate = [&](const std::string& limit, const std::string& ending) {
        return run({mi_path(), "run", "--max-leaked", limit, "--", program, ending}, {{"TMPDIR", temporary}});
    };
    EXPECT_EQ(gate("1230", "0").status, 0);
    EXPECT_EQ(gate("1230", "7").status, 7);
    const Outcome abrupt = gate("1230", "_exit");
    EXPECT_EQ(abrupt.status, 2);
    EXPECT_THAT(abrupt.errors, HasSubstr("left no snapshot"));
    EXPECT_TRUE(std::filesystem::is_empty(temporary));

    const Outcome failed = gate("1229", "0");
    EXPECT_EQ(failed.status, 1);
    EXPECT_EQ(failed.output, "");
    EXPECT_THAT(failed.errors, HasSubstr("books::open_ledger"));
    EXPECT_FALSE(std::filesystem::is_empty(temporary));
    EXPECT_EQ(gate("0", "7").status, 7);
}

TEST(Gate, PassesSignalsOn) {
    const Path directory = new_directory();
    Process gate({mi_path(), "run", "--max-leaked", "1G", "--dir", directory, "--", program_path("owners")});
    EXPECT_EQ(gate.read_line(), "ready");
    kill(gate.id(), SIGUSR1);
    wait_until([&] { return !output_of({mi_path(), "list", directory}).starts_with("No "); }, "a snapshot");
    kill(gate.id(), SIGTERM);
    EXPECT_EQ(gate.wait(), 128 + SIGTERM);
    EXPECT_THAT(gate.errors(), HasSubstr("was ended by signal 15"));
}

}  // namespace
}  // namespace mi::test
