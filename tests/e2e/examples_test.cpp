// The two examples of docs/hooks-examples.md give the results that the page shows.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness.h"

namespace mi::test {
namespace {

using nlohmann::json;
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
        EXPECT_EQ(leaked_bytes(alone), 0);
        const json missing = answer_to({"tiers", alone}).at("missing");
        EXPECT_THAT((Words{missing.at(0).at("side"), missing.at(1).at("side")}),
                    UnorderedElementsAre("target", "holder"));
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

// For what compiling a line leaves behind, and for the few objects that stale words of Lua's point at.
constexpr int64_t tolerance = 2000;

// The object that a field of that name leads to, among the tables that retain most.
json table_named(const Path& snapshot, const std::string& name) {
    const json ranking = answer_to({"top", snapshot, "type:Lua table", "--by", "object", "--limit", "3"});
    for (const json& row : ranking.at("rows")) {
        if (answer_to({"why", snapshot, row.at("address")}).at("paths").at(0).back().at("via") == name)
            return row;
    }
    throw std::runtime_error("no table is named " + name + " in " + ranking.dump());
}

void expect_sessions_retain_what_dropping_frees(const std::string& filling_code) {
    Profiled lua({"lua_pool"});
    // Without the string table, which shrinks by its own rule.
    const auto bytes_at = [&](const Path& snapshot) {
        return lua_bytes_after(lua, "") - size_of(snapshot, "type:Lua string table");
    };
    lua.ask(filling_code);
    const Path with_table = lua.snapshot_by_signal();
    const uint64_t bytes_with_table = bytes_at(with_table);
    lua.ask("sessions = nil");
    const uint64_t freed = bytes_with_table - bytes_at(lua.snapshot_by_signal());

    EXPECT_GT(freed, 10'000'000);
    EXPECT_NEAR(table_named(with_table, "sessions").at("retained"), freed, tolerance);
    EXPECT_EQ(leaked_bytes(with_table), 0);
}

TEST(LuaExample, TheGrowingTableRetainsWhatDroppingItFrees) {
    expect_sessions_retain_what_dropping_frees("serve(20000)");
}

// With no strings between them, the collector's chain runs through all of the elements.
TEST(LuaExample, SoDoesOneOfTablesFunctionsAndCoroutines) {
    expect_sessions_retain_what_dropping_frees(
        "for n = 1, 10000 do sessions[n] = {coroutine.create(function() return n end)} end");
}

TEST(LuaExample, PiecesHaveLuasKinds) {
    Profiled lua({"lua_pool"});
    lua.ask("function make(n) return coroutine.create(function() return {n} end) end kept = {}");
    const Path before = lua.snapshot_by_signal();
    lua.ask("for n = 1, 100 do kept[n] = {make(n), ('x'):rep(50 + n), io.tmpfile()} end");
    const Path after = lua.snapshot_by_signal();
    for (const std::string kind : {"table", "string", "function", "upvalue", "thread", "userdata"}) {
        const std::string type = "type:Lua " + kind;
        EXPECT_EQ(size_of(after, type, "count") - size_of(before, type, "count"), 100) << kind;
    }
    EXPECT_EQ(leaked_bytes(after), 0);
}

TEST(LuaExample, CollectsItsGarbageBeforeASnapshot) {
    Profiled lua({"lua_pool"});
    const int64_t with_garbage = lua_bytes_after(lua, "collectgarbage('stop') serve(5000) sessions = {}");
    const Path snapshot = lua.snapshot_by_signal();
    const int64_t collected = lua_bytes_after(lua, "");
    EXPECT_GT(with_garbage, 5 * collected);
    EXPECT_NEAR(size_of(snapshot, "type:Lua *"), collected, tolerance);
    EXPECT_EQ(leaked_bytes(snapshot), 0);
}

TEST(LuaExample, CollectsAlsoWhileAScriptRuns) {
    Profiled lua({"lua_pool"});
    ASSERT_EQ(lua.ask("collectgarbage('stop') serve(5000) sessions = {} print('busy') while true do end"),
              "busy");
    const Path snapshot = lua.snapshot_by_signal();
    EXPECT_LT(size_of(snapshot, "type:Lua table", "count"), 100);
    EXPECT_THAT(answer_to({"summary", snapshot}).at("warnings"), IsEmpty());
}

TEST(Examples, SnapshotsFitTheSchema) {
    EXPECT_NO_THROW(validate(TwoTiers({"cycle"}).server()));
    EXPECT_NO_THROW(validate(Profiled({"lua_pool"}).snapshot()));
}

}  // namespace
}  // namespace mi::test
