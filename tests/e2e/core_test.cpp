// `mi import`, against a snapshot of the same process while it lives.
#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <random>
#include <span>

#include "outside.h"

namespace mi::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

Path core_of(const Process& program) {
    const Path prefix = new_directory() / "core";
    output_of({"gcore", "-o", prefix, std::to_string(program.id())});
    return prefix.string() + "." + std::to_string(program.id());
}

// Empty if this machine sends its cores elsewhere.
Path kernels_core(const std::string& filter = "0x33") {
    const Path directory = new_directory();
    Process(
        {"sh", "-c", R"(ulimit -c unlimited && echo "$1" >/proc/self/coredump_filter && exec "$2" crashing)",
         "sh", filter, program_path("glibc_heaps")},
        {}, directory)
        .wait();
    return files_in(directory).empty() ? Path() : files_in(directory)[0];
}

Path imported(const Path& core) {
    Path snapshot = new_directory() / "core.xml";
    output_of({mi_path(), "import", core, "-o", snapshot});
    return snapshot;
}

std::string refusal_of(const Path& core) {
    const Path directory = new_directory();
    const Outcome outcome = run({mi_path(), "import", core, "-o", directory / "core.xml"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(files_in(directory), IsEmpty());
    return outcome.errors;
}

Path copy_with(const std::string& bytes) {
    Path copy = new_directory() / "core";
    write_file(copy, bytes);
    return copy;
}

TEST(Gcore, GivesWhatAttachGives) {
    const Profiled program({"glibc_heaps", "threads"}, bare());
    const Path live = attached(program.id()), snapshot = imported(core_of(program));
    validate(snapshot);
    for (const char* same :
         {"/snapshot/objects/o/@a", "/snapshot/objects/o/@n", "//thread/@tid", "//frame/@o",
          "//module/@build-id", "//arena/@used", "//arena/@cached", "//process/@run"})
        EXPECT_TRUE(attributes(snapshot, same) == attributes(live, same)) << same;
    EXPECT_EQ(size_of(snapshot, "root:g_blocks", "retained"), size_of(live, "root:g_blocks", "retained"));
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

TEST(Gcore, IsWalkedAgainAfterWhatWasNotDumped) {
    const Profiled program({"glibc_heaps", "partly_undumped"}, bare());
    const Path snapshot = imported(core_of(program));
    EXPECT_THAT(gaps_of(snapshot), testing::Contains("unwalked"));
    EXPECT_EQ(size_of(snapshot, "root:g_blocks", "deep"), 3000 * 1000);
}

TEST(Gcore, IsReadPackedAndThroughAPipe) {
    const Profiled program({"glibc_heaps", "leaking"}, bare());
    const Path core = core_of(program), piped = new_directory() / "piped.xml";
    const Words expected = attributes(imported(core), "//o/@r");
    output_of({"zstd", "-q", core});
    EXPECT_EQ(attributes(imported(core.string() + ".zst"), "//o/@r"), expected);
    output_of({"sh", "-c", R"(cat "$1" | "$2" import - -o "$3")", "sh", core, mi_path(), piped});
    EXPECT_EQ(attributes(piped, "//o/@r"), expected);
}

TEST(Gcore, NeedsTheLibcThatTheProcessHad) {
    if (other_glibc().empty()) GTEST_SKIP() << "no other glibc can be used here";
    const Profiled program({"glibc_heaps", "leaking"}, bare({.glibc = other_glibc()}));
    const Path core = core_of(program), snapshot = new_directory() / "core.xml";
    EXPECT_THAT(refusal_of(core), HasSubstr("is not the file that the process had; give the root"));
    output_of({mi_path(), "import", core, "-o", snapshot, "--sysroot",
               "/proc/" + std::to_string(program.id()) + "/root"});
    EXPECT_EQ(size_of(snapshot, "type:Account", "count"), 100);
}

TEST(KernelsCore, TellsWhoHeldTheMemory) {
    const Path core = kernels_core();
    if (core.empty()) GTEST_SKIP() << "the kernel writes no core files here";
    const Path snapshot = imported(core);
    EXPECT_EQ(size_of(snapshot, "root:g_row", "retained"), 100 * 200);
    EXPECT_EQ(text_from({"summary", snapshot}, "/program"), "glibc_heaps");
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_THAT(gaps_of(snapshot), IsEmpty());
}

TEST(KernelsCore, ThatIsCutOrFilteredHasAGapOrIsRefused) {
    const Path core = kernels_core();
    if (core.empty()) GTEST_SKIP() << "the kernel writes no core files here";
    const std::string bytes = read_file(core);
    EXPECT_THAT(gaps_of(imported(copy_with(bytes.substr(0, bytes.size() - 20'000)))), Contains("unreadable"));
    for (const size_t size : {size_t{100}, size_t{3000}, bytes.size() / 3})
        EXPECT_THAT(refusal_of(copy_with(bytes.substr(0, size))), HasSubstr("truncated")) << size;
    EXPECT_THAT(refusal_of(kernels_core("0x10")), HasSubstr("coredump_filter"));
}

TEST(Import, RefusesWhatIsNoCore) {
    EXPECT_THAT(refusal_of(mi_path()), HasSubstr("a program or a library"));
    EXPECT_THAT(refusal_of(source_path("README.md")), HasSubstr("no core file"));
    EXPECT_THAT(refusal_of(copy_with("")), HasSubstr("empty"));
    EXPECT_THAT(refusal_of("/no/such/core"), HasSubstr("No such file"));
}

// The places of its words that are not zero: headers, sizes and pointers.
std::vector<size_t> telling_words(const std::string& bytes) {
    std::vector<size_t> places;
    const auto add = [&](size_t begin, size_t size) {
        for (size_t at = begin; at + 8 <= begin + size; at += 8) {
            if (bytes.compare(at, 8, std::string(8, '\0')) != 0) places.push_back(at);
        }
    };
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(bytes.data());
    add(0, header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
    for (const Elf64_Phdr& each :
         std::span(reinterpret_cast<const Elf64_Phdr*>(&bytes[header.e_phoff]), header.e_phnum))
        add(each.p_offset, (each.p_flags & PF_W) != 0 || each.p_type == PT_NOTE
                               ? each.p_filesz
                               : std::min(each.p_filesz, 1024UL));
    return places;
}

// MI_FUZZ_ROUNDS gives a longer run.
TEST(Import, GivesAValidSnapshotOrARefusalWhateverIsOverwritten) {
    const Profiled program({"glibc_heaps", "tagged"}, bare({.settings = {{"MALLOC_ARENA_MAX", "1"}}}));
    const std::string whole = read_file(core_of(program));
    const std::vector<size_t> places = telling_words(whole);
    const char* asked = getenv("MI_FUZZ_ROUNDS");
    const Path core = new_directory() / "core", snapshot = new_directory() / "core.xml";
    std::mt19937_64 random(1);
    for (int round = 0; round < (asked != nullptr ? std::stoi(asked) : 40); round++) {
        std::string bytes = whole;
        for (int changes = 1 << random() % 9; changes > 0; changes--) {
            char* place = &bytes[places[random() % places.size()]];
            uint64_t own = 0, other = 0;
            memcpy(&own, place, 8);
            memcpy(&other, &whole[places[random() % places.size()]], 8);
            const uint64_t values[] = {0,        other,     own + 16, own - 8, own ^ 1UL << random() % 64,
                                       random(), UINT64_MAX};
            memcpy(place, &values[random() % std::size(values)], 8);
        }
        write_file(core, bytes);
        const Outcome outcome = run({mi_path(), "import", core, "-o", snapshot});
        const Outcome answer = outcome.status == 0 ? run({mi_path(), "summary", snapshot}) : outcome;
        const bool is_fine = outcome.status == 0
                                 ? answer.status == 0
                                 : outcome.errors.find("cannot read") != std::string::npos ||
                                       outcome.errors.find("the process in") != std::string::npos;
        ASSERT_TRUE(is_fine && outcome.errors.find("killed") == std::string::npos)
            << "round " << round << ": " << answer.errors;
    }
}

}  // namespace
}  // namespace mi::test
