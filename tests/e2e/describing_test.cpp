// --types FILE. The program's pages have 1,000 bytes each, and an index points at all of them.
#include <gmock/gmock.h>

#include "harness.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* description = R"(
[types."acme::Array"]
shape = "sequence"
data = "begin_"
end = "end_"

[types."acme::Stack"]
shape = "sequence"
data = "items"
length = "count"

[types."acme::Chain"]
shape = "linked"
first = "head_"
element = "<0>"
link_bytes = 8

[types."acme::Handle"]
shape = "unique"
pointer = "target_"

[fields]
"acme::Session.cache" = { strength = "owning" }
"acme::Session.drafts" = { strength = "owning" }
"acme::Session.request" = { strength = "owning", points_to = "acme::Request" }
)";

class Describing : public testing::Test {
protected:
    uint64_t retained(const std::string& selector) const {
        return number_from({"size", snapshot, selector, "--types", file}, "/retained");
    }
    Outcome summary_with(const std::string& text) const {
        write_file(file, text);
        return run({mi_path(), "summary", snapshot, "--types", file, "--json"});
    }

    const Path file = new_directory() / "types.toml";
    Path snapshot = snapshot_of({"described"});
};

TEST_F(Describing, MakesOwnersOfHomeMadeTypes) {
    ASSERT_LT(size_of(snapshot, "root:g_session", "retained"), 1000);
    write_file(file, description);
    const Path copy = new_directory() / "symbolized.xml";
    output_of({mi_path(), "symbolize", snapshot, "--types", file, "-o", copy});
    for (const Path& each : {Path(snapshot), copy}) {
        snapshot = each;
        EXPECT_EQ(retained("root:g_array"), 16 * 8 + 10 * 1000);
        EXPECT_EQ(number_from({"leaks", snapshot, "--types", file}, "/size"), 2 * 100);
        EXPECT_EQ(retained("root:g_chain"), 5 * (16 + 1000));
        EXPECT_EQ(retained("root:g_session"), 3 * 1000 + 2 * 8 + 16);
        EXPECT_EQ(retained("type:acme::Request"), 16);
        EXPECT_EQ(number_from({"show", snapshot, "root:g_array", "--types", file}, "/outgoing/rows/0/length"),
                  10);
    }
}

TEST_F(Describing, AnEditedFileTakesEffect) {
    write_file(file, description);
    EXPECT_LT(retained("root:g_index"), 1000);
    write_file(file, "\xef\xbb\xbf[fields.\"acme::Session.cache\"]\r\nstrength = 'borrow'\r\n");
    EXPECT_EQ(retained("root:g_session.cache"), 0);
    EXPECT_THAT(output_of({mi_path(), "show", snapshot, "root:g_session.cache", "--types", file, "--json"}),
                HasSubstr("a borrow according to --types"));
}

TEST_F(Describing, AMistakeIsNamedWithItsLine) {
    const std::pair<const char*, const char*> mistakes[] = {
        {"\n[types.'acme::Array'", "table header"},
        {"\n[type.'acme::Array']", "not type"},
        {"[types.'acme::Array']\nshape = 'vector'", "must be one of sequence"},
        {"[types.'acme::Array']\nshape = 3", "must be a string"},
        {"\n[types.'acme::Array']\nshape = 'sequence'", "needs the key data"},
        {"[types.'acme::Array']\ndate = 'begin_'\nshape = 'sequence'", "unknown key date"},
        {"\n[types.'acme::Array']\nshape = 'sequence'\ndata = 'start'", "has no start; it has begin_, end_"},
        {"\n[fields.Session.cache]", "in quotes"},
        {"\n[fields.'acme::Session.cash']", "has no field cash"},
        {"\n[fields.'acme::Session.cache']\npoints_to = 'Pages'", "no structure called Pages"},
    };
    for (const auto& [text, message] : mistakes) {
        const Outcome outcome = summary_with(text);
        EXPECT_EQ(outcome.status, 2) << text;
        EXPECT_THAT(outcome.errors, AllOf(HasSubstr("types.toml:2: "), HasSubstr(message)));
    }
    EXPECT_THAT(summary_with("[fields.'Sesion.cache']").output, HasSubstr("types.toml:1 has no effect"));
}

}  // namespace
}  // namespace mi::test
