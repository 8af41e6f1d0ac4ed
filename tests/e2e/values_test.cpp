// Snapshots with contents: the values, the paths with keys, and who gets to see them.
#include <gmock/gmock.h>

#include <future>

#include "goods.h"
#include "outside.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

using Texts = std::map<std::string, std::string>;

Path with_contents(const Profiled& program) {
    const std::string path = output_of({mi_path(), "snapshot", "--contents", std::to_string(program.id())});
    return path.substr(0, path.size() - 1);
}

Path contents_of(const std::string& program) {
    return snapshot_of({program}, {.settings = {{"MI_CONTENTS", "1"}}});
}

Texts values_of(const Path& snapshot, const std::string& selector) {
    Texts values;
    for (const auto& row : nlohmann::json::parse(text_from({"show", snapshot, selector}, "/values")))
        values.emplace(row.at("name"), row.at("value"));
    return values;
}

std::string value_of(const Path& snapshot, const std::string& path) {
    return values_of(snapshot, "root:" + path).at("value");
}

const Texts settings_fields{{"inherited", "-7"},
                            {"is_on", "true"},
                            {"Base::label", R"("the label of the base class")"},
                            {"tuple", R"((1, 2, "three"))"},
                            {"rights", "may_read | may_run"},
                            {"symbol", "'ß'"},
                            {"ratio", "0.25"},
                            {"mode", "5"},
                            {"offset", "-3"},
                            {"largest", "18446744073709551615"},
                            {"letter", "'x'"},
                            {"literal", R"("from the file")"},
                            {"view", R"("a view")"},
                            {"brief", R"("brief")"},
                            {"wide", R"("größer als ein kurzer")"},
                            {"triple", "[1, 2, 3]"},
                            {"some", "4"},
                            {"nothing", "empty"},
                            {"either", R"("second")"},
                            {"counter", "9"},
                            {"no_numbers", "[]"},
                            {"primes", "{2, 3, 5, 7}"},
                            {"queue", "[1, 2, 3]"},
                            {"chain", "[8, 6, 7]"},
                            {"words", R"({1: "one"})"},
                            {"nowhere", "null"}};

class CppValues : public testing::TestWithParam<const char*> {
protected:
    void SetUp() override {
        if (!exists(program_path(GetParam()))) GTEST_SKIP() << "scripts/setup has not unpacked libc++";
    }
};

TEST_P(CppValues, AreThoseOfTheSource) {
    const Path snapshot = contents_of(GetParam());
    validate(snapshot);
    EXPECT_THAT(values_of(snapshot, "root:g_settings"), IsSupersetOf(settings_fields));
    EXPECT_THAT(values_of(snapshot, R"(root:g_tenants["acme"])"),
                IsSupersetOf(Texts{{"key", R"("acme")"}, {"quota", "31337"}, {"orders", "[]"}}));
    for (const auto& [path, value] :
         Texts{{"g_answer", "42"},
               {"g_settings.nothing", "empty"},
               {"g_settings.label", R"("the label of the derived class, which is longer")"},
               {"t_name", R"("the name of the main thread")"},
               {"g_settings.home.code", R"("0151")"},
               {"g_orders[1].status", "failed"},
               {"g_tenants[initech].orders[2].number", "27"},
               {"g_headers[999]", R"("application/json; charset=utf-8")"},
               {"g_samples[1023]", "16909060"},
               {"g_samples[1024]", "?"}})
        EXPECT_EQ(value_of(snapshot, path), value) << path;
    EXPECT_THAT(values_of(snapshot, "root:g_settings").at("callback"), HasSubstr("forget_pointers>"));
    EXPECT_LT(size_of(snapshot, "root:g_settings.Base::label", "retained"),
              size_of(snapshot, "root:g_settings.label", "retained"));
    EXPECT_EQ(size_of(snapshot, "root:g_settings.label", "retained_count"), 1);
    EXPECT_EQ(text_from({"waste", snapshot}, "/rows/0/value"), R"("application/json; charset=utf-8")");
}

TEST_P(CppValues, MakeVariantsAndOptionalsExact) {
    const Path snapshot = contents_of(GetParam());
    EXPECT_EQ(leaked_bytes(snapshot), 2 * 333);
    EXPECT_EQ(size_of(snapshot, "type:std::vector<float>"), 64 * sizeof(float));
}

