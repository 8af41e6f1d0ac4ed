// `mi history`, ages, and the snapshots at a peak and at a limit.
#include <gmock/gmock.h>

#include <sstream>
#include <thread>

#include "outside.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr double mebibyte = 1 << 20;

void expect_near(const Path& snapshot, const std::string& field, double exact, double share) {
    EXPECT_NEAR(static_cast<double>(number_from({"history", snapshot}, field)), exact, exact * share)
        << field;
}

std::string trigger_of(const Path& snapshot) { return attributes(snapshot, "//process/@trigger").at(0); }

TEST(History, TellsThePeakAndTheChurn) {
    const Path snapshot = snapshot_of({"lifetimes", "spike"});
    validate(snapshot);
    expect_near(snapshot, "/peak/size", 65 * mebibyte + 4'032'000, 0.02);
    EXPECT_THAT(text_from({"history", snapshot}, "/peak/sites/0/name"), HasSubstr("import_rows"));
    expect_near(snapshot, "/peak/sites/0/size", 64 * mebibyte, 0.05);
    EXPECT_THAT(text_from({"history", snapshot}, "/sites/0/name"), HasSubstr("make_temporary"));
    expect_near(snapshot, "/sites/0/allocations", 2e6, 0.05);
    expect_near(snapshot, "/sites/0/allocated", 2e8, 0.05);
    expect_near(snapshot, "/sites/0/short_lived", 2e6, 0.05);
    EXPECT_EQ(number_from({"history", snapshot}, "/sites/1/short_lived"), 0);
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), HasSubstr("The heap peaked at"));
}

TEST(History, CountsThreadsThatAllocateLittleAndFreeNothing) {
    const Path snapshot = snapshot_of({"lifetimes", "brief_threads"});
    expect_near(snapshot, "/sites/0/allocations", 100'000, 0.2);
    EXPECT_LT(number_from({"history", snapshot}, "/peak/size"), 1.25 * mebibyte);
}

TEST(History, CountsAResizedBlockOnce) {
    const Path snapshot = snapshot_of({"lifetimes", "resizing"});
    expect_near(snapshot, "/peak/size", 64 * mebibyte, 0.01);
    expect_near(snapshot, "/peak/sites/0/size", 64 * mebibyte, 0.01);
}

TEST(History, TellsGrowthFromALoadAndFromAQueue) {
    const Path snapshot = snapshot_of({"lifetimes", "ageing"});
    std::map<std::string, std::string> trends;
    for (const std::string row : {"/holders/0/", "/holders/1/", "/holders/2/"})
        trends[text_from({"history", snapshot}, row + "name")] =
            text_from({"history", snapshot}, row + "trend");
    EXPECT_EQ(trends["g_cache"], "steady");
    EXPECT_EQ(trends["g_table"], "levelled off");
    EXPECT_NE(trends.at("g_queue"), "steady");
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}),
                AllOf(HasSubstr("g_cache has grown steadily"), Not(HasSubstr("g_queue has"))));
    EXPECT_GE(number_from({"show", snapshot, "site:*load_table"}, "/age/most"), 3950);

    const Path database = new_directory() / "heap.db";
    output_of({mi_path(), "export", snapshot, "root:g_table", "--format", "sqlite", "-o", database});
    EXPECT_EQ(output_of({"sqlite3", database, "SELECT min(age) >= 3950, min(age >= least_age) FROM objects"}),
              "1|1\n");
}

TEST(History, IsSaidToBeMissingFromAnAttachedSnapshot) {
    EXPECT_EQ(output_of({mi_path(), "history", attached_to({"plain_heap"})}),
              "This snapshot has no history, since it was taken without libmi.so.\n");
}

