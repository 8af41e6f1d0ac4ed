// The server of `mi explore`: whom it answers, and that its answers are those of the commands.
#include <gmock/gmock.h>
#include <httplib.h>
#include <nlohmann/json.hpp>

#include "harness.h"

namespace mi::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class Explorer {
public:
    explicit Explorer(const Path& snapshot, const Words& options = {"--no-browser"},
                      const Environment& environment = {})
        : process_(command(snapshot, options), environment) {
        const std::string address = process_.read_line();
        std::smatch parts;
        if (!std::regex_match(address, parts, std::regex(R"(http://127\.0\.0\.1:(\d+)(/[0-9a-f]{32}/))")))
            throw std::runtime_error("no address: " + address + process_.errors());
        port = std::stoi(parts[1]);
        home = parts[2];
    }

    httplib::Response get(const std::string& path, const httplib::Headers& headers = {}) const {
        const httplib::Result result = httplib::Client("127.0.0.1", port).Get(path, headers);
        if (!result) throw std::runtime_error("no reply for " + path);
        return *result;
    }

    httplib::Response reply_to(const std::string& question, const httplib::Params& settings) const {
        return get(httplib::append_query_params(home + question, settings));
    }

    json ask(const std::string& question, const httplib::Params& settings) const {
        return json::parse(reply_to(question, settings).body);
    }

    int port = 0;
    std::string home;  // the page's path

private:
    static Words command(const Path& snapshot, Words options) {
        options.insert(options.begin(), {mi_path(), "explore", snapshot});
        return options;
    }

    Process process_;
};

// Without the caveats, which the page has once.
json printed_by(const Words& question) {
    json answer = json::parse(text_from(question, ""));
    for (const char* caveat : {"heap_visible", "leaks_certain", "warnings"}) answer.erase(caveat);
    return answer;
}

TEST(Explore, NeedsTheSecretAndALocalHostName) {
    const Path snapshot = snapshot_of({"office"});
    const Explorer explorer(snapshot);
    EXPECT_THAT(explorer.get(explorer.home).body, HasSubstr("<html"));
    EXPECT_EQ(explorer.get(explorer.home.substr(0, 33)).get_header_value("Location"), explorer.home);
    const std::string others = Explorer(snapshot).home;
    for (const std::string& path : Words{"/", "/objects?set=type:*", explorer.home.substr(0, 32), others,
                                         others + "objects?set=type:*"}) {
        const httplib::Response reply = explorer.get(path);
        EXPECT_EQ(reply.status, 403) << path;
        EXPECT_THAT(reply.body, Not(HasSubstr("Letter")));
    }
    // A tunnel's near end has another port.
    for (const char* host : {"localhost:8000", "127.0.0.1:1", "[::1]:8000", "localhost"})
        EXPECT_EQ(explorer.get(explorer.home, {{"Host", host}}).status, 200) << host;
    for (const char* host :
         {"example.test", "localhost.example.test:80", "127.0.0.1.example.test", "localhost:x"})
        EXPECT_EQ(explorer.get(explorer.home, {{"Host", host}}).status, 403) << host;
}

TEST(Explore, ListensOnLoopbackAndSharesNoPort) {
    const Path snapshot = snapshot_of({"office"});
    const Explorer explorer(snapshot);
    std::ostringstream listening;
    listening << " 0100007F:" << std::uppercase << std::hex << std::setw(4) << std::setfill('0')
              << explorer.port << " 00000000:0000 0A ";
    EXPECT_THAT(read_file("/proc/net/tcp"), HasSubstr(listening.str()));
    const Outcome second = run({mi_path(), "explore", snapshot, "--port", std::to_string(explorer.port)});
    EXPECT_EQ(second.status, 2);
    EXPECT_THAT(second.errors, HasSubstr("Address already in use"));
}

TEST(Explore, GivesTheBrowserAnAddressThatWorksOnce) {
    const Path folder = new_directory(), opener = folder / "xdg-open", opened = folder / "opened";
    write_file(opener, "#!/bin/sh\ncd \"${0%/*}\" && printf %s \"$1\" >new && mv new opened\n");
    std::filesystem::permissions(opener, std::filesystem::perms::owner_all);
    const Explorer explorer(snapshot_of({"office"}), {},
                            {{"DISPLAY", ":none"}, {"PATH", folder.string() + ":/bin"}});
    wait_until([&] { return exists(opened); }, "the browser");
    const std::string address = read_file(opened), ticket = address.substr(address.rfind('/'));
    EXPECT_THAT(address, Not(HasSubstr(explorer.home.substr(1, 32))));
    EXPECT_EQ(explorer.get(ticket).get_header_value("Location"), explorer.home);
    EXPECT_EQ(explorer.get(ticket).status, 403);
}