TEST_P(CppValues, AreSelectedByKeysAndRetainWhatTheyFree) {
    Profiled program({GetParam()}, {.settings = {{"MI_CONTENTS", "1"}}});
    const Path snapshot = program.snapshot();
    EXPECT_THAT(text_from({"summary", snapshot}, "/suspects/0"), HasSubstr(R"(g_tenants["acme"].uploads)"));
    for (const char* path : {"g_frames[70]", "g_shelves[2]", R"(g_tenants["initech"].orders[4].receipt)"})
        EXPECT_THAT(output_of({mi_path(), "why", snapshot, std::string("root:") + path}), HasSubstr(path));
    EXPECT_GT(size_of(snapshot, "root:g_orders[4].address", "deep"), 0);
    expect_retained_to_be_freed(
        program, snapshot,
        {R"(g_tenants["acme"])", R"(g_tenants["initech"].orders)", "g_orders[3]", "g_orders[4].address",
         "g_frames[70]", "g_shelves[2]", "main::by_port[8080]"});
}

INSTANTIATE_TEST_SUITE_P(, CppValues, testing::Values("values", "values_libcxx"),
                         [](const auto& each) { return each.param; });

class RustValues : public testing::TestWithParam<const char*> {};

TEST_P(RustValues, AreThoseOfTheSource) {
    const Path snapshot = contents_of(GetParam());
    EXPECT_THAT(values_of(snapshot, "type:values::State"),
                IsSupersetOf(Texts{{"name", R"("Zoë")"},
                                   {"literal", R"("from the file")"},
                                   {"shared", R"("counted")"},
                                   {"pair", "(1, 'x')"},
                                   {"some", "Some(5)"},
                                   {"nothing", "None"},
                                   {"ring", "[-1, 1, 2]"},
                                   {"[0]", "Nothing"},
                                   {"[1]", "Circle{radius = 1.5}"},
                                   {"[2]", "Signed([-1])"}}));
    EXPECT_THAT(text_from({"summary", snapshot}, "/suspects/0"), HasSubstr(R"(STATE.files["file17"])"));
    EXPECT_EQ(size_of(snapshot, R"(root:values::STATE.files["file17"])", "retained") >> 10, 1024);
    EXPECT_EQ(size_of(snapshot, "type:Vec<u64>"), 800);
    EXPECT_EQ(leaked_bytes(snapshot), 555);
}

INSTANTIATE_TEST_SUITE_P(, RustValues, testing::Values("values_rust", "values_rust_system"),
                         [](const auto& each) { return each.param; });

TEST(Values, AreReadFromEachLibrarysContainers) {
    const std::map<std::string, Texts> counts{
        {"library_goods",
         {{"g_btree", "600"}, {"g_busy", "300"}, {"g_nodes", "600"}, {"g_inline", "3"}, {"g_rows", "600"}}},
        {"qt_goods", {{"g_hash", "300"}, {"g_list", "300"}, {"g_map", "300"}, {"g_names", "300"}}},
        {"protobuf_goods", {{"g_order.items_", "200"}}},
        {"goods_old_abi_debug_mode", {{"g_table", "600"}, {"g_forward", "600"}}}};
    for (const auto& [program, containers] : counts) {
        const Path snapshot = contents_of(program);
        EXPECT_EQ(leaked_bytes(snapshot), 0) << program;
        for (const auto& [container, count] : containers)
            EXPECT_EQ(value_of(snapshot, container), count + " elements") << container;
    }
}

TEST(Values, GroupObjectsAndGoIntoADatabase) {
    const Path snapshot = contents_of("values"), database = new_directory() / "heap.db";
    const Words top{"top", snapshot, "type:Order", "--field", "status"};
    EXPECT_EQ(text_from(top, "/rows/1/name"), "paid");
    EXPECT_EQ(number_from(top, "/rows/1/count"), 10);
    output_of({mi_path(), "export", snapshot, "root:g_orders", "--format", "sqlite", "-o", database,
               "--contents", "--field", "number", "--field", "address.code"});
    EXPECT_EQ(
        output_of({"sqlite3", database, "SELECT name, typeof(value), max(value) FROM fields GROUP BY 1"}),
        "address.code|text|0150\nnumber|integer|29\n");
}

TEST(Values, TakeLittleRoom) {
    Profiled program({"values"});
    // The heap has 5.6 MiB, and libc and libstdc++ have some data of their own.
    EXPECT_LT(file_size(with_contents(program)) - file_size(program.snapshot()), 300'000);
}

TEST(Values, StayTextWhateverTheirBytes) {
    const Path snapshot = contents_of("values"), page = new_directory() / "page.html";
    const std::string key = R"("</script>\"'\x1b[2J\xff\x00]")";
    EXPECT_EQ(values_of(snapshot, "root:g_hostile[" + key + "]").at("key"), key);
    EXPECT_THAT(output_of({mi_path(), "why", snapshot, "root:g_hostile[" + key + "]"}),
                AllOf(HasSubstr(key), Not(HasSubstr("\x1b"))));
    output_of({mi_path(), "report", snapshot, "--contents", "-o", page});
    EXPECT_THAT(read_file(page), AllOf(HasSubstr("acme"), Not(HasSubstr("</script>\\"))));
}

