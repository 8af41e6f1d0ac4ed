// The meanings of docs/concepts.md, through the JSON of the commands.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "sketch.h"
#include "support/text.h"

namespace mi::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

// "a b; c d": the named fields of each row.
std::string table(const nlohmann::json& rows, const Words& fields) {
    Words lines;
    for (const nlohmann::json& row : rows) {
        Words cells;
        for (const std::string& field : fields) {
            cells.push_back(row.at(field).is_string() ? row.at(field).get<std::string>()
                                                      : row.at(field).dump());
        }
        lines.push_back(joined(cells, " "));
    }
    return joined(lines, "; ");
}

class Meanings : public testing::Test, public Sketch {
protected:
    std::string rows(const std::string& command, const Words& arguments, const Words& fields) const {
        return table(json(command, arguments).at("rows"), fields);
    }
    std::string holders(const Words& options = {}) const { return rows("top", options, {"name", "held"}); }
    // "count shallow deep retained"
    std::string sizes(const Words& selectors) const {
        return table(nlohmann::json::array({json("size", selectors)}),
                     {"count", "shallow", "deep", "retained"});
    }
    std::string paths(const Words& selectors, const char* list = "paths") const {
        Words lines;
        const nlohmann::json answer = json("why", selectors);
        for (const nlohmann::json& path : answer.at(list))
            lines.push_back(table(path, {"via", "name", "count"}));
        return joined(lines, " |");
    }
};

TEST_F(Meanings, TwoOwnersRetainTogetherWhatNeitherDoesAlone) {
    const Id left = block(10), right = block(20), shared = block(1000);
    global("g_left", left);
    global("g_right", right);
    link(left, shared);
    link(right, shared);
    EXPECT_EQ(holders(), "g_left + g_right 1000; g_right 20; g_left 10");
    EXPECT_EQ(sizes({"root:g_left"}), "0 0 1010 10");
    EXPECT_EQ(sizes({"root:g_left", "root:g_right"}), "0 0 1030 1030");
    EXPECT_EQ(sizes({address(left), address(right)}), "2 30 1030 1030");
    EXPECT_THAT(text("size", {"root:g_left"}),
                HasSubstr("1000 B of what it reaches would stay, as that is also reached from g_right."));
}

TEST_F(Meanings, EachVariableIsOneRoot) {
    global("g_shop", block(100));
    global("g_shop", block(200), 56);
    root("kind='tls' m='0' thread='0'", 0, block(20));
    root("kind='tls' m='0' thread='1'", 0, block(30));
    root("kind='global' m='0'", fixture().probe("shop_state"), block(9));
    root("kind='global' m='0'", fixture().probe("till_state"), block(8));
    root("kind='global' m='0'", 0x900000, block(7));
    root("kind='specific' thread='1'", 0, block(6));
    root("kind='loader'", 0, block(5));
    stack(1, block(1));
    root("kind='registers' thread='1'", 24, block(3));
    EXPECT_EQ(holders(),
              "g_shop 300; t_session 50; s_state (shop.cpp) 9; s_state (till.cpp) 8; app+0x900000 7; "
              "pthread_setspecific values 6; dynamic loader 5; thread 71 (worker) 4");
    EXPECT_EQ(sizes({"root:s_state"}), "0 0 17 17");
    EXPECT_EQ(sizes({"root:s_state (till.cpp)"}), "0 0 8 8");
    EXPECT_EQ(sizes({"root:thread 71"}), "0 0 4 4");
    EXPECT_EQ(sizes({"root:g_idle"}), "0 0 0 0");
    EXPECT_THAT(paths({address(10)}), HasSubstr("register rbx"));
}

TEST_F(Meanings, AStackWordNeverHidesAnOwner) {
    const Id head = chain(3, 16);
    global("g_left", head);
    stack(0, head + 1);
    EXPECT_EQ(holders(), "g_left 48");
    EXPECT_EQ(holders({"--every-edge"}), "g_left + thread 70 (app) 32; g_left 16");
    const std::string note = "Also reached from thread 70 (app) [stack frame of serve]";
    EXPECT_THAT(text("size", {"root:g_left"}), HasSubstr(note));
    EXPECT_THAT(text("why", {address(head + 2)}), HasSubstr(note));
    EXPECT_THAT(text("show", {address(head + 1)}), HasSubstr("not counted: borrow"));
}

