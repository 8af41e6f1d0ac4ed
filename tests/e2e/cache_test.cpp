// The cache changes no answer.
#include <gmock/gmock.h>

#include <sys/stat.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "harness.h"

namespace mi::test {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
protected:
    Outcome ask(Words words, Environment environment = {}) const {
        words.insert(words.begin(), mi_path());
        environment.emplace("XDG_CACHE_HOME", home);
        return run(words, environment);
    }
    std::string uncached(const Words& words) const { return ask(words, {{"MI_CACHE_SIZE", "0"}}).output; }

    std::vector<Path> entries() const {
        return fs::exists(directory) ? files_in(directory) : std::vector<Path>();
    }

    // A file that has only just changed is not cached.
    Path fill_with(const Words& words) const {
        const std::vector<Path> before = entries();
        wait_until([&] { return ask(words).status == 0 && entries() != before; }, "a cache entry");
        for (const Path& entry : entries()) {
            if (std::ranges::count(before, entry) == 0) return entry;
        }
        return {};
    }

    const Path home = new_directory(), directory = home / "memory-inspector";
};

ino_t inode_of(const Path& file) {
    struct stat status {};
    stat(file.c_str(), &status);
    return status.st_ino;
}

TEST_F(Cache, GivesTheSameAnswerToEveryQuestion) {
    const std::string client = snapshot_of({"declared_graph", "side", "client"});
    const std::string both = client + "," + snapshot_of({"declared_graph", "side", "server"}).string();
    for (const std::string& file :
         Words{snapshot_of({"office"}), snapshot_of({"pools", "in_memory", "block"}), both}) {
        const Path entry = fill_with({"leaks", file});
        const ino_t written = inode_of(entry);
        for (Words question : std::vector<Words>{{"summary"},
                                                 {"top"},
                                                 {"top", "--by", "type"},
                                                 {"top", "--by", "site"},
                                                 {"tree"},
                                                 {"size", "root:*"},
                                                 {"why", "type:*"},
                                                 {"show", "type:*"},
                                                 {"cycles"},
                                                 {"leaks"},
                                                 {"waste"},
                                                 {"tiers"},
                                                 {"layout", "Folder"},
                                                 {"export", "--format", "heapsnapshot", "-o", "-"},
                                                 {"report", "-o", "-"},
                                                 {"symbolize", "-o", "-"}}) {
            question.insert(question.begin() + 1, file);
            EXPECT_EQ(ask(question).output, uncached(question)) << question[0] << ' ' << file;
        }
        EXPECT_EQ(inode_of(entry), written);
        EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    }
    EXPECT_EQ(entries().size(), 3);
}

TEST_F(Cache, RebuildsADamagedEntry) {
    const Words question{"summary", snapshot_of({"owners"}), "--json"};
    const Path entry = fill_with(question);
    const std::string whole = read_file(entry), answer = uncached(question);
    std::mt19937 random(1);
    for (int round = 0; round < 12; round++) {
        std::string damaged = whole;
        const size_t at = round < 2 ? round : random() % whole.size();
        round % 2 == 0 ? damaged.resize(at) : void(damaged[at] ^= 0x10);
        write_file(entry, damaged);
        const Outcome outcome = ask(question);
        EXPECT_EQ(outcome.output + outcome.errors, answer) << at;
        EXPECT_NE(read_file(entry), damaged) << at;
    }
}

// Private memory is what the kernel cannot evict.
TEST_F(Cache, KeepsALargeHeapOutOfPrivateMemory) {
    constexpr uint64_t objects = 3'000'000;
    const Path snapshot = snapshot_of({"resources", "rewriting", "1", std::to_string(objects)});
    const auto within_budget = [&](const Environment& environment) {
        return run({"/usr/bin/prlimit", "--data=" + std::to_string(32 * objects + (64 << 20)), mi_path(),
                    "summary", snapshot, "--json"},
                   environment)
            .output;
    };
    const std::string answer = within_budget({{"MI_CACHE_SIZE", "0"}});
    ASSERT_GE(nlohmann::json::parse(answer).at("heap").at("count"), objects);
    const Path entry = fill_with({"summary", snapshot});
    const ino_t written = inode_of(entry);
    EXPECT_EQ(within_budget({{"XDG_CACHE_HOME", home}}), answer);
    EXPECT_EQ(inode_of(entry), written);

    // Its large arrays are mapped, and are checked all the same.
    const auto middle = static_cast<std::streamoff>(fs::file_size(entry) / 2);
    std::fstream(entry).seekp(middle) << "some other bytes";
    EXPECT_EQ(ask({"summary", snapshot, "--json"}).output, answer);
    fs::resize_file(entry, middle);
    EXPECT_EQ(ask({"summary", snapshot, "--json"}).output, answer);
    EXPECT_GT(fs::file_size(entry), middle);
}