TEST(Values, ReachFilesOnlyOnRequest) {
    const Path snapshot = contents_of("values"), output = new_directory() / "output";
    for (Words command : std::vector<Words>{{"report"},
                                            {"symbolize"},
                                            {"export", "--format", "folded", "--by", "path"},
                                            {"export", "--format", "sqlite"},
                                            {"export", "--format", "heapsnapshot"},
                                            {"export", "--format", "dot", R"(root:g_tenants["acme"])"}}) {
        command.insert(command.begin() + 1, {snapshot, "-o", output});
        command.insert(command.begin(), mi_path());
        output_of(command);
        EXPECT_THAT(read_file(output), AllOf(Not(HasSubstr("acme")), Not(HasSubstr("json; charset")),
                                             Not(HasSubstr("<contents"))))
            << command[1];
    }
    output_of({mi_path(), "symbolize", snapshot, "-o", output});
    EXPECT_THAT(output_of({mi_path(), "summary", output}), Not(HasSubstr("data, and")));
    output_of({mi_path(), "symbolize", snapshot, "--contents", "-o", output});
    validate(output);
    EXPECT_EQ(value_of(output, "g_orders[1].status"), "failed");
    EXPECT_EQ(leaked_bytes(output), 2 * 333);
    for (const char* question : {"summary", "top", "tree", "leaks", "cycles", "history"})
        EXPECT_THAT(output_of({mi_path(), question, snapshot}), HasSubstr("as secret as a core file"));
}

TEST(Values, StayOutOfTheCache) {
    const Path snapshot = contents_of("values"), cache = new_directory();
    const Words show{mi_path(), "show", snapshot, R"(root:g_tenants["acme"])"};
    const Path folder = cache / "memory-inspector";
    wait_until(
        [&] {
            output_of(show, {{"XDG_CACHE_HOME", cache}});
            return exists(folder) && !files_in(folder).empty();
        },
        "an entry");
    EXPECT_THAT(output_of(show, {{"XDG_CACHE_HOME", cache}}), HasSubstr("31337"));
    for (const Path& entry : files_in(folder)) EXPECT_THAT(read_file(entry), Not(HasSubstr("json; charset")));
}

TEST(Values, GoOnlyToTheRequestThatAsksForThem) {
    Profiled program({"values"});
    for (int round = 0; round < 5; round++) {
        auto full = std::async(std::launch::async, with_contents, std::cref(program));
        auto other = std::async(std::launch::async, [&] { return program.snapshot(); });
        const Path plain = program.snapshot();
        EXPECT_EQ(attributes(plain, "//process/@contents").size() + attributes(other.get(), "//b/@a").size(),
                  0);
        EXPECT_EQ(attributes(full.get(), "//process/@contents").size(), 1);
    }
    EXPECT_THAT(run({mi_path(), "size", program.snapshot(), "root:g_orders[3]"}).errors,
                HasSubstr("without --contents"));
}

TEST(Values, ComeFromAttachingAndFromACore) {
    Profiled program({"values"}, bare());
    const Path directory = new_directory(), attached = directory / "attached.xml",
               imported = directory / "core.xml";
    const std::string id = std::to_string(program.id());
    output_of({mi_path(), "snapshot", "--attach", id, "--contents", "-o", attached});
    output_of({"gcore", "-o", directory / "core", id});
    output_of({mi_path(), "import", directory / ("core." + id), "--contents", "-o", imported});
    for (const Path& snapshot : {attached, imported}) {
        validate(snapshot);
        EXPECT_THAT(values_of(snapshot, "root:g_settings"), IsSupersetOf(settings_fields)) << snapshot;
        EXPECT_EQ(value_of(snapshot, "g_tenants[initech].orders[2].number"), "27");
    }
}

TEST(Values, KeepToTheirOwnProcessAmongSeveral) {
    const std::string joined = contents_of("values_rust").string() + "," + contents_of("values").string();
    EXPECT_THAT(values_of(joined, "root:g_settings"), IsSupersetOf(settings_fields));
    EXPECT_EQ(values_of(joined, "type:values::State").at("name"), R"("Zoë")");
}

}  // namespace
}  // namespace mi::test
