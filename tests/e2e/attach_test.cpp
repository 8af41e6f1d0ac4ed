// What `mi snapshot --attach` finds, against what the program and glibc say themselves.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "goods.h"
#include "outside.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// From glibc 2.43 on, a mapped block's last word is not usable.
void expect_listed_blocks(const Path& snapshot, const Path& list) {
    const Words addresses = attributes(snapshot, "/snapshot/objects/o/@a"),
                sizes = attributes(snapshot, "/snapshot/objects/o/@n");
    std::map<std::string, uint64_t> found;
    for (size_t index = 0; index < addresses.size(); index++)
        found[addresses[index]] = std::stoull(sizes[index]);
    std::ifstream lines(list);
    std::string address;
    size_t listed = 0;
    for (uint64_t size = 0; lines >> address >> size; listed++) {
        const uint64_t seen = found[address];
        ASSERT_TRUE(seen == size || (seen == size + 8 && seen % 16 == 0))
            << address << ": " << seen << ", not " << size;
    }
    EXPECT_GE(listed, 20);
    EXPECT_THAT(gaps_of(snapshot), IsEmpty());
    EXPECT_EQ(leaked_bytes(snapshot), 0) << output_of({mi_path(), "leaks", snapshot});
}

class GlibcsHeap : public testing::TestWithParam<const char*> {};

TEST_P(GlibcsHeap, HasTheBlocksThatTheProgramLists) {
    for (const char* name : {"glibc_heaps", "glibc_heaps_low"}) {
        for (const Path& glibc : {Path(), other_glibc()}) {
            const bool forks = GetParam() == std::string("forked_by_a_thread");
            Profiled program({name, GetParam()}, bare({.says_ready = !forks, .glibc = glibc}));
            const Path snapshot = attached(forks ? std::stoi(program.read_line()) : program.id());
            program.finish();
            validate(snapshot);
            expect_listed_blocks(snapshot, program.directory() / "blocks");
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, GlibcsHeap,
                         testing::Values("threads", "own_sbrk", "blocked_break", "low_mapping",
                                         "forked_by_a_thread", "moved_aligned_blocks"),
                         [](const auto& each) { return each.param; });

TEST(GlibcsTunables, ChangeNoBlock) {
    for (const char* tunable : {"tcache_count=0", "tcache_count=500", "mxfast=0", "arena_max=2", "hugetlb=1",
                                "hugetlb=2", "mmap_threshold=4096", "top_pad=0"}) {
        SCOPED_TRACE(tunable);
        Profiled program({"glibc_heaps", "threads"},
                         bare({.settings = {{"GLIBC_TUNABLES", std::string("glibc.malloc.") + tunable}}}));
        expect_listed_blocks(attached(program.id()), program.directory() / "blocks");
    }
}

TEST(DamagedHeap, IsWalkedAgainAfterAnOverwrittenHeader) {
    const Path snapshot = attached_to({"glibc_heaps", "overrun"});
    EXPECT_THAT(attributes(snapshot, "//gap[@kind='unwalked']/@amount"), ElementsAre("416"));
    EXPECT_EQ(size_of(snapshot, "root:g_row", "retained"), 98 * 200);
    EXPECT_EQ(size_of(snapshot, "root:g_behind", "retained"), 7784);
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}),
                HasSubstr("416 B of glibc's heap could not be walked"));
}

TEST(DamagedHeap, SaysThatADoubleFreeHasBrokenAList) {
    EXPECT_THAT(gaps_of(attached_to({"glibc_heaps", "double_free"})), ElementsAre("broken-lists"));
}

TEST(Attached, FindsLeaksAndTaggedPointers) {
    const Path leaking = attached_to({"glibc_heaps", "leaking"});
    EXPECT_GE(number_from({"leaks", leaking}, "/count"), 3 * 99);
    EXPECT_EQ(text_from({"leaks", leaking}, "/leaks_certain"), "false");
    EXPECT_EQ(run({mi_path(), "check", leaking, "--max-leaked", "0"}).status, 1);
    for (const char* name : {"glibc_heaps", "glibc_heaps_low"})
        EXPECT_EQ(size_of(attached_to({name, "tagged"}), "root:g_tagged", "retained"), 500 * 72) << name;
}

struct Goods {
    const char* program;
    Words owners;
};