TEST(Explore, ExplainsWrongQuestions) {
    const Explorer explorer(snapshot_of({"office"}));
    for (const auto& [set, reason] : {std::pair{"", "is no selector"},
                                      {"Letter", "is no selector"},
                                      {"type:Leter", "did you mean type:Letter"},
                                      {"0x1", "no object holds"},
                                      {"types/999999", "has no types/999999"},
                                      {"node/4294967296", "has no node"},
                                      {"rows/1", "has no rows"}}) {
        for (const char* question : {"objects", "size", "object"}) {
            const httplib::Response reply = explorer.reply_to(question, {{"set", set}});
            EXPECT_EQ(reply.status, 400) << set;
            EXPECT_THAT(reply.body, HasSubstr(reason));
        }
    }
    EXPECT_EQ(explorer.reply_to("objects", {{"set", "type:Letter"}, {"from", "-1"}}).status, 400);
    EXPECT_EQ(explorer.ask("objects", {{"set", "type:Letter"}, {"from", "999999999999"}})["rows"],
              json::array());
}

// The explorer searches an index, and the commands the heap itself.
TEST(Explore, AnswersAsTheCommandsDo) {
    const Path snapshot = snapshot_of({"office"});
    const Explorer explorer(snapshot);
    Words selectors{"root:g_*", "type:*", "site:main"};
    const json types = printed_by({"top", snapshot, "--by", "type", "--limit", "6"});
    for (const json& row : types.at("rows")) selectors.push_back("type:" + row.at("name").get<std::string>());
    for (const std::string& selector : selectors) {
        const json size = printed_by({"size", snapshot, selector}),
                   shown = printed_by({"show", snapshot, selector});
        json whole_size = explorer.ask("size", {{"set", selector}});
        const json members = explorer.ask("objects", {{"set", selector}});
        for (const char* key : {"count", "shallow", "unreachable"}) whole_size[key] = members.at(key);
        for (const auto& [key, value] : whole_size.items()) EXPECT_EQ(value, size.at(key)) << selector << key;

        const json object = explorer.ask("object", {{"set", selector}, {"limit", "25"}});
        for (const json& change : json::diff(shown, object)) {
            EXPECT_EQ(change.at("op"), "add") << selector << change;
            EXPECT_THAT(change.at("path").get<std::string>(), Not(testing::EndsWith("/-"))) << selector;
        }
        EXPECT_EQ(object.at("node"), members.at("rows").at(0).at("node"));
    }
}

TEST(Explore, ListsEachObjectOfARowOnce) {
    const Explorer explorer(snapshot_of({"office"}));
    const std::string page = explorer.get(explorer.home).body;
    const size_t start = page.find("{\"served\"");
    const json data = json::parse(page.substr(start, page.find("</script>", start) - start));
    for (const std::string list : {"holders", "types", "sites", "modules"}) {
        const json& rows = data.at(list).at("rows");
        ASSERT_FALSE(rows.empty()) << list;
        for (size_t row = 0; row < rows.size(); row++) {
            const json members = explorer.ask("objects", {{"set", list + "/" + std::to_string(row)}});
            EXPECT_EQ(members.at("shallow"), rows[row].at(list == "holders" ? "held" : "shallow"))
                << list << row;
            EXPECT_EQ(members.at("count"), rows[row].at("count")) << list << row;
        }
    }
    std::set<uint64_t> nodes;
    uint64_t listed = 0;
    for (json rows; rows != json::array(); listed += rows.size()) {
        rows = explorer.ask("objects", {{"set", "callers/0"}, {"from", std::to_string(listed)}}).at("rows");
        for (const json& row : rows) nodes.insert(row.at("node").get<uint64_t>());
    }
    EXPECT_EQ(listed, data.at("summary").at("live").at("count"));
    EXPECT_EQ(nodes.size(), listed);
}

}  // namespace
}  // namespace mi::test
