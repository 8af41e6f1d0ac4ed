// Each export, read by the tool that it is for.
#include <gmock/gmock.h>

#include <regex>
#include <sstream>

#include "harness.h"

namespace mi::test {
namespace {

using testing::HasSubstr;

Path exported(const Path& snapshot, const std::string& format, const Words& options = {}) {
    Path file = new_directory() / ("out." + format);
    Words command{mi_path(), "export", snapshot, "--format", format, "-o", file};
    command.insert(command.end(), options.begin(), options.end());
    output_of(command);
    return file;
}

Words lines_of(const std::string& text) {
    Words lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

uint64_t folded_bytes(const Path& file, const std::string& start = "") {
    uint64_t total = 0;
    for (const std::string& line : lines_of(read_file(file))) {
        if (line.starts_with(start)) total += std::stoull(line.substr(line.rfind(' ')));
    }
    return total;
}

// A snapshot of one root, and a block of the given size and class.
Path made_up(const std::string& size, const std::string& mangled_class) {
    Path file = new_directory() / "made-up.xml";
    write_file(
        file,
        R"(<snapshot version="1"><process program="p" pid="1" run="1" number="1" epoch="0" time="0" trigger="signal" objects="1"/>
<memory resident="0" allocator="0" static="0" stacks="0" mappings="0" profiler="0" files="0" shared="0"/>
<modules><module id="0" path="[vdso]" base="0"/></modules><objects first="0"><o a="1000" n=")" +
            size + R"(" c="1"/></objects>
<classes><class id="1" name=")" +
            mangled_class + R"(" m="0" o="10"/></classes>
<roots><root kind="loader" r="0:0"/></roots><end objects="1" references="1"/></snapshot>)");
    return file;
}

Words devtools_sizes(const Path& file) {
    return lines_of(output_of({"node", source_path("tests/e2e/devtools_sizes.mjs"), file, new_directory()}));
}

class Export : public testing::Test {
protected:
    uint64_t bytes(const std::string& part) const {
        return number_from({"summary", snapshot}, "/" + part + "/size");
    }

    const Path snapshot = snapshot_of({"office"});
};

TEST_F(Export, FoldedAddsUpByStackAndByPath) {
    EXPECT_EQ(folded_bytes(exported(snapshot, "folded")), bytes("live"));
    const Path by_path = exported(snapshot, "folded", {"--by", "path", "--leaked"});
    EXPECT_EQ(folded_bytes(by_path), bytes("heap"));
    EXPECT_EQ(folded_bytes(by_path, "(leaked);"), bytes("unreachable"));
    EXPECT_EQ(folded_bytes(by_path, "g_office;g_office.floor;"),
              size_of(snapshot, "root:g_office.floor", "retained"));
    // Weak pointers keep some of the staff's blocks.
    for (const char* root : {"root:g_inbox", "root:g_staff"})
        EXPECT_EQ(folded_bytes(exported(snapshot, "folded", {root})), size_of(snapshot, root, "retained"))
            << root;
}

TEST_F(Export, PprofGivesAFunctionWhatItsSiteHas) {
    const auto cumulative = [&](const std::string& by, const std::string& name) {
        const std::string report = output_of({"go", "tool", "pprof", "-symbolize=none", "-top", "-unit=B",
                                              "-nodefraction=0", exported(snapshot, "pprof", {"--by", by})});
        EXPECT_THAT(report, HasSubstr("of " + std::to_string(bytes("live")) + "B total"));
        std::smatch row;
        return std::regex_search(report, row, std::regex("([0-9]+)B +[0-9.]+%  " + name + "\n"))
                   ? std::stoull(row[1])
                   : 0;
    };
    EXPECT_EQ(cumulative("stack", "fill"), size_of(snapshot, "site:fill"));
    EXPECT_EQ(cumulative("path", "g_cabinet"), size_of(snapshot, "root:g_cabinet", "retained"));
}

TEST(DevTools, ComputesOurRetainedSizes) {
    for (const Words& program :
         {Words{"owners"}, Words{"heaps", "stale_pointers"}, Words{"depot"}, Words{"heaps", "resident_parts"},
          Words{"declared_graph", "random_calls", "1"}, Words{"pools", "in_memory", "block"}}) {
        const Path snapshot = snapshot_of(program);
        Words theirs = devtools_sizes(exported(snapshot, "heapsnapshot", {"--leaked"}));
        const Words ours =
            lines_of(output_of({"sqlite3", exported(snapshot, "sqlite", {"--leaked"}),
                                "SELECT retained FROM (SELECT id, retained FROM objects UNION SELECT id, "
                                "retained FROM mappings UNION SELECT id, retained FROM roots) ORDER BY id"}));
        EXPECT_EQ(theirs.at(1), "(GC roots)|" + text_from({"summary", snapshot}, "/live/size"));
        EXPECT_EQ(theirs.at(2), "(Leaked)|" + std::to_string(leaked_bytes(snapshot)));
        theirs.erase(theirs.begin(), theirs.begin() + 3);
        for (std::string& line : theirs) line.erase(0, line.rfind('|') + 1);
        EXPECT_EQ(theirs, ours) << program[0];
    }
}

TEST(DevTools, SeesAllOfABlockPastFourGibibytes) {
    EXPECT_THAT(devtools_sizes(exported(made_up("9000000005", "4Huge"), "heapsnapshot")),
                testing::Contains("Huge|9000000005"));
}

TEST_F(Export, SqliteAnswersTheDocumentedQueries) {
    const Path database = exported(snapshot, "sqlite");
    EXPECT_EQ(output_of({"sqlite3", database, "SELECT sum(size) FROM objects"}),
              std::to_string(bytes("live")) + "\n");
    EXPECT_EQ(output_of({"sqlite3", database,
                         "SELECT count(*) FROM objects JOIN types ON type = types.id WHERE name = 'Folder'"}),
              "202\n");
    const std::string manual = read_file(source_path("docs/exports.md"));
    int queries = 0;
    for (size_t at = 0; (at = manual.find("```sql\n", at)) != std::string::npos; queries++) {
        at += 7;
        EXPECT_NE(output_of({"sqlite3", database, manual.substr(at, manual.find("```", at) - at)}), "")
            << queries;
    }
    EXPECT_GE(queries, 3);
}

TEST_F(Export, DotDrawsTheWayFromTheRoot) {
    const std::string drawing =
        output_of({"dot", "-Tplain", exported(snapshot, "dot", {"type:Club", "--limit", "20"})});
    EXPECT_THAT(drawing, testing::AllOf(HasSubstr("g_clubs"), HasSubstr("members[…]"), HasSubstr("Member")));
    EXPECT_LE(std::ranges::count_if(lines_of(drawing),
                                    [](const std::string& line) { return line.starts_with("node "); }),
              20);
    EXPECT_EQ(run({mi_path(), "export", snapshot, "--format", "dot", "-o", "-"}).status, 2);
}

TEST(ExportedNames, StayText) {
    const Path snapshot = made_up("16", R"(a&quot;];b'); DROP TABLE types;\N&amp;lt;&lt;i&gt;%0A%FF)");
    const std::string shown = R"(a"];b'); DROP TABLE types;\N&lt;<i>\x0a\xff)";
    EXPECT_EQ(output_of({"sqlite3", exported(snapshot, "sqlite"), "SELECT name FROM types"}), shown + "\n");
    const Path drawing = new_directory() / "drawing.svg";
    output_of({"dot", "-Tsvg", "-o", drawing, exported(snapshot, "dot", {"0x1000"})});
    EXPECT_THAT(output_of({"xmllint", "--nonet", "--xpath", "string(/)", drawing}), HasSubstr(shown));
    EXPECT_EQ(read_file(exported(snapshot, "folded", {"--by", "path"})),
              "dynamic loader;" + std::regex_replace(shown, std::regex(";"), ",") + " 16\n");
    output_of({"jq", "-e", ".strings", exported(snapshot, "heapsnapshot")});
}

TEST_F(Export, AFailedWriteIsReported) {
    for (const char* format : {"pprof", "folded", "heapsnapshot", "sqlite"}) {
        EXPECT_EQ(run({mi_path(), "export", snapshot, "--format", format, "-o", "/dev/full"}).status, 2)
            << format;
    }
}

}  // namespace
}  // namespace mi::test
