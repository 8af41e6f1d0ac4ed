// Answers in the program's own terms: types, fields, ownership and waste.
#include <gmock/gmock.h>

#include <sstream>

#include "goods.h"

namespace mi::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

// The names and fields along the first path.
std::string path_to(const Path& snapshot, const std::string& selector) {
    const Path answer = new_directory() / "why.json";
    write_file(answer, output_of({mi_path(), "why", snapshot, selector, "--json"}));
    return output_of(
        {"jq", "-j", R"([.paths[0][] | .via, .name] | map(select(. != "")) | join(" "))", answer});
}

std::string rows_of(const Words& question, const std::string& filter) {
    const Path rows = new_directory() / "rows.json";
    write_file(rows, text_from(question, "/rows"));
    return output_of({"jq", "-cj", filter, rows});
}

class Office : public testing::TestWithParam<const char*> {
protected:
    const Path snapshot = snapshot_of({GetParam()});
};

TEST_P(Office, RetainedSizeIsWhatGetsFreed) {
    for (const char* owners : {"g_recent",
                               "g_recent_index",
                               "g_cabinet",
                               "g_open_folders",
                               "g_staff",
                               "g_visitors_book",
                               "g_staff g_visitors_book",
                               "g_filed",
                               "g_cleared",
                               "g_inbox",
                               "g_answered",
                               "g_reminders",
                               "g_maybe",
                               "g_bundle",
                               "g_temps",
                               "g_lent",
                               "g_handles",
                               "g_on_desks",
                               "g_office",
                               "g_office.floor",
                               "g_office.floor.mail",
                               "g_shelves.boxed",
                               "t_notes",
                               "main::desk",
                               "main::desk.pile",
                               "main::pocket"}) {
        Words destroy{program_path("office_counting")}, ask{"size", snapshot};
        std::istringstream names(owners);
        for (std::string name; names >> name;) {
            destroy.push_back(name);
            ask.push_back("root:" + name);
        }
        EXPECT_EQ(number_from(ask, "/retained"), std::stoull(output_of(destroy))) << owners;
    }
    const uint64_t staff = size_of(snapshot, "root:g_staff", "retained");
    EXPECT_EQ(rows_of({"top", snapshot, "--by", "root", "--limit", "99"},
                      R"(.[] | select(.roots == ["g_staff"]) | .held)"),
              std::to_string(staff));
    EXPECT_EQ(number_from({"why", snapshot, "root:g_staff"}, "/paths/0/0/retained"), staff);
    EXPECT_EQ(rows_of({"top", snapshot, "--by", "root", "--limit", "99"}, "map(.held) | add"),
              text_from({"summary", snapshot}, "/live/size"));
    EXPECT_EQ(size_of(snapshot, "root:g_office.nothing", "retained"), 0);
    EXPECT_LT(number_from({"size", snapshot, "root:g_recent", "--every-edge"}, "/retained"), 1000);
}

TEST_P(Office, FieldThatHoldsMemoryIsNeverCalledIdle) {
    constexpr uint64_t letter = 24 + 3000, clerk = 41 + letter;
    EXPECT_EQ(size_of(snapshot, "root:g_shelves.row", "retained"), 2 * clerk);
    EXPECT_EQ(size_of(snapshot, "root:g_shelves.grid", "retained"), 4 * clerk);
    EXPECT_EQ(size_of(snapshot, "root:g_shelves.piles", "retained"), 3 * letter);
    EXPECT_EQ(size_of(snapshot, "root:g_shelves.row[]", "retained"), 2 * clerk);
    EXPECT_EQ(size_of(snapshot, "root:g_shelves.grid[][].name", "retained"), 4 * 41);
    EXPECT_EQ(run({mi_path(), "size", snapshot, "root:g_shelves.either.numbers"}).status, 2);
}

