// The snapshots of two processes, as one graph.
#include <gmock/gmock.h>

#include "harness.h"

namespace mi::test {
namespace {

using testing::HasSubstr;

class Joining : public testing::Test {
protected:
    const std::string client = snapshot_of({"declared_graph", "side", "client"});
    const std::string server = snapshot_of({"declared_graph", "side", "server"});
    const std::string both = client + "," + server;
};

TEST_F(Joining, FindsAnIslandThatNeitherProcessSees) {
    validate(client);
    validate(server);
    EXPECT_EQ(leaked_bytes(client) + leaked_bytes(server), 0);
    EXPECT_EQ(number_from({"leaks", client, server}, "/size"), 70);
    EXPECT_EQ(number_from({"cycles", both}, "/rows/0/shallow"), 70);
    EXPECT_EQ(text_from({"tiers", server, client}, "/island_rows/0/fields"), R"(["Job.peer","Window.peer"])");
    EXPECT_EQ(number_from({"tiers", both}, "/islands"), 1);
    EXPECT_EQ(number_from({"tiers", both}, "/crossings"), 4);
    EXPECT_EQ(number_from({"tiers", both}, "/calls"), 3);
}

TEST_F(Joining, RetainsAcrossProcesses) {
    EXPECT_EQ(size_of(client, "root:view", "retained"), 10);
    EXPECT_EQ(size_of(both, "root:client/view", "retained"), 10 + 5000 + 700);
    EXPECT_EQ(
        number_from({"summary", both}, "/heap/size"),
        number_from({"summary", client}, "/heap/size") + number_from({"summary", server}, "/heap/size"));
    EXPECT_EQ(text_from({"why", both, "type:Rows"}, "/paths/0/2/address"), "0x1d000000000002@2");
    EXPECT_EQ(text_from({"show", both, "0x1d000000000002@2"}, "/stack/0/function"), "object");
    EXPECT_EQ(text_from({"show", both, "0x1d000000000003"}, "/name"), "Forgotten");
    EXPECT_THAT(run({mi_path(), "show", both, "0x1d000000000002"}).errors, HasSubstr("several processes"));
    EXPECT_EQ(number_from({"tiers", both, "root:view"}, "/search/crossings"), 2);
}

TEST_F(Joining, ReportsAMissingSide) {
    EXPECT_EQ(size_of(server, "root:process client", "retained"), 40 + 5700 + 60);
    EXPECT_THAT(text_from({"leaks", server}, "/warnings/0"),
                HasSubstr("3 objects are held for process client"));
    EXPECT_EQ(size_of(both, "root:process client", "retained"), 60);
    EXPECT_THAT(text_from({"leaks", both}, "/warnings/0"),
                testing::AllOf(HasSubstr("has no such object"), HasSubstr("has no such reference")));
}

TEST_F(Joining, KeepsTheNamesOfSymbolizedFiles) {
    const Path directory = new_directory();
    for (const auto& [file, copy] : {std::pair{client, "a"}, {server, "b"}})
        output_of({mi_path(), "symbolize", file, "-o", directory / copy});
    for (const char* by : {"root", "type", "site"})
        EXPECT_EQ(text_from({"top", directory / "a", directory / "b", "--by", by}, ""),
                  text_from({"top", both, "--by", by}, ""));
    EXPECT_THAT(run({mi_path(), "summary", directory / "a", server}).errors,
                HasSubstr("only one is symbolized"));
}

TEST_F(Joining, RefusesWhatDoesNotGoTogether) {
    EXPECT_THAT(run({mi_path(), "summary", client, client}).errors, HasSubstr("of one process"));
    EXPECT_THAT(run({mi_path(), "summary", client, snapshot_of({"declared_graph", "side", "client"})}).errors,
                HasSubstr("both call themselves 'client'"));
    EXPECT_THAT(run({mi_path(), "tiers", client, "absent.xml"}).errors, HasSubstr("absent.xml: "));
    EXPECT_EQ(run({mi_path(), "report", both, "-o", server}).status, 2);
    validate(server);
}

TEST_F(Joining, IsPutInOrderForTheReport) {
    Profiled program({"declared_graph", "side", "client"});
    const std::string old = program.snapshot().string() + "," + server;
    const std::string recent = program.snapshot().string() + "," + server;
    EXPECT_TRUE(output_of({mi_path(), "report", recent, old, "-o", "-"}) ==
                output_of({mi_path(), "report", old, recent, "-o", "-"}));
}

TEST_F(Joining, NamesEachProgramsOwnModule) {
    const std::string owners = snapshot_of({"owners"}), zoo = snapshot_of({"zoo"});
    EXPECT_EQ(size_of(owners + "," + zoo, "module:owners"), size_of(owners, "module:owners"));
    EXPECT_EQ(size_of(owners + "," + zoo, "module:zoo"), size_of(zoo, "module:zoo"));
}

TEST_F(Joining, WorksInEveryCommand) {
    const Path out = new_directory() / "out";
    EXPECT_EQ(run({mi_path(), "check", both, "--max-leaked", "69"}).status, 1);
    EXPECT_EQ(number_from({"top", both, "tier:server", "--by", "tier"}, "/rows/0/shallow"), 5100);
    EXPECT_THAT(output_of({mi_path(), "tree", both}), HasSubstr("client/view"));
    output_of({mi_path(), "report", both, "-o", out});
    EXPECT_THAT(read_file(out), HasSubstr("Window.peer"));
    output_of({mi_path(), "export", both, "--format", "sqlite", "-o", out});
    EXPECT_EQ(output_of({"sqlite3", out,
                         "SELECT sum(size) FROM objects JOIN declared USING (id) JOIN processes USING (id) "
                         "WHERE name = 'server'"}),
              "5060\n");
    EXPECT_THAT(output_of({mi_path(), "export", both, "--format", "folded", "--by", "path", "-o", "-"}),
                HasSubstr("client/view;View;rows: Rows 5000"));
}

}  // namespace
}  // namespace mi::test
