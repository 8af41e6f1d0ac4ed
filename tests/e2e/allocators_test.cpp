// Programs that use allocator libraries, and programs that misuse the heap. Each is also run alone.
#include <gmock/gmock.h>

#include <algorithm>

#include "harness.h"

namespace mi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

Outcome run_alone(Words command, const Environment& environment = {}) {
    command[0] = program_path(command[0]);
    return run(command, environment);
}

Outcome run_by_mi(Words command, Words options = {}) {
    command[0] = program_path(command[0]);
    options.insert(options.begin(), {mi_path(), "run", "--dir", new_directory()});
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    return run(options);
}

// The program checks its own results, alone and under the profiler.
Path snapshot_of_sound(const Words& command, const Environment& settings = {}) {
    EXPECT_EQ(run_alone(command, settings).output, "ready\nok\n") << "alone";
    Profiled program(command, {.settings = settings});
    Path snapshot = program.snapshot();
    program.finish();
    validate(snapshot);
    return snapshot;
}

Words gaps_in(const Path& snapshot) { return attributes(snapshot, "//gap/@kind"); }

void expect_unseen(const Path& snapshot, const std::string& library) {
    EXPECT_THAT(attributes(snapshot, "//gap[@kind='other-heap']/@name"), ElementsAre(StartsWith(library)));
    const Outcome leaks = run({mi_path(), "leaks", snapshot});
    EXPECT_THAT(leaks.output + leaks.errors, HasSubstr("cannot be seen: " + library));
    EXPECT_THAT(leaks.output, Not(HasSubstr("No leaks")));
    EXPECT_EQ(run({mi_path(), "check", snapshot, "--max-leaked", "1G"}).status, 2);
}

const std::string plugin = program_path("plugins/libmimalloc_plugin.so");

TEST(Allocators, OneThatIsMerelyLinkedLeavesTheHeapToUs) {
    for (const std::string library :
         {"jemalloc", "mimalloc", "tcmalloc", "tcmalloc_minimal", "odd_allocator"}) {
        const Path snapshot = snapshot_of_sound({"links_" + library});
        EXPECT_EQ(size_of(snapshot, "root:g_text", "retained"), 13) << library;
        EXPECT_THAT(gaps_in(snapshot), IsEmpty()) << library;
    }
}

TEST(Allocators, BlocksOfTheirPlainFunctionsAreSeen) {
    for (const std::string name : {"mimalloc_headers", "mimalloc_headers_bound_early", "tcmalloc_api"}) {
        SCOPED_TRACE(name);
        const Path snapshot = snapshot_of_sound({name});
        EXPECT_THAT(gaps_in(snapshot), IsEmpty());
        EXPECT_EQ(size_of(snapshot, "root:g_kept", "retained"), 3000);
        // tcmalloc loses the first MallocExtension that it makes.
        EXPECT_EQ(leaked_bytes(snapshot), 700 + (name == "tcmalloc_api" ? sizeof(void*) : 0));
        EXPECT_THAT(output_of({mi_path(), "leaks", snapshot}), HasSubstr("lose_blocks"));
        EXPECT_THAT(run_by_mi({name}).errors, IsEmpty());
    }
}

TEST(Allocators, OneWhoseHeapIsNeededServesAllAndIsReported) {
    for (const auto& [name, library] : Environment{{"mimalloc_heaps", "libmimalloc"},
                                                   {"tcmalloc_hooks", "libtcmalloc"},
                                                   {"odd_api", "libodd_allocator"}}) {
        SCOPED_TRACE(name);
        expect_unseen(snapshot_of_sound({name}), library);
        EXPECT_THAT(run_by_mi({name}).errors, HasSubstr("cannot be seen: " + library));
        EXPECT_THAT(run_alone({name}, {{"LD_PRELOAD", library_path()}}).errors, IsEmpty());
    }
}

TEST(Allocators, FunctionsThatAreFoundLaterAcceptOurBlocks) {
    EXPECT_THAT(gaps_in(snapshot_of_sound({"mimalloc_loader", "measuring", "mi_usable_size"})), IsEmpty());
    EXPECT_THAT(gaps_in(snapshot_of_sound({"mimalloc_loader", "plugin", plugin, "resizes_a_copy"})),
                IsEmpty());
    expect_unseen(snapshot_of_sound({"mimalloc_loader", "plugin", plugin, "resizes_in_a_heap"}),
                  "libmimalloc");
    expect_unseen(snapshot_of_sound({"odd_loader", "measuring", "odd_measure"}), "libodd_allocator");
}