class AgedHeap : public testing::TestWithParam<Goods> {};

TEST_P(AgedHeap, RetainsWhatItFrees) {
    if (!exists(program_path(GetParam().program))) GTEST_SKIP() << "it has not been built";
    Profiled program({GetParam().program}, {.settings = {{"PRELOAD", program_path("plugins/libageing.so")}}});
    const Path first = attached(program.id());
    uint64_t before = heap_size(first);
    for (const std::string& owner : GetParam().owners) {
        const uint64_t retained = size_of(first, "root:" + owner, "retained");
        ASSERT_EQ(program.ask(owner), "destroyed");
        const uint64_t after = heap_size(attached(program.id()));
        const auto freed = static_cast<double>(std::exchange(before, after) - after);
        EXPECT_NEAR(retained, freed, freed / 100) << owner;
    }
}

const Words standard_owners{"g_values",   "g_queue",     "g_list", "g_forward", "g_map",
                            "g_numbers",  "g_table",     "g_set",  "g_array",   "g_optionals",
                            "g_variants", "g_functions", "g_anys", "g_shared"};

INSTANTIATE_TEST_SUITE_P(
    , AgedHeap,
    testing::Values(Goods{"goods_libstdcxx", standard_owners}, Goods{"goods_libcxx", standard_owners},
                    Goods{"library_goods",
                          {"g_flat", "g_flat_set", "g_nodes", "g_btree", "g_spilled", "g_sorted", "g_list",
                           "g_map", "g_rows", "g_numbered", "g_hashed", "g_emptied", "g_grouped",
                           "g_hashed_set", "g_shared", "g_crates"}},
                    Goods{"qt_goods", {"g_map", "g_hash", "g_set"}},
                    Goods{"rust_goods",
                          {"rust_goods::LIST", "rust_goods::QUEUE", "rust_goods::TABLE", "rust_goods::CHAIN",
                           "rust_goods::HEAP"}}),
    [](const auto& each) { return each.param.program; });

TEST(Attached, UseCountsTellWhichUntypedWordsShare) {
    for (const char* name : {"goods_libstdcxx", "goods_libcxx"}) {
        if (!exists(program_path(name))) continue;
        Profiled program({name}, bare());
        const Path first = attached(program.id());
        uint64_t before = heap_size(first);
        for (const std::string owner :
             {"g_captured", "g_watched_by_lambda", "g_once_copied", "g_aliased", "g_wrapped"}) {
            ASSERT_EQ(program.ask(owner), "destroyed");
            const uint64_t after = heap_size(attached(program.id()));
            EXPECT_EQ(size_of(first, "root:" + owner, "retained"), std::exchange(before, after) - after)
                << name << owner;
        }
        EXPECT_LT(std::ranges::count(output_of({mi_path(), "size", first, "root:g_wrapped"}), '\n'), 12)
            << name;
        for (const std::string owner : {"g_captured", "g_watched_by_lambda", "g_once_copied"})
            EXPECT_EQ(size_of(first, "root:" + owner, "perhaps_retained/size"), 0) << name << owner;
    }
}

// A coroutine's frame has no type here, so its pointer to a good may be an old copy of the index's.
TEST(Attached, SaysHowMuchMoreMayBeFreed) {
    Profiled program({"language_goods"}, bare());
    const Path first = attached(program.id());
    ASSERT_EQ(program.ask("g_tasks"), "destroyed");
    const auto freed = static_cast<double>(heap_size(first) - heap_size(attached(program.id())));
    const uint64_t retained = size_of(first, "root:g_tasks", "retained");
    EXPECT_LT(retained, freed);
    EXPECT_NEAR(retained + size_of(first, "root:g_tasks", "perhaps_retained/size"), freed, freed / 50);
    EXPECT_THAT(output_of({mi_path(), "size", first, "root:g_tasks"}), HasSubstr("of that may be freed too"));
    EXPECT_THAT(text_from({"tree", first}, "/warnings"),
                HasSubstr("held jointly by a typed pointer and an untyped word"));
    EXPECT_EQ(size_of(first, "root:g_pianos", "perhaps_retained/size"), 0);
}

TEST(Attached, LosesNoBlockThatReallocIsRemapping) {
    Profiled program({"glibc_heaps", "remapping"}, bare());
    for (int round = 0; round < 10; round++)
        EXPECT_THAT(gaps_of(attached(program.id())), testing::Not(testing::Contains("unwalked")));
    program.finish();
}

