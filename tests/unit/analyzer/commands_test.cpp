// The text that people read, usage errors, and the commands that read no snapshot.
#include <gmock/gmock.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include "capture/obstacles.h"
#include "cli/request.h"
#include "questions/common/screen.h"
#include "sketch.h"
#include "support/text.h"

namespace mi::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Words = std::vector<std::string>;

class Text : public testing::Test, public Sketch {
protected:
    // A table of five accounts that two globals share, and a leaked ring.
    void fill() {
        const Id handle = block(16, {"make_note"}), table = block(64, {"serve"});
        global("g_shop", handle, 8);
        global("g_left", handle);
        link(handle, table);
        for (int i = 0; i < 5; i++) link(table, instance(204'800, "7Account"));
        chain(3, 32, true);
    }
};

TEST_F(Text, Summary) {
    fill();
    const std::string summary = text("summary");
    EXPECT_THAT(summary, StartsWith("app, pid 70, snapshot 1, 19"));
    EXPECT_EQ(summary.substr(summary.find('\n')), R"(

The allocator keeps about 4.7 MiB of free memory, 49% of the process.
No block pins most of it, so malloc_trim(0) would return that.
Without libmi.so that allocator is glibc's, and `mi snapshot --attach` measures it.
Memory accumulates at 0x2000000: 1000.1 KiB, nearly all of the live heap, held through
g_shop.fields[…] → block from serve (shop.cpp:40) jointly with 1 more root.
Nearly all of that is Account (5 objects), allocated in make_job (shop.cpp:38).

Resident memory            9.5 MiB
  live heap             1000.1 KiB  10%  7 objects
  leaked                      96 B  <1%  3 objects
  slack and free pages     4.7 MiB  50%  of jemalloc; --attach shows glibc's
  static data             97.7 KiB   1%
  stacks                 195.3 KiB   2%
  mappings               293.0 KiB   3%  memory that the program mapped itself
  code and files           1.9 MiB  20%
  the profiler           390.6 KiB   4%
  unexplained            976.6 KiB  10%

      Held  Share  Objects  Holder, and what it holds
1000.1 KiB   100%        7  g_shop + g_left (jointly)
                              >99% Account, <1% block from serve (shop.cpp:40)
>99% of the bytes are typed. The size of Account is unknown, so its objects may really be larger
ones that start with such a member.

Next: mi why FILE 0x2000000
      mi leaks FILE
)");
}

TEST_F(Text, AJointHoldersRootsCanAllBeListed) {
    const Id shared = block(64);
    global("g_shop", shared, 8);
    global("g_left", shared);
    global("g_right", shared);
    root("kind='loader'", 0, shared);
    for (const char* command : {"summary", "top", "tree"})
        EXPECT_THAT(text(command), testing::AllOf(HasSubstr("+ 2 more"), HasSubstr("mi top FILE --roots")));
    const std::string all = text("top", {"--roots"});
    EXPECT_EQ(json("top")["rows"][0]["roots"].size(), 4);
    for (const char* name : {"g_shop", "g_left", "g_right", "dynamic loader"})
        EXPECT_THAT(all, HasSubstr(std::string("  + ") + name + "\n"));
    EXPECT_THAT(text("top", {"--roots", "--by", "type"}), StartsWith("error: "));
}

TEST_F(Text, Why) {
    fill();
    EXPECT_EQ("\n" + text("why", {"type:Account"}), R"(
5 objects, 1000.0 KiB, held by 2 roots.

   Retains  Address    Path
       0 B             g_shop.fields[…]
1000.1 KiB  0x1000000    → block from make_note (shop.cpp:39) [+0]
1000.1 KiB  0x2000000    → block from serve (shop.cpp:40) [+0]
 200.0 KiB  0x3000000    → Account
                         paths like this lead to 5 objects, 1000.0 KiB
       0 B             g_left
1000.1 KiB  0x1000000    → block from make_note (shop.cpp:39), as above
)");
}

TEST_F(Text, WhySaysThatItLeftOutPathsInIslands) {
    for (const char* holder : {"make_note", "serve"}) {
        const Id head = block(16, {holder});
        link(head, instance(8, "4Memo"));
    }
    EXPECT_THAT(text("why", {"type:Memo", "--limit", "1"}), HasSubstr("1 more"));
}

TEST_F(Text, Tree) {
    fill();
    link(1, block(5, {"make_job"}));
    link(1, instance(7, "4Memo"));
    EXPECT_EQ("\n" + text("tree", {"--limit", "5"}), R"(
     Total         Own  What retains what                      Address
1000.1 KiB              g_shop + g_left
1000.1 KiB        16 B  `- block from make_note (shop.cpp:39)  0x1000000
1000.1 KiB        64 B    `- block from serve (shop.cpp:40)    0x2000000
1000.0 KiB  1000.0 KiB      |- 5 x Account
      12 B                  `- ... 2 more
)");
}

TEST_F(Text, Leaks) {
    fill();
    EXPECT_EQ("\n" + text("leaks"), R"(
Leaked: 3 objects, 96 B in 1 island. An island is a connected group that no root reaches.

Size  Objects  Islands  Example    What, and the example's stack
96 B        3        1  0xa000000  cyclic: block from make_job (shop.cpp:38)

Next: mi show FILE 0xa000000
)");
}

TEST_F(Text, EveryAnswerFitsOneScreen) {
    const Id hub = block(4096);
    for (int i = 0; i < 60; i++) {
        const std::string name = std::string(200, 'N') + std::to_string(100 + i), mangled = "203" + name;
        const Id ring = instance(1000 + i, mangled);
        link(ring, instance(16, mangled));
        link(ring + 1, ring);
        link(ring, hub);
        link(hub, instance(16, mangled));
        root("kind='global' m='0'", 0x900000 + 8 * i, ring);
        instance(16, mangled);
    }
    for (const Words& words : std::vector<Words>{{"summary"},
                                                 {"top"},
                                                 {"top", "--by", "type"},
                                                 {"tree"},
                                                 {"cycles"},
                                                 {"leaks"},
                                                 {"why", address(hub)},
                                                 {"show", address(hub)},
                                                 {"size", "type:N*"}}) {
        std::istringstream output(text(words[0], {words.begin() + 1, words.end()}));
        size_t lines = 0;
        for (std::string line; std::getline(output, line); lines++) {
            const auto columns = std::ranges::count_if(line, [](char byte) { return (byte & 0xc0) != 0x80; });
            EXPECT_TRUE(columns <= 100 || line.starts_with("Next: ")) << line;
        }
        EXPECT_TRUE(lines > 3 && lines <= 30) << output.str();
    }
}

TEST_F(Text, OddBytesInNamesStayText) {
    global("g_left", instance(16, "a%1B[2J%0A%FF%C2%9B%C3%A9"));
    EXPECT_THAT(text("tree"), HasSubstr(R"(a\x1b[2J\x0a\xff\xc2\x9b)"
                                        "\xc3\xa9"));
    EXPECT_EQ(json("top", {"--by", "type"}).at("rows").at(0).at("name"),
              "a\x1b[2J\n\xef\xbf\xbd\xc2\x9b\xc3\xa9");
}

TEST_F(Text, AnInvisibleHeapIsNotAnEmptyOne) {
    gap("kind='sanitizer' name='libasan.so.8'");
    for (const char* command : {"summary", "leaks", "top"}) {
        EXPECT_THAT(text(command), StartsWith("The heap cannot be seen: the sanitizer libasan.so.8"));
        EXPECT_THAT(text(command), Not(testing::ContainsRegex("live heap|No leaks")));
        EXPECT_EQ(json(command).at("heap_visible"), false);
    }
}

TEST_F(Text, AnOwnAllocatorHidesAllOrPart) {
    gap("kind='own-allocator' name='/srv/app'");
    EXPECT_THAT(text("summary"), StartsWith("The heap cannot be seen: app has its own malloc"));
    global("g_left", chain(500, 64));
    EXPECT_THAT(text("summary"), StartsWith("Part of the heap cannot be seen"));
}

TEST(Summary, RanksTheCausesAndTellsOfSwapLast) {
    const std::string summary = run_mi({"summary", CORPUS_DIR "/valid-occupancy.xml"});
    EXPECT_THAT(summary,
                testing::ContainsRegex(
                    "Open descriptors keep 8.6 MiB.*\n(.*\n)*The allocator.*\n(.*\n)*Nothing points at 2 "
                    "mappings.*\n(.*\n)*Threads that ended.*\n(.*\n)*.*4.8 MiB is swapped out"));
    EXPECT_THAT(summary, testing::ContainsRegex("Swapped out +4.8 MiB"));
}

TEST_F(Text, LeaksAreNoFactWhenMemoryWasUnreadable) {
    block(100);
    EXPECT_EQ(json("leaks").at("leaks_certain"), true);
    gap("kind='unreadable' amount='8192'");
    EXPECT_THAT(text("leaks"), HasSubstr("8.0 KiB of memory could not be read"));
    EXPECT_THAT(text("leaks"), HasSubstr("Possibly leaked: 1 object"));
    EXPECT_THAT(text("summary"), HasSubstr("possibly leaked"));
    EXPECT_EQ(json("leaks").at("leaks_certain"), false);
}

TEST_F(Text, AnUnknownGlibcHidesLeaksOrMakesThemUnsure) {
    block(100);
    gap("kind='glibc' name='thread-results'");
    EXPECT_THAT(text("leaks"), HasSubstr("marks a thread as joined or detached"));
    EXPECT_EQ(json("leaks").at("leaks_certain"), true);
    gap("kind='glibc' name='thread-locals'");
    EXPECT_THAT(text("leaks"), HasSubstr("keeps thread-local variables"));
    EXPECT_EQ(json("leaks").at("leaks_certain"), false);
}

TEST(Words, AreFormattedForPeopleAndShells) {
    EXPECT_EQ(human_bytes(1023) + human_bytes(1536) + human_bytes((1 << 20) - 1), "1023 B1.5 KiB1.0 MiB");
    EXPECT_EQ(with_commas(999) + " " + with_commas(1234567), "999 1,234,567");
    EXPECT_EQ(shell_quoted("root:g_a") + shell_quoted("it's *") + shell_quoted("a\n'"),
              R"(root:g_a'it'\''s *'$'a\x0a\'')");
    EXPECT_TRUE(matches_pattern("a*b*a", "aba") && matches_pattern("*", ""));
    EXPECT_FALSE(matches_pattern("ab*ba", "aba") || matches_pattern("a", "ab"));
    for (const bool colour : {false, true}) {
        Screen screen({.width = 13, .colour = colour});
        screen.line("abcdefghijklmnopqrstuvwxyz", Tone::strong);
        EXPECT_EQ(screen.text(), colour ? "\x1b[1mabcdef...wxyz\x1b[0m\n" : "abcdef...wxyz\n");
    }
}

TEST(Usage, TellsTheVersion) { EXPECT_THAT(run_mi({"--version"}), testing::MatchesRegex("mi [0-9.]+\n")); }

TEST(Usage, MistakesAreNamed) {
    const std::pair<Words, const char*> cases[] = {
        {{}, "no command"},
        {{"sumary"}, "did you mean `mi summary`"},
        {{"summary"}, "FILE is required"},
        {{"top", "f", "--by", "colour"}, "colour"},
        {{"top", "f", "--limit", "-1"}, "not a number above 0"},
        {{"top", "f", "--sysroot", "/nonexistent"}, "/nonexistent"},
        {{"run"}, "no program"},
        {{"run", "--evry", "1s", "--", "app"}, "unknown option --evry"},
        {{"run", "--every", "soon", "--", "app"}, "'soon' is not a time"},
        {{"run", "--signal", "KILL", "--", "app"}, "not a usable signal"},
        {{"diff", "f"}, "two snapshots"},
        {{"check", "f"}, "no rule"},
        {{"check", "f", "--max-leaked", ""}, "is no limit"},
        {{"check", "f", "--max-leaked", "5%"}, "is no limit"},
        {{"check", "f", "--max-retained", "1M"}, "root:g_cache=100M"},
        {{"check", "f", "--max-retained", "g_cache=1M"}, "is no selector"},
        {{"check", "f", "--max-growth", "5%"}, "go together"},
        {{"run", "--suppressions", "f", "--", "app"}, "add --max-leaked"},
        {{"snapshot", "0"}, "not a process id"},
        {{"prune", "--older-than", "old"}, "not a time"}};
    for (const auto& [words, cause] : cases) {
        EXPECT_THAT(run_mi(words), testing::AllOf(StartsWith("error: "), HasSubstr(cause)));
    }
}

TEST(Run, PassesOnTheProgramsWordsUntouched) {
    const Words program{"app", "--keep", "[a,b]", "", "--", "--help", "top"};
    for (Words words :
         {Words{"run", "--keep", "3", "--at-exit", "--"}, Words{"run", "--keep=3", "--at-exit"}}) {
        words.insert(words.end(), program.begin(), program.end());
        const Request request = parse_command_line(words);
        EXPECT_EQ(request.program, program);
        EXPECT_EQ(request.settings,
                  (std::map<std::string, std::string>{{"MI_AT_EXIT", "1"}, {"MI_KEEP", "3"}}));
    }
}

TEST(Run, SeesWhatHidesTheHeap) {
    const std::string library = FIXTURE_DIR "/plain.so";
    const auto reason = [&](const std::string& program) {
        return find_obstacle(program, library).value_or(Obstacle{}).reason;
    };
    const Scratch scratch;
    std::string foreign = read_file("/bin/sh");
    foreign[18]++;  // e_machine
    EXPECT_EQ(reason("/bin/sh"), "");
    EXPECT_EQ(reason(scratch.write("script", "#!/bin/sh\n")), "");
    EXPECT_THAT(reason(scratch.write("foreign", foreign)), HasSubstr("another architecture"));
    EXPECT_THAT(reason(library), HasSubstr("statically"));  // like a static program, it names no loader
}

TEST(SnapshotCommand, LeavesAProcessWithoutTheLibraryAlone) {
    EXPECT_THAT(run_mi({"snapshot", std::to_string(getpid())}), HasSubstr("has not loaded libmi.so"));
    EXPECT_THAT(run_mi({"snapshot", "2000000000"}), HasSubstr("no process"));
}

TEST(Prune, DeletesOnlyOldSnapshots) {
    const Scratch scratch;
    const std::string snapshot = read_file(CORPUS_DIR "/valid-small.xml"), directory = scratch.path();
    const auto aged = [&](const std::string& name, const std::string& content, int days) {
        std::string path = scratch.write(name, content);
        fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::days(days));
        return path;
    };
    const std::string old = aged("mi-my-app-7-0001.xml", snapshot, 29),
                      recent = aged("mi-my-app-7-0002.xml", snapshot, 27);
    const Words others{aged("mi-notes-7-0001.xml", "<notes/>", 99), aged("kept.xml", snapshot, 99),
                       aged("mi-app-7-1.xml", snapshot, 99),
                       aged("mi-dir-7-0001.xml/mi-app-7-0001.xml", snapshot, 99),
                       scratch.path() / "mi-link-7-0001.xml"};
    fs::create_symlink("kept.xml", others.back());

    const nlohmann::json listed = nlohmann::json::parse(run_mi({"list", directory, "--json"})).at("rows");
    ASSERT_EQ(listed.size(), 2U);
    EXPECT_EQ(listed.at(0).at("program"), "my-app");
    EXPECT_THAT(run_mi({"prune", directory, "--dry-run"}), HasSubstr("Would delete 1 snapshot"));
    EXPECT_TRUE(fs::exists(old));
    EXPECT_THAT(run_mi({"prune", directory}), HasSubstr(old));
    EXPECT_TRUE(!fs::exists(old) && fs::exists(recent));
    run_mi({"prune", directory, "--older-than", "0s"});
    EXPECT_FALSE(fs::exists(recent));
    EXPECT_TRUE(std::ranges::all_of(others, [](const std::string& path) { return fs::exists(path); }));
    EXPECT_THAT(run_mi({"list", directory + "/absent"}), StartsWith("error: "));
}

}  // namespace
}  // namespace mi::test