TEST_P(Office, BlocksAndPathsHaveSourceNames) {
    EXPECT_EQ(count_of(snapshot, "Folder"), 202);
    EXPECT_EQ(count_of(snapshot, "Clerk"), 403);
    EXPECT_EQ(size_of(snapshot, "type:Clerk[]"), 5 * 40 + 2 * 8);
    EXPECT_EQ(run({mi_path(), "size", snapshot, "type:Badge"}).status, 2)
        << "a derived object is no array of its base";
    EXPECT_EQ(count_of(snapshot, "Point"), 202);
    EXPECT_EQ(count_of(snapshot, "Gear"), 3) << "behind a type that another unit or library defines";
    EXPECT_EQ(count_of(snapshot, "Lost"), 1) << "by make_unique; the one in raw memory has no evidence";
    EXPECT_EQ(count_of(snapshot, "std::map<int, std::shared_ptr<Clerk>>"), 200);
    EXPECT_EQ(path_to(snapshot, "type:Gear").substr(0, 15), "g_engine Engine");
    EXPECT_THAT(
        output_of({mi_path(), "why", snapshot, "type:Letter", "--limit", "20"}),
        testing::ContainsRegex("g_office.floor.clerks\\[…\\]\n[^\n]*→ Clerk.draft\n[^\n]*→ Letter\n"));
    EXPECT_THAT(output_of({mi_path(), "tree", snapshot, "root:g_office"}),
                testing::AllOf(HasSubstr("g_office.floor.mail"),
                               HasSubstr("200 blocks of std::forward_list<Letter>"), Not(HasSubstr("_M_"))));
    EXPECT_GT(number_from({"summary", snapshot}, "/typed"),
              number_from({"summary", snapshot}, "/heap/size") * 97 / 100);
}

TEST_P(Office, ContainersHaveLengthsAndSharedObjectsCounts) {
    EXPECT_EQ(number_from({"show", snapshot, "root:g_recent"}, "/outgoing/rows/0/length"), 200);
    EXPECT_EQ(number_from({"show", snapshot, "root:g_inbox"}, "/outgoing/rows/0/length"), 110);
    EXPECT_EQ(number_from({"show", snapshot, "root:g_staff"}, "/outgoing/rows/0/length"), 150);
    EXPECT_EQ(number_from({"show", snapshot, "root:g_roomy_text"}, "/outgoing/rows/0/length"), 5);
    EXPECT_EQ(size_of(snapshot, "type:std::vector<std::shared_ptr<Clerk>>", "used"), 150 * 16);
    EXPECT_EQ(number_from({"show", snapshot, "type:Letter[]"}, "/elements"), 7);
    const std::string club = text_from({"why", snapshot, "type:Club"}, "/paths/0/1/address");
    EXPECT_EQ(number_from({"show", snapshot, club}, "/shared_by"), 6);
}

TEST_P(Office, OnlyOwningFieldsCloseCycles) {
    EXPECT_EQ(
        rows_of({"cycles", snapshot}, "map([.cycles, .leaked, (.fields | sort)])"),
        R"([[3,true,["Club.members[…]","Member.club"]],[1,false,["Club.members[…]","Member.club"]],[1,true,["Echo.heard[…]"]],[1,false,["Ring.next"]]])");
    EXPECT_EQ(number_from({"cycles", snapshot}, "/rows/3/retained"),
              size_of(snapshot, "type:Ring", "retained"))
        << "a weak pointer keeps the seal's block";
    EXPECT_EQ(rows_of({"leaks", snapshot}, "map([.islands, .count, .cyclic, (.fields | length)]) | sort"),
              "[[1,2,true,1],[1,4,false,0],[1,4,false,0],[3,33,true,2]]");
    EXPECT_EQ(size_of(snapshot, "type:Echo", "retained"), 48 + 9 * 16);
}

TEST_P(Office, WasteNamesItsOwnerAndTheChange) {
    const auto row = [&](const std::string& kind, const std::string& name) {
        return rows_of(
            {"waste", snapshot, "--limit", "99"},
            ".[] | select(.kind == \"" + kind + "\" and .name == \"" + name + "\") | [.saving, .owner]");
    };
    EXPECT_EQ(row("slack", "std::vector<std::shared_ptr<Clerk>>"), R"([1696,"g_staff"])");
    EXPECT_THAT(row("slack", "std::string"), HasSubstr("g_roomy_text"));
    EXPECT_THAT(row("duplicates", "std::string"),
                testing::StartsWith("[" + std::to_string(99 * 500) + R"(,"g_slogans[…]"][)"));
    EXPECT_EQ(row("padding", "Ragged"), R"([16000,"g_ragged[…]"])");
    EXPECT_EQ(row("padding", "Manager"), "");
    EXPECT_EQ(text_from({"layout", snapshot, "Aligned"}, "/reordered"),
              R"({"fields":["second","third","first"],"size":32})");
    EXPECT_EQ(rows_of({"layout", snapshot, "Manager"}, "map([.offset, .size])"),
              "[[0,9],[9,7],[16,8],[24,24]]");
    EXPECT_EQ(row("boxing", "Point"), R"([3200,"g_points[…]"][16,"g_manager.office"][16,"g_tray.top"])");

    EXPECT_EQ(
        rows_of({"layout", snapshot, "Ragged"}, "map([.offset, .size, .name])"),
        R"([[0,1,"flag"],[1,7,""],[8,8,"count"],[16,2,"kind"],[18,6,""],[24,8,"weight"],[32,1,"mark"],[33,7,""]])");
    EXPECT_EQ(number_from({"layout", snapshot, "Ragged"}, "/instances"), 1000);
    EXPECT_EQ(number_from({"layout", snapshot, "Ragged"}, "/reordered/size"), 24);
    EXPECT_EQ(number_from({"layout", snapshot, "Point"}, "/rounding"), 202 * 8);
    EXPECT_THAT(run({mi_path(), "layout", snapshot, "Raged"}).errors, HasSubstr("did you mean Ragged"));
}