TEST(Attached, SaysWhatItCannotSeeOrTellApart) {
    EXPECT_THAT(text_from({"summary", attached_to({"glibc_heaps", "second_namespace"})}, "/warnings"),
                HasSubstr("another linker namespace"));
    // GLib has no slabs from version 2.76 on.
    const Path glib = attached_to({"glib_goods"});
    if (read_file(glib).find("libglib-2.0.so.0.74") != std::string::npos) {
        EXPECT_THAT(text_from({"summary", glib}, "/warnings"), HasSubstr("G_SLICE"));
    }
    EXPECT_THAT(gaps_of(attached_to({"glibc_heaps", "old_copy"},
                                    bare({.settings = {{"PRELOAD", "libc_malloc_debug.so.0"}}}))),
                testing::IsEmpty());
}

TEST(Attached, WaitsForALongCallOfMalloc) {
    const Path snapshot = attached_to({"glibc_heaps", "merging"});
    EXPECT_THAT(gaps_of(snapshot), IsEmpty());
    EXPECT_EQ(number_from({"leaks", snapshot}, "/size"), 0);
}

TEST(Attached, AnOldWordAfterABucketArrayTakesNoBlock) {
    Profiled program({"protobuf_goods", "after old words"}, bare());
    const Path first = attached(program.id());
    uint64_t before = heap_size(first);
    // Some of these nodes hang from the last buckets, which cannot be told from glibc's rounding at first.
    EXPECT_EQ(size_of(first, "type:google::protobuf::Map<std::string, shop::Item>", "count"), 2 * 200);
    for (const std::string owner : {"g_after_old_words", "g_with_wanted_nodes"}) {
        ASSERT_EQ(program.ask(owner), "destroyed");
        const uint64_t after = heap_size(attached(program.id()));
        EXPECT_EQ(size_of(first, "root:" + owner, "retained"), std::exchange(before, after) - after) << owner;
    }
}

TEST(Attached, AnOldCopyOfRawPointersTakesNothingFromTheirContainer) {
    const Path snapshot = attached_to({"glibc_heaps", "old_copy"});
    EXPECT_EQ(size_of(snapshot, "root:g_buffer", "retained"), 8008);
    EXPECT_GT(size_of(snapshot, "root:g_raw_accounts", "deep"), 1000 * 400);
}

TEST(Attached, OldWordsInSpareCapacityAndStreamBuffersOwnNothing) {
    const Path snapshot = attached_to({"glibc_heaps", "old_words_in_buffers"});
    EXPECT_EQ(size_of(snapshot, "root:g_owner", "retained"), 808 + 100 * 1000);
    for (const char* holder : {"root:g_numbers", "root:g_file", "root:_IO_2_1_stdin_"})
        EXPECT_GT(number_from({"size", snapshot, holder, "--every-edge"}, "/deep"), 50 * 1000) << holder;
}

TEST(Attached, AnOwnerMayPointIntoTheMiddleOfItsObject) {
    const Path snapshot = attached_to({"interior_owners"});
    for (const char* owner : {"root:g_shapes", "root:g_tasks"})
        EXPECT_EQ(size_of(snapshot, owner, "retained"), 808 + 100 * 1000) << owner;
}

TEST(Attached, DiffTakesNoChangeOfAJointHolderForGrowth) {
    Profiled program({"glibc_heaps", "changing_holder"}, bare());
    const Path before = attached(program.id());
    ASSERT_EQ(program.ask(), "grown");
    const Path after = attached(program.id());
    EXPECT_THAT(text_from({"summary", after}, "/suspects"), HasSubstr("only old pointers"));
    const Words diff{"diff", before, after};
    EXPECT_EQ(number_from(diff, "/rows/0/delta"), 1000 * 504);
    EXPECT_EQ(number_from(diff, "/tree/0/delta"), 1000 * 504);
}

TEST(Attached, SelectsUntypedBlocksByTheirName) {
    const Path snapshot = attached_to({"glibc_heaps", "old_copy"});
    for (const char* name : {"type:block of 312 bytes under Account.attachment", "type:block of 312 bytes"})
        EXPECT_EQ(size_of(snapshot, name, "count"), 1000) << name;
}

