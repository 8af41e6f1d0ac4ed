// Each way to ship debug information must give the answers that plain -g gives, or say why it cannot.
#include <gmock/gmock.h>

#include <random>
#include <regex>
#include <set>

#include "goods.h"

namespace mi::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

void shell(const Path& folder, const std::string& script) {
    output_of({"sh", "-ec", "cd " + folder.string() + "; " + script});
}

// The program is app in a new folder.
Path compiled(const std::string& compiler) {
    const Path folder = new_directory(), sources = source_path("tests/programs/formats");
    shell(folder, compiler + " -std=c++17 -O2 -c " + (sources / "library.cpp").string() + " " +
                      (sources / "branch.cpp").string() +
                      "; c++ library.o branch.o -Wl,--build-id -o app; rm *.o");
    return folder / "app";
}

Path copy_of_folder(const Path& program) {
    const Path folder = new_directory();
    fs::copy(program.parent_path(), folder, fs::copy_options::recursive);
    return folder / program.filename();
}

std::string without_thread_ids(const std::string& text) {
    static const std::regex thread("thread [0-9]+");
    return std::regex_replace(text, thread, "thread");
}

// Types, fields, locals, inlined frames and retained sizes. Each list is sorted, since addresses break ties.
std::string answers(const Path& snapshot) {
    std::string all;
    for (Words question :
         std::vector<Words>{{"top", "--by", "type"}, {"top", "--by", "site"}, {"top", "--by", "root"}}) {
        question.insert(question.begin() + 1, {snapshot, "--json", "--limit", "99"});
        question.insert(question.begin(), mi_path());
        const Outcome outcome = run(question);
        std::set<std::string> rows;
        const nlohmann::json answer = nlohmann::json::parse(outcome.output);
        for (const auto& row : answer.at("rows")) rows.insert(without_thread_ids(row.dump()) + "\n");
        all += outcome.errors;
        for (const std::string& row : rows) all += row;
    }
    return all + text_from({"size", snapshot, "root:wait_with_locals::borrowed"}, "/retained");
}

std::string answers_of(const Path& program) { return answers(snapshot_of({program})); }

constexpr const char* split_off =
    "objcopy --only-keep-debug --compress-debug-sections=zstd app app.debug; objcopy -S "
    "--add-gnu-debuglink=app.debug app";

struct Format {
    std::string flags;
    // Each is tried on a copy of the folder that the compiler wrote to, after that is gone.
    Words scripts;
};

void expect_same_answers(const std::string& compiler, const std::vector<Format>& formats) {
    const std::string plain = answers_of(compiled(compiler));
    EXPECT_THAT(plain,
                AllOf(HasSubstr("\"Binder<music::Page>\""), HasSubstr("\"Stamp\""), HasSubstr("\"Date\""),
                      HasSubstr("\"Volume<Secret>\""), HasSubstr("branch.cpp:"), Not(HasSubstr("warning"))));
    for (const auto& [flags, scripts] : formats) {
        const Path built = compiled(std::string(compiler).append(" ").append(flags)),
                   original = copy_of_folder(built);
        fs::remove_all(built.parent_path());
        for (const std::string& script : scripts) {
            const Path program = copy_of_folder(original);
            shell(program.parent_path(), script);
            EXPECT_EQ(answers_of(program), plain) << flags << "; " << script;
        }
    }
}

const std::string gnu_package = "dwp *.dwo -o app.dwp; rm *.dwo; ",
                  llvm_package = "llvm-dwp *.dwo -o app.dwp; rm *.dwo; ";
const std::string compress_all = "for f in app*; do objcopy --compress-debug-sections=zstd $f; done";

TEST(DebugFormats, OfGccInDwarf4) {
    expect_same_answers(
        "g++ -gdwarf-4",
        {{"-gsplit-dwarf -fdebug-prefix-map=$PWD=/build", {":", gnu_package, llvm_package + split_off}},
         {"-gsplit-dwarf -fdebug-types-section", {":", gnu_package + compress_all}}});
}

