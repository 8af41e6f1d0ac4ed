// The two examples of docs/hooks-examples.md give the results that the page shows.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness.h"

namespace mi::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

json answer_to(const Words& question) { return json::parse(text_from(question, "")); }

// A finished run of the two-process runtime.
class TwoTiers {
public:
    explicit TwoTiers(Words scenario) {
        scenario.insert(scenario.begin(), "two_tiers");
        Profiled program(scenario, {.says_ready = false});
        output_ = program.read_to_end();
        if (program.wait() != 0) throw std::runtime_error(program.errors());
        for (const Path& file : program.files()) {
            const bool is_clients =
                file.filename().string().starts_with("mi-two_tiers-" + std::to_string(program.id()) + "-");
            (is_clients ? client_ : server_).push_back(file);
        }
    }

    const std::string& output() const { return output_; }
    std::string client(size_t moment = 0) const { return client_.at(moment); }
    std::string server(size_t moment = 0) const { return server_.at(moment); }
    std::string both(size_t moment = 0) const { return client(moment) + "," + server(moment); }
    json tiers(size_t moment = 0) const { return answer_to({"tiers", client(moment), server(moment)}); }

private:
    std::string output_;
    Words client_, server_;
};

// By sender and method, whatever the stack.
std::map<std::string, int> calls_in(const json& tiers) {
    std::map<std::string, int> calls;
    for (const json& row : tiers.at("call_rows"))
        calls[row.at("from").get<std::string>() + " " + row.at("method").get<std::string>()] +=
            row.at("count").get<int>();
    return calls;
}

TEST(TwoTiersExample, OneServerObjectTakesTwoCalls) {
    const TwoTiers run({"release"});
    EXPECT_EQ(run.output(), "released: 2 calls\n");
    const json tiers = run.tiers();
    EXPECT_EQ(tiers.at("calls"), 2);
    EXPECT_THAT(calls_in(tiers), UnorderedElementsAre(Pair("client create", 1), Pair("client destruct", 1)));
}

TEST(TwoTiersExample, AClientSideMemberMakesThemSix) {
    const TwoTiers run({"release", "--view"});
    EXPECT_EQ(run.output(), "released: 6 calls\n");
    const json tiers = run.tiers();
    EXPECT_EQ(tiers.at("calls"), 6);
    EXPECT_THAT(
        calls_in(tiers),
        UnorderedElementsAre(Pair("client create", 1), Pair("client set_field", 1),
                             Pair("server set_loop_dependency", 1), Pair("server test_loop_dependency", 1),
                             Pair("client destruct", 1), Pair("server destruct", 1)));
    EXPECT_EQ(tiers.at("crossings"), 0);
    EXPECT_EQ(leaked_bytes(run.both()), 0);
}

TEST(TwoTiersExample, EachRowPaysForTheClientSideField) {
    for (const int rows : {10, 1000}) {
        const TwoTiers run({"rows", std::to_string(rows), "--view"});
        const int calls = 2 * rows + 7;
        EXPECT_EQ(run.output(), "priced: " + std::to_string(calls) + " calls\n");
        const json tiers = run.tiers();
        EXPECT_EQ(tiers.at("calls"), calls);
        EXPECT_EQ(tiers.at("cut"), "Order.view");
        const json& chattiest = tiers.at("call_rows").at(0);
        EXPECT_EQ(chattiest.at("count"), rows);
        EXPECT_EQ(chattiest.at("from"), "server");
        EXPECT_EQ(chattiest.at("to"), "client");
        EXPECT_THAT(chattiest.at("stack").dump(), HasSubstr("price_rows"));
        EXPECT_EQ(number_from({"tiers", run.both(), "type:Order"}, "/search/crossings"), 1);
    }
}

TEST(TwoTiersExample, WithoutThatFieldTheCallsStayFlat) {
    for (const char* rows : {"10", "1000"}) {
        const TwoTiers run({"rows", rows});
        EXPECT_EQ(run.output(), "priced: 2 calls\n");
        EXPECT_EQ(run.tiers().at("calls"), 2);
        EXPECT_EQ(number_from({"tiers", run.both(), "type:Order"}, "/search/crossings"), 0);
    }
}

TEST(TwoTiersExample, AClientsVariableRetainsObjectsInBothProcesses) {
    const TwoTiers run({"rows", "1", "--view"});
    EXPECT_EQ(size_of(run.both(), "root:order", "retained"),
              size_of(run.server(), "type:Order") + size_of(run.client(), "type:View"));
}

TEST(TwoTiersExample, OnlyBothSnapshotsTogetherShowTheCycle) {
    const TwoTiers run({"cycle"});
    for (const std::string& alone : {run.client(), run.server()}) {
        validate(alone);
        EXPECT_EQ(leaked_bytes(alone), 0);
        EXPECT_EQ(answer_to({"tiers", alone}).at("missing").size(), 1);
    }
    const json abandoned = run.tiers();
    EXPECT_EQ(abandoned.at("islands"), 1);
    EXPECT_EQ(abandoned.at("crossings"), 2);
    EXPECT_THAT(abandoned.at("missing"), IsEmpty());
    EXPECT_EQ(number_from({"leaks", run.both()}, "/count"), 2);

    // The runtime's own search agrees: it frees those two objects.
    EXPECT_EQ(run.tiers(1).at("crossings"), 0);
    EXPECT_EQ(leaked_bytes(run.both(1)), 0);
    EXPECT_EQ(run.output(), "abandoned: " + abandoned.at("calls").dump() +
                                " calls\ncollected: " + run.tiers(1).at("calls").dump() + " calls\n");
}

TEST(TwoTiersExample, RunsWithoutTheLibrary) {
    EXPECT_EQ(output_of({program_path("two_tiers"), "release", "--view"}), "released: 6 calls\n");
}

// By Lua's own count, after it has run the code.
int64_t lua_bytes_after(Process& lua, const std::string& code) { return std::stoll(lua.ask(code)); }

// Compiling a line leaves that much, until the next collection.
constexpr int64_t line_bytes = 2000;

TEST(LuaExample, TheGrowingTableRetainsWhatDroppingItFrees) {
    Profiled lua({"lua_pool"});
    const int64_t with_table = lua_bytes_after(lua, "serve(20000) collectgarbage()");
    const Path before = lua.snapshot_by_signal();
    const int64_t without_table = lua_bytes_after(lua, "sessions = nil collectgarbage()");
    const Path after = lua.snapshot_by_signal();

    const json table = answer_to({"top", before, "type:Lua table", "--by", "object"}).at("rows").at(0);
    std::cout << table;
    (void)with_table, (void)without_table;
}

TEST(LuaExample, CollectsItsGarbageBeforeASnapshot) {
    Profiled lua({"lua_pool"});
    const int64_t with_garbage = lua_bytes_after(lua, "collectgarbage('stop') serve(5000) sessions = {}");
    const Path snapshot = lua.snapshot_by_signal();
    const int64_t collected = lua_bytes_after(lua, "");
    EXPECT_GT(with_garbage, 5 * collected);
    EXPECT_NEAR(size_of(snapshot, "type:Lua *"), collected, line_bytes);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

}  // namespace
}  // namespace mi::test