TEST(Attached, DiffTellsGrowthFromReusedAddresses) {
    Profiled program({"glibc_heaps", "growing"}, bare());
    const Path before = attached(program.id());
    ASSERT_EQ(program.ask(), "grown");
    const Path after = attached(program.id());
    const Words diff{"diff", after, before};
    EXPECT_EQ(text_from(diff, "/rows/0/name"), "g_accounts");
    EXPECT_EQ(number_from(diff, "/rows/0/delta"), size_of(after, "root:g_accounts", "retained"));
    EXPECT_THAT(output_of({mi_path(), "diff", before, after, "--limit", "20"}),
                AllOf(HasSubstr("attachment: block of 312 bytes"), HasSubstr("owner: std::string")));
    EXPECT_THAT(output_of({mi_path(), "diff", before, after}), testing::ContainsRegex("Growth +More +Fewer"));
    EXPECT_THAT(text_from({"diff", before, after, "--by", "type"}, "/rows"),
                HasSubstr("std::map<int, Account>"));
}

TEST(Attached, AnswersEveryCommandThatNeedsNoStacks) {
    Profiled program({"glibc_heaps", "leaking"}, bare());
    const Path snapshot = attached(program.id()), out = new_directory() / "out";
    const std::vector<Words> commands{{"summary"},
                                      {"top"},
                                      {"top", "--by", "type"},
                                      {"top", "--by", "object"},
                                      {"tree"},
                                      {"size", "type:Account"},
                                      {"why", "type:Account"},
                                      {"show", "type:Account"},
                                      {"cycles"},
                                      {"leaks"},
                                      {"waste"},
                                      {"layout", "Account"},
                                      {"tiers"},
                                      {"check", "--max-leaked", "1G"},
                                      {"report", "-o", out},
                                      {"symbolize", "-o", out},
                                      {"export", "--format", "folded", "--leaked", "-o", "-"},
                                      {"export", "--format", "pprof", "-o", out},
                                      {"export", "--format", "heapsnapshot", "-o", out},
                                      {"export", "--format", "sqlite", "-o", out},
                                      {"export", "type:Account", "--format", "dot", "-o", "-"}};
    const auto on_snapshot = [&](Words words) {
        words.insert(words.begin() + 1, snapshot);
        words.insert(words.begin(), mi_path());
        return words;
    };
    for (const Words& command : commands)
        EXPECT_THAT(output_of(on_snapshot(command)),
                    AllOf(Not(HasSubstr("unknown code")), Not(HasSubstr("jemalloc"))));
    for (const Words& command : {Words{"top", "--by", "site"},
                                 {"size", "site:main"},
                                 {"size", "module:libc*"},
                                 {"export", "--format", "folded", "--by", "stack", "-o", "-"}})
        EXPECT_THAT(run(on_snapshot(command)).errors, HasSubstr("needs allocation stacks"));
}

TEST(Attach, NamesItsFilesLikeTheLibraryAndIsSuggestedWithoutIt) {
    Profiled program({"plain_heap"}, bare());
    const std::string id = std::to_string(program.id());
    EXPECT_THAT(program.try_snapshot().errors, HasSubstr("mi snapshot --attach " + id));
    for (const std::string number : {"0001", "0002"}) {
        const Path expected =
            program.directory() / ("mi-plain_heap-" + id).append("-").append(number).append(".xml");
        EXPECT_EQ(output_of({mi_path(), "snapshot", "--attach", id}, {{"MI_DIR", program.directory()}}),
                  expected.string() + "\n");
    }
    const Path packed = new_directory() / "packed.xml.zst";
    output_of(attach_command(program.id(), packed));
    output_of({"zstd", "--test", packed});
    EXPECT_EQ(size_of(packed, "root:g_text", "retained"), 24);
}

TEST(Attach, AsksTheLibraryWhereThatIsLoaded) {
    const Profiled program({"plain_heap"});
    const std::string path = output_of({mi_path(), "snapshot", "--attach", std::to_string(program.id())});
    EXPECT_EQ(size_of(path.substr(0, path.size() - 1), "root:g_text", "retained"), 13);
}