INSTANTIATE_TEST_SUITE_P(, Office,
                         testing::Values("office", "office_dwarf4", "office_clang", "office_unoptimised"),
                         [](const auto& each) { return each.param; });

TEST(Types, OfCAreFollowedButNeverGuessed) {
    const Path snapshot = snapshot_of({"zoo"});
    EXPECT_EQ(count_of(snapshot, "cage"), 30);
    EXPECT_EQ(count_of(snapshot, "Keeper"), 31);
    EXPECT_EQ(size_of(snapshot, "type:toy[]"), 30 * 5 * 24);
    EXPECT_EQ(count_of(snapshot, "message"), 2);
    EXPECT_EQ(count_of(snapshot, "ticket"), 1) << "by the variable that received it";
    EXPECT_EQ(path_to(snapshot, "type:char[]"), "g_cages […] cage keeper Keeper name char[]");
    for (const std::string maker : {"hatch", "pool", "confuse", "choose"}) {
        EXPECT_THAT(text_from({"show", snapshot, "site:" + maker}, "/name"),
                    testing::StartsWith("block from " + maker));
    }
}

TEST(Types, AreNotLaidOverAWrappersHeader) {
    const Path snapshot = snapshot_of({"headers"});
    EXPECT_EQ(number_from({"summary", snapshot}, "/possibly_leaked/count"), 0);
    EXPECT_EQ(size_of(snapshot, "root:g_letters", "retained_count"), 2 * 20);
}

TEST(Types, OfArraysKeepTheirBounds) {
    const Path snapshot = snapshot_of({"zoo"});
    EXPECT_EQ(text_from({"layout", snapshot, "pond"}, "/rows/0/type"), "int[2][3][4]");
    EXPECT_EQ(text_from({"show", snapshot, "root:g_three"}, "/outgoing/rows/0/name"), "long[3]");
    EXPECT_EQ(text_from({"show", snapshot, "root:g_five"}, "/outgoing/rows/0/name"), "long[5]");
    EXPECT_EQ(rows_of({"waste", snapshot}, "map(select(.saving == 0))"), "[]") << "a menu without meals";
}

TEST(Types, OfComplexNumbersAreAlignedLikeTheirParts) {
    EXPECT_EQ(number_from({"layout", snapshot_of({"zoo"}), "pond"}, "/alignment"), 8);
}

TEST(Types, OfRust) {
    const Path snapshot = snapshot_of({"depot"});
    for (const char* type : {"depot::Label", "depot::Van", "depot::Route", "String", "Vec<u32>"})
        EXPECT_EQ(count_of(snapshot, type), 300) << type;
    EXPECT_EQ(path_to(snapshot, "type:depot::Label"), "depot::DEPOT parcels[…].label depot::Label");
    EXPECT_EQ(size_of(snapshot, "root:depot::DEPOT.vans", "retained_count"), 601);
    EXPECT_EQ(text_from({"cycles", snapshot}, "/cycles"), "0");
    EXPECT_THAT(output_of({mi_path(), "top", snapshot}), HasSubstr("std::io::stdio::STDOUT"));
}

Path copy_of(const std::string& program) {
    Path copy = new_directory() / program;
    fs::copy_file(program_path(program), copy);
    return copy;
}