TEST(DebugFormats, OfGccInDwarf5) {
    expect_same_answers("g++ -gdwarf-5",
                        {{"-fdebug-types-section",
                          {compress_all, split_off, "objcopy --compress-debug-sections=zlib-gnu app"}},
                         {"-gsplit-dwarf -fdebug-types-section -fdebug-prefix-map=$PWD=. -gz", {":"}},
                         {"-gsplit-dwarf", {llvm_package}}});
}

TEST(DebugFormats, OfClangInDwarf4) {
    expect_same_answers(
        "clang++ -gdwarf-4",
        {{"-fdebug-types-section", {":"}},
         {"-gsplit-dwarf -fsplit-dwarf-inlining -fdebug-types-section -gsimple-template-names",
          {":", gnu_package, llvm_package}}});
}

TEST(DebugFormats, OfClangInDwarf5) {
    expect_same_answers("clang++ -gdwarf-5",
                        {{"-gsimple-template-names", {":"}},
                         {"-gsplit-dwarf -fdebug-types-section",
                          {":", llvm_package + compress_all, llvm_package + split_off}}});
}

TEST(DebugFormats, OfRust) {
    const Path folder = new_directory();
    shell(folder, "rustc --edition 2021 -g -O -C split-debuginfo=packed -o depot " +
                      source_path("tests/programs/typed/depot.rs").string());
    ASSERT_TRUE(fs::exists(folder / "depot.dwp"));
    const Path packed = snapshot_of({folder / "depot"}), plain = snapshot_of({"depot"});
    for (const char* type : {"type:depot::Label", "type:depot::Van", "type:String", "type:Vec<u32>"})
        EXPECT_EQ(size_of(packed, type, "retained"), size_of(plain, type, "retained")) << type;
    EXPECT_EQ(sites_in(packed), sites_in(plain));
}

// As Fedora's find-debuginfo does it, but with the variables too.
TEST(DebugFormats, MiniDebugInfoHasTheNamesOfTheSymbolTable) {
    const Path program = compiled("g++ -g0 -O1");
    const auto names = [&] {
        const Path snapshot = snapshot_of({program});
        return sites_in(snapshot) + without_thread_ids(text_from({"top", snapshot, "--by", "root"}, "/rows"));
    };
    const std::string full = names();
    EXPECT_THAT(full, AllOf(HasSubstr("open_branch"), HasSubstr("g_drawer"), HasSubstr("t_pages")));
    shell(program.parent_path(),
          "objcopy --only-keep-debug app mini; xz mini; objcopy -S --add-section .gnu_debugdata=mini.xz app");
    EXPECT_EQ(names(), full);

    shell(program.parent_path(),
          "truncate -s 100 mini.xz; objcopy --update-section .gnu_debugdata=mini.xz app");
    EXPECT_THAT(run({mi_path(), "top", snapshot_of({program})}).errors,
                HasSubstr("app is damaged: .gnu_debugdata"));
}

// From a fresh analysis, from the cache, and from a symbolized copy.
void expect_cause(const Path& snapshot, const std::string& cause, bool warns = true) {
    const Path named = new_directory() / "named.xml";
    output_of({mi_path(), "symbolize", snapshot, "-o", named});
    for (const Path& file : {snapshot, snapshot, named}) {
        const Outcome outcome = run({mi_path(), "summary", file});
        const std::string text = std::regex_replace(outcome.output, std::regex("\\s+"), " ");
        EXPECT_THAT(text, AllOf(HasSubstr(cause), Not(HasSubstr("type does not tell")),
                                Not(HasSubstr("No field's type"))));
        EXPECT_THAT(text_from({"summary", file}, "/untyped_because"), HasSubstr(cause));
    }
    if (warns) {
        EXPECT_THAT(run({mi_path(), "top", snapshot}).errors, HasSubstr(cause));
    }
}

std::string with_first_byte(const std::string& file, const std::string& section, int value) {
    return "at=$(objdump -h " + file + " | awk '$2 == \"" + section + "\" { print $6 }'); " +
           "awk 'BEGIN { printf \"%c\", " + std::to_string(value) + " }' | dd of=" + file +
           " bs=1 seek=$((0x$at)) conv=notrunc";
}

