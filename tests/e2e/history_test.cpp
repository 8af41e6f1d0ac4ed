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

TEST(History, DoesNotCreditABoundedCacheWithAnothersGrowth) {
    const Path snapshot = snapshot_of({"lifetimes", "bounded_beside_growing"});
    EXPECT_EQ(text_from({"history", snapshot}, "/holders/0/name"), "g_table");
    EXPECT_EQ(text_from({"history", snapshot}, "/holders/0/trend"), "churn");
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), HasSubstr("g_cache has grown steadily"));
}

TEST(History, TellsTheGrowthOfOneBufferFromTheHeapsSize) {
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot_of({"lifetimes", "growing_buffer"})}),
                HasSubstr("The heap has grown steadily"));
}

TEST(History, IsSaidToBeMissingFromAnAttachedSnapshot) {
    EXPECT_EQ(output_of({mi_path(), "history", attached_to({"plain_heap"})}),
              "This snapshot has no history, since it was taken without libmi.so.\n");
}

TEST(History, IsSaidToBeMissingFromAnOlderSnapshot) {
    const std::string answer =
        output_of({mi_path(), "history", source_path("tests/fuzz/corpus/valid-hooks.xml")});
    EXPECT_THAT(answer, HasSubstr("This snapshot has no history, since"));
}

// heaptrack counts every allocation.
class Counted {
public:
    explicit Counted(const Words& program) {
        const Path directory = new_directory();
        Words tracked{"heaptrack", "-o", directory / "trace"};
        tracked.insert(tracked.end(), program.begin(), program.end());
        output_of(tracked);
        const Path trace = files_in(directory).at(0);
        for (const std::string cost : {"allocations", "peak"}) {
            output_of({"heaptrack_print", trace, "--flamegraph-cost-type", cost, "-F", directory / cost});
            stacks_[cost] = read_file(directory / cost);
        }
    }

    // Of the stacks that pass through `function`.
    double sum(const std::string& cost, const std::string& function = "") const {
        double total = 0;
        std::istringstream lines(stacks_.at(cost));
        for (std::string line; std::getline(lines, line);) {
            if (line.find(function + ";") != std::string::npos)
                total += std::stod(line.substr(line.rfind(' ')));
        }
        return total;
    }

private:
    std::map<std::string, std::string> stacks_;
};

Path snapshot_at_exit(const Words& program) {
    const Path directory = new_directory();
    Words profiled{mi_path(), "run", "--at-exit", "--dir", directory, "--"};
    profiled.insert(profiled.end(), program.begin(), program.end());
    output_of(profiled);
    return files_in(directory).at(0);
}

TEST(History, AgreesWithHeaptrackOnSqlite) {
    const Words sqlite{
        "sqlite3", ":memory:",
        "CREATE TABLE t AS SELECT value, hex(zeroblob(value % 99)) AS text FROM generate_series(1, 100000);"
        "SELECT count(DISTINCT text || value) FROM t;"};
    const Counted exact(sqlite);
    const Path snapshot = snapshot_at_exit(sqlite);
    expect_near(snapshot, "/peak/size", exact.sum("peak"), 0.03);
    // Few samples fall on its many small blocks, so the count's standard deviation is 2%.
    expect_near(snapshot, "/allocations", exact.sum("allocations"), 0.12);
}

TEST(History, AgreesWithHeaptrackOnPerlsSites) {
    const Words perl{
        "perl", "-e",
        R"(for (1 .. 2) { my %seen; push @{$seen{"key" . $_ % 9001}}, "value $_" for 1 .. 200000 })"};
    const Counted exact(perl);
    const Path snapshot = snapshot_at_exit(perl);
    expect_near(snapshot, "/peak/size", exact.sum("peak"), 0.03);
    const auto function_of = [&](const std::string& site) {
        return text_from({"history", snapshot}, site + "/name");
    };
    for (const std::string site : {"/sites/0", "/sites/1"})
        expect_near(snapshot, site + "/allocations", exact.sum("allocations", function_of(site)), 0.15);
    for (const std::string site : {"/peak/sites/0", "/peak/sites/1"})
        expect_near(snapshot, site + "/size", exact.sum("peak", function_of(site)), 0.15);
}

TEST(History, GivesPprofWhatWasEverAllocated) {
    const Path profile = new_directory() / "heap.pb.gz";
    output_of({mi_path(), "export", snapshot_of({"lifetimes", "spike"}), "--format", "pprof", "-o", profile});
    for (const auto& [index, exact] : {std::pair{"alloc_objects", 2e6}, {"alloc_space", 2e8}}) {
        const std::string report = output_of({"go", "tool", "pprof", "-symbolize=none", "-top", "-unit=B",
                                              "-sample_index", index, "-focus=make_temporary", profile});
        const std::string before = "accounting for ";
        EXPECT_NEAR(std::stod(report.substr(report.find(before) + before.size())), exact, exact * 0.05)
            << report;
    }
}

TEST(AtPeak, KeepsOnlyTheSnapshotAtTheHighest) {
    for (const auto& [scenario, size] : {std::pair{"batch_job", 32.5 * mebibyte},
                                         {"keeping_all", 4'032'000},
                                         {"freeing_together", 32 * mebibyte},
                                         {"shrinking", 20 * mebibyte},
                                         {"ending_at_once", 4'032'000}}) {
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

TEST(LimitedAddressSpace, HoldsNearlyAsManySmallBlocksAsUnderGlibc) {
    const Path directory = new_directory(), program = directory / "fill";
    write_file(directory / "fill.c", R"(#include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        void* fill(long* count) {
            void **newest = NULL, **block;
            for (*count = 0; (block = calloc(1, 2000)) != NULL; ++*count) *block = newest, newest = block;
            return newest;
        }
        int main(void) {
            long count;
            void* first_break = sbrk(0);
            for (int round = 0; round < 3; round++) {
                for (void **block = fill(&count), **next; block != NULL; block = next) next = *block, free(block);
            }
            if (getenv("LD_PRELOAD") != NULL && sbrk(0) != first_break) return 1;
            printf("%ld", count);
        })");
    output_of({"cc", directory / "fill.c", "-o", program});
    const long bare = std::stol(output_of({"/usr/bin/prlimit", "--as=400000000", program}));
    EXPECT_GT(std::stol(output_of({"/usr/bin/prlimit", "--as=400000000", mi_path(), "run", "--", program})),
              bare * 3 / 4);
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

TEST(AtLimit, IsNotUsedUpByAProbe) {
    const Path directory = new_directory();
    EXPECT_EQ(run(within_address_space("80%", directory, "probing_first")).status, 3);
    ASSERT_EQ(files_in(directory).size(), 2);
    EXPECT_GT(number_from({"summary", files_in(directory)[1]}, "/live/size"), 50 * mebibyte);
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