TEST(Attach, SaysWhyItCannotReadAProcess) {
    const auto refusal_of = [](const std::string& name, const Launch& launch) {
        Profiled program({name}, bare(launch));
        const Outcome outcome = try_attach(program.id());
        program.finish();
        EXPECT_EQ(outcome.status, 2);
        return outcome.errors;
    };
    EXPECT_THAT(refusal_of("plain_heap", {.settings = {{"PRELOAD", "libjemalloc.so.2"}}}),
                AllOf(HasSubstr("from jemalloc in libjemalloc.so.2"), HasSubstr("mi run")));
    EXPECT_THAT(refusal_of("own_malloc", {}), HasSubstr("the malloc in own_malloc"));
    EXPECT_THAT(refusal_of("address_sanitized", {}), HasSubstr("libasan"));
    EXPECT_THAT(refusal_of("linked_statically", {}), HasSubstr("linked statically"));
    EXPECT_THAT(refusal_of("plain_heap", {.rule = "traced"}), HasSubstr("(confine) traces it already"));
}

TEST(Attach, SaysWhichPermissionIsMissing) {
    if (geteuid() != 0) GTEST_SKIP() << "only root can give up a capability";
    const Profiled program({"plain_heap"}, bare());
    Words command = attach_command(program.id(), new_directory() / "refused.xml");
    command.insert(command.begin(), {"setpriv", "--bounding-set", "-sys_ptrace"});
    EXPECT_THAT(run(command).errors,
                AllOf(HasSubstr("capabilities that mi lacks"), HasSubstr("CAP_SYS_PTRACE")));
}

TEST(Attach, WorksWithoutAddressRandomisation) {
    Process program({"setarch", "-R", program_path("plain_heap")});
    if (program.read_line() != "ready") GTEST_SKIP() << "randomisation cannot be turned off here";
    const Path snapshot = new_directory() / "fixed.xml";
    Words command = attach_command(program.id(), snapshot);
    command.insert(command.begin(), {"prlimit", "--stack=8388608", "setarch", "-R"});
    output_of(command);
    EXPECT_EQ(size_of(snapshot, "root:g_text", "retained"), 24);
}

// Its executable exists only in its own mounts, and it is process 1.
TEST(Attach, ReachesIntoAContainer) {
    const Words unshare{"unshare", "--user", "--map-root-user", "--mount", "--pid", "--net", "--kill-child"};
    Words command = unshare;
    command.emplace_back("true");
    if (run(command).status != 0) GTEST_SKIP() << "namespaces are not allowed";
    const Path inside = new_directory();
    command = unshare;
    command.insert(
        command.end(),
        {"sh", "-c", R"(mount -t tmpfs none "$1" && cp "$2" "$1/app" && cd "$1" && exec ./app threads)", "sh",
         inside, program_path("glibc_heaps")});
    Process container(command);
    ASSERT_EQ(container.read_line(), "ready");
    const pid_t program = children_of(container.id()).at(0);
    const Path snapshot = attached(program);
    EXPECT_THAT(children_of(program), IsEmpty());
    EXPECT_THAT(attributes(snapshot, "//thread[@main='1']/@tid"), ElementsAre("1"));
    EXPECT_THAT(gaps_of(snapshot), IsEmpty());
    EXPECT_GT(size_of(snapshot, "root:g_blocks", "retained"), 1 << 20);
    container.finish();
}

// As after `docker exec`: every process has the container's filter, and none can read it.
TEST(Attach, ForksUnderTheFilterOfItsOwnContainer) {
    const Words unshare{"unshare", "--user", "--map-root-user", "--mount-proc", "--pid", "--kill-child"};
    Words command = unshare;
    command.emplace_back("true");
    if (run(command).status != 0) GTEST_SKIP() << "namespaces are not allowed";
    const auto messages_under = [&](const std::string& rule) {
        command = unshare;
        command.insert(
            command.end(),
            {program_path("confine"), rule, "/bin/bash", "-c",
             R"(coproc "$1"; read -ru "${COPROC[0]}"; "$2" snapshot --attach $COPROC_PID -o "$3"; exit)",
             "bash", program_path("plain_heap"), mi_path(), new_directory() / "inside.xml"});
        const Outcome outcome = run(command);
        EXPECT_EQ(outcome.status, 0) << outcome.errors;
        return outcome.errors;
    };
    EXPECT_EQ(messages_under("no_sockets"), "");
    EXPECT_THAT(messages_under("no_restart_record"), HasSubstr("its seccomp filter might kill it"));
}

}  // namespace
}  // namespace mi::test