TEST(Types, WithoutRttiComeFromTheSymbolsOfVtables) {
    const Path program = copy_of("without_rtti"), named = new_directory() / "named.xml";
    const Path snapshot = snapshot_of({program});
    output_of({mi_path(), "symbolize", snapshot, "-o", named});
    for (const Path& file : {snapshot, named}) {
        EXPECT_EQ(path_to(file, "type:farm::Cow"), "g_animals […] farm::Cow");
        EXPECT_EQ(path_to(file, "type:long[]"), "g_animals […] farm::Cow milk long[]");
        EXPECT_EQ(count_of(file, "Mule"), 1) << "with a virtual base";
        EXPECT_THAT(text_from({"show", file, "site:open_device"}, "/name"),
                    testing::StartsWith("block from"));
    }
    output_of({"strip", "--strip-debug", program});
    EXPECT_EQ(count_of(snapshot_of({program}), "farm::Cow"), 1);
    output_of({"strip", program});
    EXPECT_EQ(number_from({"summary", snapshot_of({program})}, "/typed"), 0);
}

TEST(Types, WithoutDebugInformationNameNoObjectAfterItsFirstMember) {
    const Path snapshot = snapshot_of({"first_member"});
    expect_counts(snapshot, {{"Order", 1}, {"Frame", 1}});
    EXPECT_EQ(size_of(snapshot, "type:Order", "shallow"), 16);
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), Not(HasSubstr("The size of Order")));
    EXPECT_EQ(text_from({"summary", snapshot_of({"first_member_unsized"})}, "/unsure_class"), "Order");
}

TEST(Types, TravelInASymbolizedCopy) {
    const Path program = copy_of("office_clang"), named = new_directory() / "named.xml",
               again = new_directory() / "again.xml";
    const Path snapshot = snapshot_of({program});
    const auto answers = [](const Path& file, const Words& options) {
        std::string all;
        for (Words question : std::vector<Words>{{"summary"},
                                                 {"tree"},
                                                 {"leaks"},
                                                 {"cycles"},
                                                 {"waste"},
                                                 {"top", "--by", "site"},
                                                 {"layout", "Office"},
                                                 {"why", "type:Letter"},
                                                 {"show", "root:main::desk"},
                                                 {"size", "site:fill"}}) {
            question.insert(question.begin() + 1, {file, "--json"});
            question.insert(question.begin(), mi_path());
            question.insert(question.end(), options.begin(), options.end());
            const Outcome outcome = run(question);
            EXPECT_EQ(outcome.errors, "");
            all += outcome.output;
        }
        return all;
    };
    const std::string at_home = answers(snapshot, {});
    output_of({mi_path(), "symbolize", snapshot, "-o", named});
    fs::remove(program);
    output_of({mi_path(), "symbolize", named, "-o", again});
    output_of({"xmllint", "--stream", "--noout", "--schema", source_path("docs/snapshot.xsd"), named});
    EXPECT_EQ(answers(named, {"--sysroot", new_directory()}), at_home);
    EXPECT_EQ(read_file(again), read_file(named));
    EXPECT_EQ(fs::status(named).permissions(), fs::perms{0600});
    EXPECT_EQ(run({mi_path(), "symbolize", named, "-o", named}).status, 2);

    std::string damaged = read_file(named);
    write_file(again, damaged.insert(damaged.find("<field "), R"(<field type="99999999"/>)"));
    EXPECT_THAT(run({mi_path(), "summary", again}).errors, HasSubstr(again.string() + ": damaged"));
}

TEST(Types, ComeFromDebuginfodOnlyWhereItIsConfigured) {
    const Path program = copy_of("zoo"), server = new_directory(), cache = new_directory();
    output_of({"strip", program});
    const Path snapshot = snapshot_of({program});
    const Path entry = server / "buildid" / attributes(snapshot, "//module[@main]/@build-id").at(0);
    fs::create_directories(entry);
    output_of({"objcopy", "--only-keep-debug", program_path("zoo"), entry / "debuginfo"});

    const auto summary = [&](const std::string& urls) {
        return output_of({mi_path(), "summary", snapshot},
                         {{"DEBUGINFOD_URLS", urls}, {"DEBUGINFOD_CACHE_PATH", cache}});
    };
    EXPECT_THAT(summary(""), testing::AllOf(Not(HasSubstr("toy[]")), HasSubstr("build zoo with -g")));
    EXPECT_THAT(summary("file://" + server.string()), HasSubstr("toy[]"));
}

TEST(Types, SurviveDwz) {
    const Path program = copy_of("zoo"), twin = program.string() + "-twin",
               shared = program.string() + ".dwz";
    fs::copy_file(program, twin);
    output_of({"dwz", "--multifile", shared, program, twin});
    const Path snapshot = snapshot_of({program});
    EXPECT_EQ(count_of(snapshot, "Keeper"), 31);
    EXPECT_EQ(run({mi_path(), "size", snapshot, "type:animal"}).status, 2);
}

}  // namespace
}  // namespace mi::test