TEST(DebugFaults, NameTheFileAndTheCause) {
    const Path original = compiled("g++ -gdwarf-4 -gsplit-dwarf -fdebug-prefix-map=$PWD=/build");
    const std::string other = "echo 'int other;' | cc -gdwarf-4 -x c - ";
    const std::pair<std::string, std::string> faults[] = {
        {"truncate -s -100 app", "/app is truncated"},
        {"rm library.dwo", "/build/library.dwo is missing"},
        {"truncate -s 2000 library.dwo", "/library.dwo is truncated"},
        {other + "-gsplit-dwarf -c -o library.o", "/library.dwo is from another build"},
        {"rm *.dwo; " + other + "-gsplit-dwarf -c -o other.o; " + gnu_package,
         "/app.dwp is from another build"},
        {other + "-gdwarf-5 -gsplit-dwarf -c -o other.o; llvm-dwp other.dwo -o app.dwp; rm *.dwo; " +
             with_first_byte("app.dwp", ".debug_cu_index", 2),
         "/app.dwp was packed by a dwp that does not know DWARF 5"},
        {gnu_package + "truncate -s -100 app.dwp", "/app.dwp is truncated"},
        {split_off + std::string("; truncate -s 3000 app.debug"), "/app.debug is truncated"},
        {split_off + ("; " + other) + "-shared -o app.debug", "/app.debug is from another build"},
        {"objcopy --compress-debug-sections=zstd app; " + with_first_byte("app", ".debug_line", 9),
         "/app has .debug_line in an unknown compression, of type 9"}};
    for (const auto& [script, cause] : faults) {
        SCOPED_TRACE(script);
        const Path program = copy_of_folder(original), snapshot = snapshot_of({program});
        // The cache must notice each change, and that it is undone.
        const std::string sound = answers(snapshot);
        shell(program.parent_path(), script);
        expect_cause(snapshot, cause);
        shell(program.parent_path(), "rm *; cp " + original.parent_path().string() + "/* .");
        EXPECT_EQ(answers(snapshot), sound);
    }
}

TEST(DebugFaults, LinesAloneAreNoTypes) {
    for (const char* compiler : {"g++ -g1", "clang++ -gline-tables-only"})
        expect_cause(snapshot_of({compiled(compiler)}), "library.cpp has only lines and no types", false);
}

// Rust's standard library brings its lines along, whatever the program has.
TEST(DebugFaults, CodeWithoutAnyIsNamed) {
    const Path folder = new_directory();
    shell(folder,
          "rustc --edition 2021 -O -o depot " + source_path("tests/programs/typed/depot.rs").string());
    expect_cause(snapshot_of({folder / "depot"}), "has no debug information", false);
}

TEST(DebugFormats, StructuresThatShareATypeUnitHaveBothNames) {
    const Path folder = new_directory();
    write_file(folder / "app.c", R"(
        #include <stdio.h>
        #include <stdlib.h>
        typedef struct { long x, y; } Point;
        typedef struct { long x, y; } Size;
        Point* g_point;
        Size* g_size;
        int main() {
            g_point = malloc(sizeof(Point)), g_size = malloc(sizeof(Size));
            puts("ready"), fflush(stdout), getchar(), puts("ok");
        })");
    shell(folder, "gcc -g -fdebug-types-section app.c -o app");
    EXPECT_EQ(reference_of(snapshot_of({folder / "app"}), "g_size").at("name"), "Point or Size");
}

TEST(DebugFaults, DamageNeverEndsTheAnalysis) {
    const Path program =
        compiled("clang++ -gdwarf-5 -gsplit-dwarf -fdebug-types-section -gsimple-template-names");
    shell(program.parent_path(), llvm_package);
    const Path snapshot = snapshot_of({program}), package = program.string() + ".dwp";
    const std::string sound = read_file(package);
    std::mt19937 random(1);
    for (int round = 0; round < 20; round++) {
        std::string damaged = sound;
        for (int count = 1 << (round % 10); count > 0; count--)
            damaged[random() % damaged.size()] = static_cast<char>(random());
        write_file(package, damaged);
        EXPECT_EQ(run({mi_path(), "summary", snapshot}).status, 0) << "round " << round;
    }
}

}  // namespace
}  // namespace mi::test