TEST_F(Meanings, AStaleWordDoesNotShareWhatAnotherStackOwns) {
    const Id head = chain(3, 16);
    stack(0, head + 1);
    stack(1, head);
    EXPECT_EQ(holders(), "thread 71 (worker) 48");
    stack(0, head);
    EXPECT_EQ(holders(), "thread 70 (app) + thread 71 (worker) 48");
}

TEST_F(Meanings, AnIslandHoldsNothingLive) {
    const Id live = block(1005), leak = block(777), ring = chain(5, 64, true), list = chain(10, 48);
    global("g_left", live);
    link(leak, live);
    chain(10, 48);
    EXPECT_EQ(sizes({"root:g_left"}), "0 0 1005 1005");
    EXPECT_EQ(sizes({address(leak)}), "1 777 777 777");
    EXPECT_EQ(sizes({address(list + 4)}), "1 48 288 288");
    EXPECT_EQ(rows("leaks", {}, {"islands", "count", "size", "cyclic"}), "3 21 1737 false; 1 5 320 true");
    EXPECT_EQ(json("summary").at("unreachable").dump(), R"({"count":26,"size":2057})");
    EXPECT_EQ(paths({address(ring)}), "");
    EXPECT_THAT(paths({address(list + 9)}, "island_paths"), HasSubstr("(shop.cpp:38) 8; +0"));
}

TEST_F(Meanings, LeaksFromDifferentCallersStayApart) {
    for (int i = 0; i < 3; i++) block(10, {"serve", "make_note"});
    block(20, {"make_job", "make_note"});
    EXPECT_EQ(rows("leaks", {}, {"islands", "size"}), "3 30; 1 20");
    EXPECT_EQ(table(json("leaks").at("rows").at(0).at("stack"), {"function"}), "make_note; serve");
}

TEST_F(Meanings, AMappingIsARootOnlyWhereNoOtherReachesIt) {
    const Id a = block(100), b = block(20), c = block(3), leak = block(8);
    const Id of_global = mapping(4096), of_stack = mapping(4096), inner = mapping(4096), twin = mapping(0),
             outer = mapping(0);
    global("g_left", of_global);
    link(of_global, a);
    stack(0, of_stack);
    link(of_stack, b);
    link(leak, outer);
    link(outer, twin);
    link(twin, outer);
    link(twin, inner);
    link(inner, c);
    stack(1, a);
    EXPECT_EQ(holders(), "g_left 100; thread 70 (app) 20; mapping " + address(outer) + " 3");
    EXPECT_EQ(json("summary").at("heap").dump(), R"({"count":4,"size":131})");
    EXPECT_EQ(json("leaks").at("size"), 8);
    EXPECT_EQ(sizes({address(of_global)}), "0 0 100 100");
    EXPECT_EQ(json("size", {"root:g_left"}).at("retained_mapped"), 4096);
}

TEST_F(Meanings, LikeCyclesAreMerged) {
    const Id first = chain(4, 32, true), second = chain(2, 32, true), payload = block(1000);
    global("g_left", first);
    global("g_right", first + 2);
    link(first, second);
    link(second, payload);
    link(second + 1, payload);
    link(chain(3, 16, true), first);
    stack(0, first);
    EXPECT_EQ(rows("cycles", {}, {"cycles", "count", "shallow", "retained", "entries", "leaked"}),
              "2 6 192 1192 3 false; 1 3 48 48 0 true");
}

