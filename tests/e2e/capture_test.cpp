// A snapshot holds the right blocks, references and figures.
#include <gmock/gmock.h>

#include <regex>
#include <sstream>

#include "harness.h"

namespace mi::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(Capture, RetainedSizeIsWhatGetsFreed) {
    const Path snapshot = snapshot_of({"owners"});
    validate(snapshot);
    for (const Words& owners : std::vector<Words>{{"g_pages"},
                                                  {"g_matrix"},
                                                  {"g_reserved"},
                                                  {"g_queues"},
                                                  {"g_sets"},
                                                  {"g_recent"},
                                                  {"g_popular"},
                                                  {"g_recent", "g_popular"},
                                                  {"g_matrix", "g_reserved", "g_sets"}}) {
        Words destroy{program_path("owners_counting")}, ask{"size", snapshot};
        for (const std::string& owner : owners) {
            destroy.push_back(owner);
            ask.push_back("root:" + owner);
        }
        EXPECT_EQ(number_from(ask, "/retained"), std::stoull(output_of(destroy))) << owners[0];
    }
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

struct Place {
    std::string scenario;
    std::string holder;  // part of the root's name
};

void PrintTo(const Place& place, std::ostream* out) { *out << place.scenario; }

class Roots : public testing::TestWithParam<std::tuple<Place, std::string>> {};

TEST_P(Roots, HoldTheirBlockUntilCleared) {
    const auto& [place, rule] = GetParam();
    Profiled program({"roots", place.scenario}, {.rule = rule});
    const Path held = program.snapshot_by_signal();
    ASSERT_EQ(program.ask(), "ready");
    const Path dropped = program.snapshot_by_signal();
    program.finish();

    validate(held);
    EXPECT_EQ(leaked_bytes(held), 0);
    const std::string block = "0x" + attributes(held, "//o[@n=12344]/@a").at(0);
    EXPECT_THAT(text_from({"why", held, block}, "/paths/0/0/name"), HasSubstr(place.holder));
    EXPECT_EQ(leaked_bytes(dropped), 12344);
}

INSTANTIATE_TEST_SUITE_P(
    , Roots,
    testing::Combine(testing::ValuesIn(std::vector<Place>{{"global", "g_slot"},
                                                          {"interior", "g_slot"},
                                                          {"past_the_end", "g_slot"},
                                                          {"thread_local_of_main", "t_slot"},
                                                          {"thread_local_of_plugin", "t_plugin_slot"},
                                                          {"first_specific_value", "specific"},
                                                          {"later_specific_value", "specific"},
                                                          {"stack", "thread"},
                                                          {"general_register", "thread"},
                                                          {"vector_register", "thread"},
                                                          {"private_mapping", ""},
                                                          {"shared_mapping", ""},
                                                          {"raw_mapping", ""},
                                                          {"moved_mapping", ""},
                                                          {"protected_mapping", ""},
                                                          {"protected_block", "g_slot"},
                                                          {"program_break", ""},
                                                          {"result_of_ended_thread", "never joined"},
                                                          {"suspended_coroutine", ""},
                                                          {"stack_below_coroutine", "thread"},
                                                          {"epoll_data_of_full_table", "epoll"},
                                                          {"timer_value", "timers"},
                                                          {"supplied_stack", "thread"}}),
                     testing::Values("free", "no_ptrace")),
    [](const auto& each) { return std::get<0>(each.param).scenario + "_" + std::get<1>(each.param); });

TEST(Capture, SeesEveryAllocationFunction) {
    const Path snapshot = snapshot_of({"heaps", "every_function"});
    validate(snapshot);
    uint64_t total = 8192;
    for (uint64_t size = 5001; size <= 5019; size++) {
        EXPECT_EQ(attributes(snapshot, "//o[@n=" + std::to_string(size) + "]/@a").size(), 1) << size;
        total += size;
    }
    EXPECT_EQ(size_of(snapshot, "site:every_function"), total);
    EXPECT_EQ(size_of(snapshot, "root:g_blocks", "retained"), total);
}

TEST(Capture, ForgetsTheBlocksOfADestroyedArena) {
    EXPECT_EQ(size_of(snapshot_of({"heaps", "destroyed_arena"}), "site:destroyed_arena"), 4321);
}

TEST(Capture, StalePointersHideNoLeak) {
    const Path snapshot = snapshot_of({"heaps", "stale_pointers"});
    EXPECT_EQ(leaked_bytes(snapshot), 30 * 72 + 999);
    EXPECT_EQ(text_from({"leaks", snapshot}, "/rows/0/cyclic"), "true");
}

TEST(Capture, RegistersSavedOnASignalStackAreNoReferences) {
    for (const char* rule : {"free", "no_ptrace"}) {
        const Profiled program({"roots", "register_with_signal_stack"}, {.rule = rule});
        const Path snapshot = program.snapshot();
        EXPECT_THAT(attributes(snapshot, "//o[@n=65536]/@r"), IsEmpty());
        EXPECT_EQ(size_of(snapshot, "root:g_slot", "retained"), 65536);
        EXPECT_EQ(leaked_bytes(snapshot), 0);
    }
}

TEST(Capture, FollowsTaggedAndPackedPointers) {
    const Path snapshot = snapshot_of({"disguises", "disguised"});
    validate(snapshot);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_EQ(size_of(snapshot, "root:g_records", "retained"), 200'000 * (9 + 10));
    EXPECT_EQ(size_of(snapshot, "root:g_counted", "retained"), 1000 * (8 + 20));
    EXPECT_EQ(size_of(snapshot, "root:g_shifted", "retained"), 1000 * (8 + 24));
    EXPECT_EQ(number_from({"leaks", snapshot}, "/possible/size"), 0);
    EXPECT_EQ(size_of(snapshot, "root:g_boxed", "retained"), 200'000 * 8 + 200 * 30);
    EXPECT_EQ(size_of(snapshot, "root:g_head", "retained"), 100 * 40);
}

// A plain word of it points into the heap about once in 30 runs.
TEST(Capture, RandomDataHoldsNothing) {
    const Path snapshot = snapshot_of({"disguises", "noise"});
    EXPECT_LE(attributes(snapshot, "//o[@n=4088 or @n=67108864]/@r").size(), 5);
}

TEST(Capture, TheKernelHoldsASignalStack) {
    Profiled program({"roots", "signal_stack"});
    EXPECT_EQ(size_of(program.snapshot(), "root:signal stacks", "retained"), 12344);
    ASSERT_EQ(program.ask(), "ready");
    EXPECT_EQ(leaked_bytes(program.snapshot()), 12344);
}

TEST(Capture, LeaksAreUncertainWhileDataWaitsInAChannelToItself) {
    for (const char* channel : {"pipe", "socket"}) {
        Profiled program({"roots", "waiting_in_channel", channel});
        EXPECT_EQ(number_from({"leaks", program.snapshot()}, "/possible/size"), 12344);
        ASSERT_EQ(program.ask(), "ready");
        EXPECT_EQ(number_from({"leaks", program.snapshot()}, "/size"), 12344);
    }
}

TEST(Capture, DoesNotWaitForTheProgramsUserfaultfd) {
    Profiled program({"transfers", "serving_page_faults"});
    const Outcome outcome = run({mi_path(), "snapshot", std::to_string(program.id())});
    if (outcome.status == 0) GTEST_SKIP() << "userfaultfd may not ask for forks here";
    EXPECT_THAT(outcome.errors, HasSubstr("userfaultfd"));
    program.finish();
}

TEST(Capture, LeaksAreUncertainWhileARingMayHoldRequests) {
    Profiled program({"roots", "ring"}, {.says_ready = false});
    if (program.read_line() != "mapped") GTEST_SKIP() << "io_uring is not allowed here";
    const Path snapshot = program.snapshot();
    EXPECT_THAT(output_of({mi_path(), "leaks", snapshot}), HasSubstr("io_uring"));
    EXPECT_EQ(number_from({"leaks", snapshot}, "/size"), 0);
    EXPECT_EQ(number_from({"leaks", snapshot}, "/possible/size"), 12344);
}

TEST(Capture, PointerPastAMappingIsNoBlocksAddress) {
    EXPECT_EQ(leaked_bytes(snapshot_of({"heaps", "mapping_below_block"})), 64 << 20);
}

TEST(Capture, MappingKeepsItsStackThroughCallsThatFail) {
    EXPECT_EQ(attributes(snapshot_of({"heaps", "remapped"}), "//m[@n=28672]/@s").size(), 1);
}

TEST(Capture, LeaksAgreeWithValgrind) {
    // Valgrind does not replace the malloc of the jemalloc that this program links, unless told to.
    const std::string report =
        run({"valgrind", "--soname-synonyms=somalloc=*jemalloc*", program_path("heaps"), "leaks_then_exits"})
            .errors;
    uint64_t lost = 0;
    const std::regex figure("(definitely|indirectly) lost: ([0-9,]+)");
    for (std::sregex_iterator match(report.begin(), report.end(), figure), end; match != end; ++match) {
        lost += std::stoull(std::regex_replace(match->str(2), std::regex(","), ""));
    }
    Profiled program({"heaps", "leaks_then_exits"}, {.settings = {{"MI_AT_EXIT", "1"}}, .says_ready = false});
    program.finish();
    EXPECT_EQ(lost, 6000);
    EXPECT_EQ(leaked_bytes(program.files().at(0)), lost);
    EXPECT_THAT(attributes(program.files().at(0), "//o[@n=5001]/@a"), IsEmpty())
        << "a static's destructor has freed it";
}

TEST(Capture, ReportsAnOverrunInPlaceOfAWrongRecord) {
    const Path snapshot = snapshot_of({"heaps", "overrun"});
    validate(snapshot);
    EXPECT_THAT(attributes(snapshot, "//gap[@kind='overrun']/@amount"), ElementsAre("2"))
        << "one block is live, and realloc has moved the other";
}

TEST(Capture, ReportsMemoryThatItCannotRead) {
    const Path snapshot = snapshot_of({"heaps", "hidden_from_children"});
    EXPECT_THAT(attributes(snapshot, "//gap[@kind='unreadable']/@amount"), ElementsAre("12288"));
    EXPECT_THAT(output_of({mi_path(), "leaks", snapshot}), HasSubstr("could not be read"));
}

TEST(Capture, LeavesSharedMemoryAloneIfAFilterHidesWhichPagesExist) {
    const Launch hardened{.rule = "hardened_service"};
    const Profiled sharing({"roots", "shared_mapping"}, hardened), plain({"roots", "global"}, hardened);
    EXPECT_THAT(attributes(sharing.snapshot(), "//gap[@kind='unreadable']/@amount"), ElementsAre("262144"));
    EXPECT_THAT(attributes(plain.snapshot(), "//gap/@kind"), IsEmpty());
}

TEST(Capture, AccountsForTheResidentSize) {
    Profiled program({"heaps", "resident_parts"});
    const Path snapshot = program.snapshot_by_signal();
    const auto part = [&](const std::string& name) {
        return std::stod(attributes(snapshot, "//memory/@" + name).at(0)) / mebibyte;
    };
    double size = 0, resident_pages = 0;
    std::istringstream(read_file("/proc/" + std::to_string(program.id()) + "/statm")) >> size >>
        resident_pages;

    EXPECT_NEAR(part("resident"), resident_pages * 4096 / mebibyte, 1);
    EXPECT_NEAR(part("allocator") + part("static") + part("stacks") + part("mappings") + part("profiler") +
                    part("files") + part("shared"),
                part("resident"), 1);
    EXPECT_NEAR(part("mappings"), 16, 0.3) << "the jemalloc that the program links maps a little too";
    EXPECT_NEAR(part("stacks"), 2, 0.2);
    EXPECT_NEAR(part("static"), 8, 2.5);
    // Transparent huge pages may round the touched parts up.
    EXPECT_NEAR(part("allocator"), 32 + 5, 5);
    EXPECT_NEAR(std::stod(attributes(snapshot, "//o[@n=536870912]/@absent").at(0)) / mebibyte, 512, 4.1);
}

TEST(Capture, MovingAHugeBlockLeavesItsUntouchedPagesAlone) {
    const Path snapshot = snapshot_of({"heaps", "moved_huge_block"});
    EXPECT_LT(std::stod(attributes(snapshot, "//memory/@allocator").at(0)) / mebibyte, 32);
}

TEST(Capture, ALinkedJemallocHoldsNothing) {
    EXPECT_EQ(size_of(snapshot_of({"heaps", "gibibytes"}), "root:g_blocks", "retained"), size_t{2} << 30);
}

TEST(Capture, FreedAddressSpaceIsUsedAgainUnderALimit) {
    EXPECT_EQ(size_of(snapshot_of({"heaps", "limited_address_space"}), "root:g_blocks", "retained"),
              700 << 20);
    EXPECT_EQ(
        size_of(snapshot_of({"heaps", "limited_address_space", "set later"}), "root:g_blocks", "retained"),
        700 << 20);
}

TEST(Capture, HolesUnderALimitLeaveMappingsForTheProgram) {
    Profiled program({"resources", "holes_under_a_limit"});
    EXPECT_LT(std::ranges::count(read_file("/proc/" + std::to_string(program.id()) + "/maps"), '\n'), 50'000);
    program.finish();
    EXPECT_EQ(program.errors(), "");
}

TEST(Capture, SplitsLongListsOverBlocks) {
    const Path snapshot = snapshot_of({"heaps", "many_objects"});
    validate(snapshot);
    EXPECT_THAT(attributes(snapshot, "//more/@r"), Not(IsEmpty()));
    EXPECT_EQ(size_of(snapshot, "type:Square", "count"), 200000);
    EXPECT_EQ(size_of(snapshot, "root:g_many", "retained"), 200000 * 16 + 262144 * 8);
}

TEST(Capture, FileIsPrivateAndHoldsNoContents) {
    Profiled program({"owners", "a-secret-argument"}, {.settings = {{"KEY", "a-secret-value"}}});
    const Path snapshot = program.snapshot_by_signal();
    EXPECT_EQ(snapshot.filename(), "mi-owners-" + std::to_string(program.id()) + "-0001.xml");
    EXPECT_EQ(std::filesystem::status(snapshot).permissions(), std::filesystem::perms{0600});
    for (const char* contents : {"secret", "tttttttt", "ssssssss"})
        EXPECT_THAT(read_file(snapshot), Not(HasSubstr(contents)));
}

TEST(Capture, OddBytesInPathsGiveWellFormedXml) {
    const Path program = new_directory() / "a <b> & \"c\" 100% \xff\x01\n'\xc3\xa9";
    std::filesystem::copy_file(program_path("owners"), program);
    const Path snapshot = snapshot_of({program});
    validate(snapshot);
    EXPECT_GT(size_of(snapshot, "root:g_pages", "retained"), 0) << "the binary is found again";
}

TEST(Capture, BirthTellsNewBlocksFromOld) {
    Profiled program({"heaps", "growing"});
    program.ask();
    const std::string epoch = attributes(program.snapshot(), "//process/@epoch").at(0);
    program.ask();
    const Path second = program.snapshot();
    const std::string is_new = "(. | preceding-sibling::o)[@e][last()]/@e > " + epoch;
    EXPECT_EQ(attributes(second, "//o[@n=1024 and not(" + is_new + ")]/@a").size(), 1024);
    EXPECT_EQ(attributes(second, "//o[@n=1024 and " + is_new + "]/@a").size(), 1024);
}

TEST(Capture, StackKeepsItsNamesAfterItsModuleIsGone) {
    const Path snapshot = snapshot_of({"loader", "one_plugin_replaces_another"});
    EXPECT_EQ(size_of(snapshot, "site:make_in_first"), 1111);
    EXPECT_EQ(size_of(snapshot, "site:make_in_other"), 3333);
    EXPECT_EQ(attributes(snapshot, "//module[@unloaded]/@path").size(), 2);
}

TEST(Capture, StacksReachFromOddPlaces) {
    EXPECT_GE(size_of(snapshot_of({"loader", "outside_main"}), "site:allocate_before_main"), 2222);
    EXPECT_EQ(size_of(snapshot_of({"loader", "deep_binding"}), "site:make_in_first"), 1111);
    EXPECT_EQ(size_of(snapshot_of({"unwinding", "signal_frames"}), "site:signal_frames"), 5555);

    const Path generated = snapshot_of({"unwinding", "generated_code"});
    EXPECT_EQ(size_of(generated, "site:innermost"), 4444);
    EXPECT_THAT(attributes(generated, "//s/@k"), ElementsAre("generated"));

    const Path deep = snapshot_of({"unwinding", "deep_stacks"});
    EXPECT_GE(size_of(deep, "site:descend"), 6666);
    EXPECT_THAT(attributes(deep, "//s/@k"), ElementsAre("truncated"));
}

TEST(Capture, StackIsWholeAfterMoreDeadStacksThanTheTableHolds) {
    EXPECT_EQ(size_of(snapshot_of({"unwinding", "ever_new_stacks"}), "site:after_many_stacks"), 7777);
}

TEST(Capture, BinaryWithoutBuildIdIsKnownByItsChecksum) {
    const Path program = new_directory() / "owners";
    write_file(program.string() + ".c",
               "#include <stdio.h>\n#include <stdlib.h>\nvoid* g_named;\n"
               "int main(void) { g_named = malloc(SIZE); puts(\"ready\"); fflush(stdout); getchar(); "
               "puts(\"ok\"); }\n");
    const auto build = [&](const char* size) {
        output_of({"cc", size, "-Wl,--build-id=none", program.string() + ".c", "-o", program});
    };
    build("-DSIZE=1234");
    const Path snapshot = snapshot_of({program});
    EXPECT_EQ(size_of(snapshot, "root:g_named", "retained"), 1234);
    build("-DSIZE=1235");
    const Outcome changed = run({mi_path(), "top", snapshot, "--by", "root"});
    EXPECT_THAT(changed.output, Not(HasSubstr("g_named")));
    EXPECT_THAT(changed.errors, HasSubstr(program.string()));
}

TEST(Library, NeedsOnlyGlibcAndExportsOnlyWhatItInterposes) {
    const std::string dynamic = output_of({"readelf", "--dynamic", library_path()});
    const std::regex needed(R"(Shared library: \[(.*)\])");
    for (std::sregex_iterator match(dynamic.begin(), dynamic.end(), needed), end; match != end; ++match) {
        EXPECT_THAT(match->str(1), testing::AnyOf("libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"));
    }
    // All but the hooks' entry point and the newest functions, which this glibc may lack, must be defined by
    // a library that programs link.
    std::string others = " free_sized\n free_aligned_sized\n pidfd_spawn\n pidfd_spawnp\n mi_hook_entry\n";
    for (const std::string name : {"libc.so.6", "libjemalloc.so.2"}) {
        const std::string path = output_of({"cc", "-print-file-name=" + name});
        others += output_of(
            {"nm", "-D", "--defined-only", "--without-symbol-versions", path.substr(0, path.size() - 1)});
    }
    std::istringstream exported(output_of({"nm", "-D", "--defined-only", "-j", library_path()}));
    for (std::string name; exported >> name;)
        EXPECT_NE(others.find(" " + name + "\n"), std::string::npos) << name;
}

}  // namespace
}  // namespace mi::test