TEST(Allocators, OneThatIsLoadedLaterIsReportedIfItIsUsed) {
    expect_unseen(snapshot_of_sound({"allocator_loader", "plugin", plugin, "uses_own_blocks"}),
                  "libmimalloc");
    const Path odd = program_path("plugins/libodd_allocator.so");
    expect_unseen(snapshot_of_sound({"allocator_loader", "opened_allocator", odd}), "libodd_allocator");
    EXPECT_THAT(gaps_in(snapshot_of_sound({"allocator_loader", "idle_plugin", plugin})), IsEmpty());
}

TEST(Arenas, ADestroyedOneLeavesNoLeaks) {
    for (const char* options : {"", "oversize_threshold:0", "oversize_threshold:100", "narenas:1"})
        EXPECT_EQ(leaked_bytes(snapshot_of_sound({"arenas", "destroyed"}, {{"MALLOC_CONF", options}})), 0)
            << options;
}

TEST(Arenas, OneThatJemallocRefusesToDestroyKeepsItsBlocks) {
    EXPECT_EQ(size_of(snapshot_of_sound({"arenas", "not_destroyed"}), "root:g_kept", "retained"), 100);
}

TEST(Arenas, MemoryFromExtentHooksHidesNoLeaks) {
    for (const char* pool : {"mapped_pool", "static_pool", "allocated_pool"}) {
        const Path snapshot = snapshot_of_sound({"arenas", pool});
        EXPECT_EQ(leaked_bytes(snapshot), 10000) << pool;
        EXPECT_EQ(size_of(snapshot, "root:g_kept", "retained"), 100) << pool;
    }
}

TEST(Misuse, ABadPointerAbortsAsUnderGlibc) {
    for (const auto& [scenario, words] : Environment{
             {"freed_twice", "double free of a block of 50 bytes, allocated in make_order (misuse+0x"},
             {"large_freed_twice", "double free of a block of 50000 bytes, allocated in make_order"},
             {"deleted_twice", "double free of a block of 50 bytes, allocated in make_order"},
             {"resized_inside", "16 bytes into a block of 50 bytes, allocated in make_order"},
             {"freed_inside", "20000 bytes into a block of 50000 bytes, allocated in make_order"},
             {"freed_variable", "invalid pointer"},
             {"freed_local", "invalid pointer"}}) {
        SCOPED_TRACE(scenario);
        EXPECT_EQ(run_alone({"misuse", scenario}).status, 128 + SIGABRT);
        const Outcome outcome = run_by_mi({"misuse", scenario});
        EXPECT_EQ(outcome.status, 128 + SIGABRT);
        EXPECT_THAT(outcome.errors, HasSubstr(words));
        EXPECT_EQ(std::ranges::count(outcome.errors, '\n'), 1);
    }
}

TEST(Misuse, InheritedAndForeignBlocksMayBeFreed) {
    for (const char* scenario : {"freed_by_child", "from_another_namespace"}) {
        EXPECT_EQ(run_alone({"misuse", scenario}).output, "ok\n") << scenario;
        const Outcome outcome = run_by_mi({"misuse", scenario});
        EXPECT_EQ(outcome.output + outcome.errors, "ok\n") << scenario;
    }
}

TEST(Misuse, AnOverrunIsReportedOnceAndFailsTheGate) {
    for (const auto& [scenario, count] :
         Environment{{"overrun_then_freed", "3"}, {"overrun_then_resized", "1"}}) {
        SCOPED_TRACE(scenario);
        const Outcome plain = run_by_mi({"misuse", scenario});
        EXPECT_EQ(plain.status, 0);
        EXPECT_THAT(plain.errors, HasSubstr("wrote past the end"));
        EXPECT_EQ(std::ranges::count(plain.errors, '\n'), 1);
        const Outcome gated = run_by_mi({"misuse", scenario}, {"--max-leaked", "1G"});
        EXPECT_EQ(gated.status, 1);
        EXPECT_THAT(gated.errors, testing::ContainsRegex("FAILED +" + count + " +0 +blocks written past"));
    }
}

TEST(Mallinfo, CountsTheFreePagesThatATrimReturns) {
    EXPECT_EQ(run_alone({"misuse", "trimming"}).output, "ok\n");
    EXPECT_EQ(run_by_mi({"misuse", "trimming"}).output, "ok\n");
}

}  // namespace
}  // namespace mi::test