TEST_F(Meanings, ARowAddsUpItsOutermostMembers) {
    const Id outer = instance(16, "6Circle"), note = block(100, {"serve", "make_note", "xmalloc"});
    const Id inner = instance(16, "St23_Sp_counted_ptr_inplaceI6CircleSaIvELN9__gnu_cxx12_Lock_policyE2EE");
    global("g_left", outer);
    link(outer, note);
    link(note, inner);
    instance(16, "6Circle");
    const Words fields{"name", "count", "shallow", "retained"};
    EXPECT_EQ(rows("top", {"--by", "type"}, fields),
              "Circle 2 32 132; block from make_note (shop.cpp:39) 1 100 116");
    EXPECT_EQ(rows("top", {"--by", "site"}, fields), "make_job 2 32 132; make_note 1 100 116");
    EXPECT_EQ(rows("top", {"--by", "module"}, fields), "app 3 132 132");
    EXPECT_EQ(rows("top", {"--by", "object", "--limit", "1"}, {"address", "retained"}),
              address(outer) + " 132");
    EXPECT_EQ(rows("top", {"type:Circle", "--by", "type"}, fields), "Circle 3 48 148");
}

TEST_F(Meanings, SelectorsMatchNamesAsTheyAreWritten) {
    global("g_shop", block(100, {"serve", "probe_inlined"}));
    instance(16, "3BoxIiE");
    for (const char* selector : {"site:serve", "site:bank::open_account", "site:bank::Ledger::append",
                                 "site:*Ledger<int>*", "0x1000063"}) {
        EXPECT_EQ(sizes({selector}), "1 100 100 100") << selector;
    }
    EXPECT_EQ(sizes({"type:Box"}), "1 16 16 16");
    EXPECT_EQ(sizes({"type:*"}), "1 16 16 16");
    EXPECT_EQ(sizes({"module:app"}), "2 116 116 116");
    EXPECT_EQ(text("size", {"root:g_shpo"}), "error: nothing matches root:g_shpo; did you mean root:g_shop?");
    EXPECT_THAT(text("size", {"site:open_account"}), HasSubstr("site:bank::open_account?"));
    EXPECT_THAT(text("size", {"0x1000064"}), HasSubstr("no object holds"));
    EXPECT_THAT(text("size", {"g_shop"}), HasSubstr("no selector"));
}

TEST_F(Meanings, WhyGivesAPathFromEachRootAndForEachWay) {
    const Id near = instance(8, "3Job"), queue = instance(64, "5Queue");
    global("g_shop", near);
    global("g_shop", queue, 8);
    global("g_left", block(8));
    link(queue + 1, queue);
    for (int i = 0; i < 3; i++) link(queue, instance(8, "3Job"));
    EXPECT_EQ(paths({"type:Job"}),
              " g_shop 1; fields[…] Queue 1; +0 Job 1 | g_shop 1; fields[…] Job 1 |"
              " g_left 1;  block from make_job (shop.cpp:38) 1; +0 Queue 1; +0 Job 1");
    EXPECT_EQ(json("why", {"type:Job"}).at("paths").at(0).back().at("like").at("count"), 3);
}

TEST_F(Meanings, LongChainsFold) {
    constexpr uint32_t length = 3000;
    for (uint32_t i = 0; i < length; i++) instance(16, i % 2 == 0 ? "4Node" : "4Link");
    for (uint32_t i = 1; i < length; i++) link(i - 1, i);
    global("g_left", 0);
    EXPECT_EQ(rows("tree", {}, {"depth", "name", "count"}), "0 g_left 0; 1 Node 1500; 2 Link 1500");
    const nlohmann::json path = json("why", {address(length - 1)}).at("paths").at(0);
    uint64_t steps = 0;
    for (const nlohmann::json& step : path) steps += step.at("count").get<uint64_t>();
    EXPECT_EQ(steps, length + 1);
    EXPECT_LE(path.size(), 13U);
}

TEST_F(Meanings, TheResidentPartsAddUp) {
    global("g_left", block(9'000'000, {"make_job"}, "absent='8000000'"));
    block(500);
    const auto parts = [this] {
        return table(nlohmann::json::array({json("summary").at("resident_parts")}),
                     {"live", "leaked", "allocator", "unexplained"});
    };
    EXPECT_EQ(parts(), "1000000 500 4999500 1000000");
    global("g_right", block(7'000'000));  // more than the allocator has in memory
    EXPECT_EQ(parts(), "5999500 500 0 1000000");
}

}  // namespace
}  // namespace mi::test
