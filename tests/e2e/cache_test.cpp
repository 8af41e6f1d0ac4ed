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

    std::vector<Path> entries(const std::string& extension = ".heap") const {
        std::vector<Path> files = fs::exists(directory) ? files_in(directory) : std::vector<Path>();
        std::erase_if(files, [&](const Path& file) { return file.extension() != extension; });
        return files;
    }
    void remove_entries(const std::string& extension) const {
        for (const Path& entry : entries(extension)) fs::remove(entry);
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

TEST_F(Cache, AShortageOfMemoryIsNoCrash) {
    const Path snapshot = snapshot_of({"resources", "rewriting", "1", "400000"});
    for (int megabytes = 10; megabytes < 34; megabytes++) {
        const Outcome outcome =
            run({"/usr/bin/prlimit", "--data=" + std::to_string(megabytes << 20), mi_path(), "top", snapshot},
                {{"MI_CACHE_SIZE", "0"}});
        EXPECT_TRUE(outcome.status == 0 || outcome.status == 2) << megabytes << ": " << outcome.errors;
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
    remove_entries(".tables");  // of the system's debug files, where those are installed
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

// Each argument of the program makes it allocate another type, at another site.
constexpr const char* shop_source = R"(
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    namespace shop {
    struct Label { char text[40]; };
    struct PRODUCT { Label* label = new Label; ~PRODUCT() { delete label; } };
    struct Shelf { long* counts = new long[9]; ~Shelf() { delete[] counts; } };
    }
    shop::PRODUCT* g_product;
    shop::Shelf* g_shelf;
    static inline void stock() { g_product = new shop::PRODUCT; }
    int main(int, char** words) {
        if (strcmp(words[1], "product") == 0) stock(); else g_shelf = new shop::Shelf;
        puts("ready"); fflush(stdout); while (getchar() != EOF) {} puts("ok");
        delete g_product;
        delete g_shelf;
    })";

// A program whose DWARF is large enough to be cached, and to be read by several threads.
class CacheOfDwarf : public Cache {
protected:
    CacheOfDwarf() {
        std::mt19937_64 random(1);
        std::string filler;
        for (int number = 0; number < 16'000; number++) {
            filler += "struct S" + std::to_string(random()) + " { long a, b, c, d, m" +
                      std::to_string(random()) + "; };\n";
        }
        write_file(folder / "filler.c", filler);
        write_file(folder / "shop.cpp", shop_source);
        output_of({"cc", "-g", "-fno-eliminate-unused-debug-types", "-c", folder / "filler.c", "-o",
                   folder / "filler.o"});
        build("Bread");
    }

    // The build id stays the same.
    void build(const std::string& product) const {
        output_of({"c++", "-O2", "-g", "-gz", "-DPRODUCT=" + product, "-Wl,--build-id=0x" + build_id,
                   folder / "filler.o", folder / "shop.cpp", "-o", program});
    }

    // An entry starts with its kind and the build id.
    Path entry_of(const std::string& kind) const {
        const std::string name = kind + " of " + build_id;
        for (const Path& entry : entries(".tables")) {
            if (read_file(entry).find(name) != std::string::npos) return entry;
        }
        return {};
    }

    void fill_tables_with(const Words& words) const {
        wait_until(
            [&] {
                remove_entries(".heap");
                return ask(words).status == 0 && !entry_of("sections").empty();
            },
            "cached sections");
    }

    std::string analysed_again(const Words& words, const Environment& environment = {}) const {
        remove_entries(".heap");
        const Outcome outcome = ask(words, environment);
        return outcome.output + outcome.errors;
    }

    const std::string build_id = "5ca1ab1e5ca1ab1e";
    const Path folder = new_directory(), program = folder / "shop";
};

TEST_F(CacheOfDwarf, ServesASnapshotWithOtherTypesAndSites) {
    const std::string first = snapshot_of({program, "product"}), next = snapshot_of({program, "shelf"});
    fill_tables_with({"top", first, "--by", "site"});
    std::map<Path, ino_t> written;
    for (const char* kind : {"sections", "scopes", "definitions"})
        written[entry_of(kind)] = inode_of(entry_of(kind));
    ASSERT_EQ(written.size(), 3);
    ASSERT_NE(entry_of("frames"), "");
    for (const std::string& file : {next, first}) {
        for (const Words& question : std::vector<Words>{{"top", file, "--by", "type"},
                                                        {"top", file, "--by", "site"},
                                                        {"why", file, "type:*"},
                                                        {"layout", file, "shop::Label"},
                                                        {"symbolize", file, "-o", "-"}})
            EXPECT_EQ(analysed_again(question), uncached(question)) << question[0];
    }
    EXPECT_THAT(analysed_again({"top", next, "--by", "type"}), testing::HasSubstr("shop::Shelf"));
    for (const auto& [entry, inode] : written) {
        EXPECT_EQ(inode_of(entry), inode);
        EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    }
}

TEST_F(CacheOfDwarf, RebuildsADamagedEntry) {
    const Words question{"why", snapshot_of({program, "product"}), "type:shop::Label"};
    fill_tables_with(question);
    const std::string answer = uncached(question);
    std::mt19937 random(1);
    for (const char* kind : {"sections", "scopes", "definitions", "frames", "inlined destructors"}) {
        const Path entry = entry_of(kind);
        ASSERT_NE(entry, "") << kind;
        const std::string whole = read_file(entry);
        for (int round = 0; round < 4; round++) {
            std::string damaged = whole;
            const size_t at = round < 2 ? round : random() % whole.size();
            round % 2 == 0 ? damaged.resize(at) : void(damaged[at] ^= 0x10);
            write_file(entry, damaged);
            EXPECT_EQ(analysed_again(question), answer) << kind << ' ' << at;
            EXPECT_TRUE(read_file(entry) == whole) << kind << ' ' << at;
        }
    }
}

TEST_F(CacheOfDwarf, NoticesAnotherFileOfTheSameBuildIdAndAnotherMi) {
    const Words question{"top", snapshot_of({program, "product"}), "--by", "type"};
    fill_tables_with(question);
    build("Cream");
    EXPECT_THAT(uncached(question), testing::HasSubstr("shop::Cream"));
    EXPECT_EQ(analysed_again(question), uncached(question));

    remove_entries(".tables");
    fill_tables_with(question);
    const std::string before = read_file(entry_of("definitions"));
    Words of_copy = question;
    of_copy.insert(of_copy.begin(), folder / "mi");
    fs::copy_file(mi_path(), of_copy[0]);
    EXPECT_EQ(output_of(of_copy, {{"XDG_CACHE_HOME", home}}), uncached(question));
    EXPECT_TRUE(read_file(entry_of("definitions")) != before);
}

// Each class frees its `own` pointer, and only borrows the other one, unless `frees_other`.
std::string many_destructors(bool frees_other) {
    return std::string(R"(
        #include <stdio.h>
        #include <stdlib.h>
        #include <utility>
        struct Shared { char bytes[5000]; };
        struct Base { virtual ~Base() = default; };
        template <int Number> struct Each : Base {
            void* own = malloc(16);
            Shared* other = nullptr;
            ~Each() override {
                asm volatile(".rept 400; nop; .endr");
                free(own);
                if (FREES_OTHER) delete other;
            }
        };
        Base* g_all[100];
        struct Keeper { Shared* shared = new Shared; ~Keeper() { delete shared; } } g_keeper;
        template <int... Numbers> void fill(int left_out, std::integer_sequence<int, Numbers...>) {
            const auto make = [](auto* each) { each->other = g_keeper.shared; return each; };
            ((g_all[Numbers] = Numbers % 3 != left_out ? make(new Each<Numbers>) : nullptr), ...);
        }
        int main(int, char** words) {
            fill(atoi(words[1]), std::make_integer_sequence<int, 100>());
            puts("ready"); fflush(stdout); while (getchar() != EOF) {} puts("ok");
        })")
        .insert(0, frees_other ? "#define FREES_OTHER 1\n" : "#define FREES_OTHER 0\n");
}

TEST_F(CacheOfDwarf, KeepsWhatMachineCodeTellsUntilAFileChanges) {
    const auto build_with = [&](bool frees_other) {
        write_file(folder / "shop.cpp", many_destructors(frees_other));
        build("");
    };
    const auto code_entry = [&] {
        const std::vector<Path> all = entries(".tables");
        const auto found = std::ranges::find_if(all, [](const Path& entry) {
            return read_file(entry).find("machine code") != std::string::npos;
        });
        return found != all.end() ? *found : Path();
    };
    build_with(false);
    const Words first{"why", snapshot_of({program, "0"}), "type:Shared"},
        next{"why", snapshot_of({program, "1"}), "type:Shared"};
    fill_tables_with(first);
    ASSERT_NE(code_entry(), "");
    const ino_t written = inode_of(code_entry());
    const std::string borrowed = uncached(first);
    EXPECT_EQ(analysed_again(first), borrowed);
    EXPECT_EQ(inode_of(code_entry()), written);
    EXPECT_EQ(analysed_again(next), uncached(next));

    std::string damaged = read_file(code_entry());
    damaged[damaged.size() - 100] ^= 1;
    write_file(code_entry(), damaged);
    EXPECT_EQ(analysed_again(first), borrowed);

    build_with(true);
    const Words rebuilt{"why", snapshot_of({program, "0"}), "type:Shared"};
    EXPECT_THAT(borrowed, testing::Not(testing::HasSubstr("g_all")));
    EXPECT_THAT(uncached(rebuilt), testing::HasSubstr("g_all"));
    EXPECT_EQ(analysed_again(rebuilt), uncached(rebuilt));
}

TEST_F(CacheOfDwarf, KeepsWithinTheLimitsOnSize) {
    const Words question{"top", snapshot_of({program, "product"}), "--by", "type"};
    fill_tables_with(question);
    const uint64_t limit = fs::file_size(entry_of("sections")) / 2;
    EXPECT_EQ(analysed_again(question, {{"MI_CACHE_SIZE", std::to_string(limit)}}), uncached(question));
    uint64_t total = 0;
    for (const Path& entry : files_in(directory)) total += fs::file_size(entry);
    EXPECT_LE(total, limit);

    Words limited{"prlimit", "--fsize=" + std::to_string(limit), mi_path()};
    limited.insert(limited.end(), question.begin(), question.end());
    remove_entries(".heap");
    EXPECT_EQ(output_of(limited, {{"XDG_CACHE_HOME", home}}), uncached(question));
    EXPECT_EQ(entry_of("sections"), "");
}

}  // namespace
}  // namespace mi::test