// DHAT counts every allocation, and a resized block once.
TEST(History, AgreesWithValgrindOnARealProgram) {
    const Words sqlite{
        "sqlite3", ":memory:",
        "CREATE TABLE t AS SELECT value, hex(zeroblob(value % 99)) AS text FROM generate_series(1, 50000);"
        "SELECT count(DISTINCT text || value) FROM t;"};
    const Path directory = new_directory();
    Words profiled{mi_path(), "run", "--at-exit", "--dir", directory, "--"},
        counted{"valgrind", "--tool=dhat", "--dhat-out-file=/dev/null"};
    for (Words* command : {&profiled, &counted})
        command->insert(command->end(), sqlite.begin(), sqlite.end());
    output_of(profiled);
    std::string report = run(counted).errors, unused;
    std::erase(report, ',');
    double allocated = 0, allocations = 0, peak = 0;
    std::istringstream(report.substr(report.find("Total:"))) >> unused >> allocated >> unused >> unused >>
        allocations;
    std::istringstream(report.substr(report.find("t-gmax:"))) >> unused >> peak;
    const Path snapshot = files_in(directory).at(0);
    expect_near(snapshot, "/peak/size", peak, 0.02);
    expect_near(snapshot, "/allocated", allocated, 0.05);
    // Few samples fall on its many small blocks, so the count's standard deviation is 2%.
    expect_near(snapshot, "/allocations", allocations, 0.12);
}

TEST(AtPeak, KeepsOnlyTheSnapshotAtTheHighest) {
    for (const auto& [scenario, size] :
         {std::pair{"batch_job", 32.5 * mebibyte}, {"keeping_all", 4'032'000}}) {
        const Path directory = new_directory();
        output_of(
            {mi_path(), "run", "--at-peak", "--dir", directory, "--", program_path("lifetimes"), scenario});
        ASSERT_EQ(files_in(directory).size(), 1) << scenario;
        const Path snapshot = files_in(directory)[0];
        validate(snapshot);
        EXPECT_EQ(trigger_of(snapshot), "peak");
        EXPECT_NEAR(static_cast<double>(number_from({"summary", snapshot}, "/heap/size")), size, size * 0.03);
    }
}

Words within_address_space(const char* share, const Path& directory, const char* scenario) {
    return {"/usr/bin/prlimit",
            "--as=400000000",
            mi_path(),
            "run",
            "--at-limit",
            share,
            "--dir",
            directory,
            "--",
            program_path("lifetimes"),
            scenario};
}

TEST(AtLimit, TakesOneAtTheShare) {
    const Path directory = new_directory();
    EXPECT_EQ(run(within_address_space("70%", directory, "out_of_large_blocks")).status, 3);
    const Path snapshot = files_in(directory).at(0);
    EXPECT_EQ(trigger_of(snapshot), "limit");
    // Each block's slot is a quarter larger, and the libraries take some address space too.
    EXPECT_THAT(size_of(snapshot, "root:g_backlog", "deep"),
                AllOf(testing::Gt(160'000'000), testing::Lt(224'000'000)));
}

TEST(AtLimit, HasWrittenOneWhenTheFirstAllocationFails) {
    const Path directory = new_directory();
    EXPECT_EQ(run(within_address_space("80%", directory, "asking_too_much")).status, 3);
    ASSERT_EQ(files_in(directory).size(), 1);
    EXPECT_EQ(trigger_of(files_in(directory)[0]), "failure");
}

TEST(AtLimit, ComesEarlierIfTheSnapshotWouldNoLongerFit) {
    const Path directory = new_directory();
    const Outcome outcome = run(within_address_space("95%", directory, "out_of_small_blocks"));
    EXPECT_EQ(outcome.status, 3);
    ASSERT_FALSE(files_in(directory).empty()) << outcome.errors;
    EXPECT_GT(size_of(files_in(directory)[0], "root:g_backlog", "deep"), 50 * mebibyte);
}

TEST(AtLimit, SeesMemoryOutsideTheHeapAndFiresOnce) {
    Profiled program(within_address_space("50%", ".", "hovering"));
    for (int round = 0; round < 3; round++) {
        ASSERT_EQ(program.ask(), "mapped");
        wait_until([&] { return !program.files().empty(); }, "the snapshot");
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        ASSERT_EQ(program.ask(), "unmapped");
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
    }
    program.finish();
    EXPECT_EQ(program.files().size(), 1);
}

}  // namespace
}  // namespace mi::test