TEST_F(Cache, NoticesAnotherSnapshotInTheSameFile) {
    const Path snapshot = snapshot_of({"owners"});
    fill_with({"summary", snapshot});
    const auto time = fs::last_write_time(snapshot);
    std::string text = read_file(snapshot);
    write_file(snapshot, text.replace(text.find("program=\"owners\""), 16, "program=\"others\""));
    fs::last_write_time(snapshot, time);
    EXPECT_THAT(ask({"summary", snapshot}).output, testing::StartsWith("others, pid"));
}

TEST_F(Cache, NoticesOtherSymbolsAndOptions) {
    const Path program = new_directory() / "office", aside = new_directory() / "office";
    fs::copy_file(program_path("office"), program);
    const Words question{"top", snapshot_of({program}), "--by", "type"};
    fill_with(question);
    const std::string typed = ask(question).output;
    fs::rename(program, aside);
    const Outcome untyped = ask(question);
    EXPECT_NE(untyped.output, typed);
    EXPECT_THAT(untyped.errors, testing::HasSubstr("cannot be read"));
    EXPECT_EQ(untyped.errors, ask(question, {{"MI_CACHE_SIZE", "0"}}).errors);
    fs::rename(aside, program);
    EXPECT_EQ(ask(question).output, typed);
    const Words every_edge{"tree", question[1], "--every-edge"};
    EXPECT_EQ(ask(every_edge).output, uncached(every_edge));
}

TEST_F(Cache, NoticesSplitDwarfComeAndGo) {
    const Path folder = new_directory(), dwarf = folder / "split.dwo", aside = folder / "aside";
    write_file(folder / "split.cpp", R"(
        #include <stdio.h>
        struct Item { char flag; long count; } *g_item = new Item;
        int main() { puts("ready"); fflush(stdout); while (getchar() != EOF) {} puts("ok"); })");
    output_of({"c++", "-g", "-gsplit-dwarf", folder / "split.cpp", "-o", folder / "split"});
    const Words question{"top", snapshot_of({folder / "split"}), "root:g_item", "--by", "type"};
    fill_with(question);
    const std::string typed = ask(question).output;
    EXPECT_THAT(typed, testing::HasSubstr("Item"));
    fs::rename(dwarf, aside);
    EXPECT_NE(uncached(question), typed);
    EXPECT_EQ(ask(question).output, uncached(question));
    fs::rename(aside, dwarf);
    EXPECT_EQ(ask(question).output, typed);
}

TEST_F(Cache, DropsWhatWasUsedLongestAgo) {
    const Words first{"leaks", snapshot_of({"owners"})}, second{"leaks", snapshot_of({"owners"})},
        third{"leaks", snapshot_of({"owners"})};
    const Path kept = fill_with(first), dropped = fill_with(second);
    for (const Path& entry : {kept, dropped})
        fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::hours(1));
    ask(first);
    const uint64_t limit = fs::file_size(kept) * 5 / 2;
    wait_until(
        [&] {
            return ask(third, {{"MI_CACHE_SIZE", std::to_string(limit)}}).status == 0 && !fs::exists(dropped);
        },
        "room");
    EXPECT_TRUE(fs::exists(kept));
    EXPECT_EQ(entries().size(), 2);
}

TEST_F(Cache, IsOnlySlowerWhereItCannotBeWritten) {
    const Words question{"summary", snapshot_of({"owners"})};
    write_file(directory, "a file is in the way");
    for (const std::string& place : Words{home, "/proc/nowhere"}) {
        const Outcome outcome = ask(question, {{"XDG_CACHE_HOME", place}});
        EXPECT_EQ(outcome.output + outcome.errors, uncached(question));
    }
    EXPECT_THAT(ask(question, {{"MI_CACHE_SIZE", "lots"}}).errors, testing::HasSubstr("MI_CACHE_SIZE"));
}

}  // namespace
}  // namespace mi::test
