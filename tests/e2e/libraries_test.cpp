// The catalog of libraries, against what destroying each container really frees.
#include <gmock/gmock.h>

#include "goods.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class StandardLibrary : public testing::TestWithParam<const char*> {};

TEST_P(StandardLibrary, RetainsWhatItFrees) {
    if (!exists(program_path(GetParam()))) GTEST_SKIP() << "scripts/setup has not unpacked libc++";
    Profiled program({GetParam()});
    const Path snapshot = program.snapshot();
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_GE(size_of(snapshot, "type:std::string", "count"), 14 * 600);
    EXPECT_EQ(size_of(snapshot, "type:std::set<int>", "count"), 600);
    EXPECT_EQ(size_of(snapshot, "type:std::vector<long>", "used"), 0);
    for (const char* container :
         {"g_values", "g_queue", "g_list", "g_forward", "g_map", "g_numbers", "g_table", "g_set"})
        EXPECT_EQ(reference_of(snapshot, container)["length"], 600) << container;
    EXPECT_THAT(output_of({mi_path(), "why", snapshot, "type:std::unordered_map", "type:std::string"}),
                Not(testing::ContainsRegex("\\._")));
    Words owners{"g_shared",   "g_watched",   "g_values", "g_queue", "g_list",  "g_forward",
                 "g_map",      "g_numbers",   "g_table",  "g_set",   "g_array", "g_optionals",
                 "g_variants", "g_functions", "g_anys",   "g_bits"};
    expect_retained_to_be_freed(program, snapshot, owners);
}

INSTANTIATE_TEST_SUITE_P(, StandardLibrary,
                         testing::Values("goods_libstdcxx", "goods_old_abi_debug_mode", "goods_libcxx"),
                         [](const auto& each) { return each.param; });

TEST(MemoryResource, KeepsItsBlockFromTheFirstContainerInIt) {
    const Path snapshot = snapshot_of({"goods_libstdcxx"});
    EXPECT_EQ(size_of(snapshot, "root:g_pooled", "retained"), 0);
    EXPECT_EQ(size_of(snapshot, "root:g_pooled_text", "retained"), 0);
    EXPECT_GE(number_from({"size", snapshot, "root:g_arena", "root:g_pooled"}, "/retained"), 4096);
}

TEST(AbseilAndBoost, RetainWhatTheyFree) {
    Profiled program({"library_goods"});
    const Path snapshot = program.snapshot();
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    expect_retained_to_be_freed(
        program, snapshot,
        {"g_flat",    "g_flat_set", "g_nodes",      "g_btree",     "g_leaf",   "g_inline",     "g_spilled",
         "g_sorted",  "g_list",     "g_map",        "g_intrusive", "g_shared", "g_watched",    "g_crates",
         "g_rows",    "g_numbered", "g_cord",       "g_cord_copy", "g_busy",   "g_other_busy", "g_hashed",
         "g_emptied", "g_grouped",  "g_hashed_set", "g_remainders"});
}

TEST(AbseilAndBoost, HaveTheNamesOfTheSource) {
    const Path snapshot = snapshot_of({"library_goods"});
    EXPECT_EQ(size_of(snapshot, "type:absl::flat_hash_map<int, std::unique_ptr<Good>>", "count"), 3);
    EXPECT_EQ(size_of(snapshot, "type:absl::node_hash_map<std::string, Good>", "count"), 601);
    EXPECT_THAT(text_from({"top", snapshot, "--by", "site", "--limit", "99"}, "/rows"),
                testing::AllOf(HasSubstr("stock"), Not(HasSubstr("absl::")), Not(HasSubstr("boost::"))));
    EXPECT_EQ(reference_of(snapshot, "g_rows")["length"], 600);
    EXPECT_EQ(count_of(snapshot, "boost::multi_index::multi_index_container"), 2 * 602);
    EXPECT_GE(size_of(snapshot, "type:absl::Cord"), 600 * 500);
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), Not(HasSubstr("may free more")));
    EXPECT_THAT(text_from({"leaks", snapshot}, "/unsure_slots"), HasSubstr("Crate"));
    for (const std::string map : {"g_flat", "g_btree", "g_sorted"}) {
        EXPECT_THAT(output_of({mi_path(), "why", snapshot, "type:Good", "--limit", "99"}),
                    HasSubstr(map + "[…]\n"));
        EXPECT_EQ(reference_of(snapshot, map).value("length", 0), map == "g_btree" ? 0 : 600);
    }
}

TEST(AbseilAndBoost, FindTheElementsOfUnorderedContainers) {
    const Path snapshot = snapshot_of({"library_goods"});
    for (const char* container : {"g_hashed", "g_grouped", "g_hashed_set", "g_remainders"})
        EXPECT_EQ(reference_of(snapshot, container).value("length", 0), 600) << container;
    EXPECT_THAT(output_of({mi_path(), "why", snapshot, "type:Good", "--limit", "99"}),
                testing::AllOf(HasSubstr("g_hashed[…]\n"), Not(HasSubstr("ptr_bucket"))));
    // With other allocators they are plain structures, and do not pass for empty.
    for (const char* container : {"g_pooled", "g_rebound", "g_pooled_index"})
        EXPECT_FALSE(reference_of(snapshot, container).contains("length")) << container;
}

TEST(AbseilAndBoost, KeepTypesApartThatDifferOnlyInTheirAllocator) {
    expect_counts(snapshot_of({"library_goods"}), {{"Bolt", 1}, {"Beam", 1}});
}

TEST(AbseilAndBoost, TellErasedSlotsFromFullOnesOrSayThatTheyCannot) {
    const Path snapshot = snapshot_of({"library_goods", "with twins"}), older = new_directory() / "older.xml";
    EXPECT_EQ(size_of(snapshot, "root:g_twins", "retained"),
              2 * size_of(snapshot, "root:g_busy", "retained"));
    EXPECT_THAT(output_of({mi_path(), "summary", snapshot}), Not(HasSubstr("may free more")));
    // As format 2 has it.
    write_file(older, output_of({"sed", "/<tables>/,/<.tables>/d", snapshot}));
    const Outcome size = run({mi_path(), "size", older, "root:g_busy"});
    EXPECT_THAT(size.output + size.errors,
                HasSubstr("2 containers, such as one of type absl::flat_hash_map"));
}

class Qt : public testing::TestWithParam<const char*> {};

TEST_P(Qt, RetainsWhatItFrees) {
    if (!exists(program_path(GetParam()))) GTEST_SKIP() << "it is not installed";
    Profiled program({GetParam()});
    const Path snapshot = program.snapshot();
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_EQ(count_of(snapshot, "QString"), 5 * 300 + 1);
    EXPECT_EQ(count_of(snapshot, "QByteArray"), 300);
    EXPECT_EQ(count_of(snapshot, "QSharedPointer<Good> counts"), 300);
    EXPECT_EQ(count_of(snapshot, "QMap<QString, Good>"), 301);
    for (const char* container : {"QHash", "QSet", "QList"})
        EXPECT_GT(count_of(snapshot, container), 0) << container;
    EXPECT_THAT(paths_to(snapshot, "QString"),
                AllOf(HasSubstr("g_notes[…].title\n"), HasSubstr("g_hash[…].key\n")));
    EXPECT_THAT(sites_in(snapshot), Not(HasSubstr("Q")));
    expect_retained_to_be_freed(program, snapshot,
                                {"g_notes", "g_vector", "g_list", "g_names", "g_map", "g_hash", "g_set",
                                 "g_watched", "g_text", "g_text_copy", "g_shared_map", "g_shared_map_copy"});
}

TEST_P(Qt, HoldsNothingInUnusedSlots) {
    if (!exists(program_path(GetParam()))) GTEST_SKIP() << "it is not installed";
    const Path snapshot = snapshot_of({GetParam(), "with leaks"});
    validate(snapshot);
    EXPECT_EQ(number_from({"leaks", snapshot}, "/islands"), 2 * 70);
    EXPECT_EQ(reference_of(snapshot, "g_raw_vector")["length"], 30);
    EXPECT_EQ(reference_of(snapshot, "g_raw_list")["length"], 30);
}

INSTANTIATE_TEST_SUITE_P(, Qt, testing::Values("qt_goods", "qt6_goods"),
                         [](const auto& each) { return each.param; });

class GLib : public testing::TestWithParam<const char*> {};

TEST_P(GLib, RetainsWhatItFrees) {
    Profiled program({GetParam()});
    const Path snapshot = program.snapshot();
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    const std::map<std::string, uint64_t> counts{
        {"GPtrArray", 4}, {"GArray", 2},     {"GString", 2}, {"GList", 300},    {"GSList", 300},
        {"GQueue", 301},  {"GHashTable", 4}, {"GTree", 301}, {"good", 6 * 300}, {"job", 300}};
    expect_counts(snapshot, counts);
    EXPECT_EQ(number_from({"layout", snapshot, "GHashTable"}, "/holes"), 0)
        << "its other fields are only hidden";
    EXPECT_EQ(text_from({"cycles", snapshot}, "/cycles"), "0");
    EXPECT_THAT(output_of({mi_path(), "leaks", snapshot}), Not(HasSubstr("unknown")))
        << "its table clears its slots";
    EXPECT_THAT(sites_in(snapshot),
                AllOf(Not(HasSubstr("g_str")), Not(HasSubstr("g_hash")), Not(HasSubstr("g_slice"))));
    expect_retained_to_be_freed(
        program, snapshot,
        {"g_pointers", "g_numbers", "g_text", "g_list", "g_single", "g_queue", "g_table", "g_tree"}, false);
}

INSTANTIATE_TEST_SUITE_P(, GLib, testing::Values("glib_goods", "glib_goods_unoptimised"),
                         [](const auto& each) { return each.param; });

TEST(GLibsSlices, AreNotTakenForTheStructuresInThem) {
    const Path snapshot = snapshot_of({"glib_goods"}, {.settings = {{"G_SLICE", ""}}});
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    EXPECT_EQ(count_of(snapshot, "good"), 6 * 300);
    EXPECT_THAT(text_from({"top", snapshot, "--by", "type", "--limit", "99"}, "/rows"),
                Not(testing::ContainsRegex("G[A-Za-z]+\\[\\]")));
}

TEST(Protobuf, RetainsWhatItFrees) {
    Profiled program({"protobuf_goods"});
    const Path snapshot = program.snapshot();
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    expect_counts(snapshot, {{"shop::Order", 201},
                             {"shop::Item", 702},
                             {"google::protobuf::Map<std::string, shop::Item>", 601},
                             {"google::protobuf::RepeatedField", 1102},
                             {"google::protobuf::RepeatedPtrField<std::string>", 201}});
    EXPECT_THAT(paths_to(snapshot, "std::string"),
                AllOf(HasSubstr("shop::Order.customer_\n"), HasSubstr("shop::Order.extras_[…].key\n")));
    EXPECT_THAT(sites_in(snapshot), AllOf(Not(HasSubstr("protobuf::")), Not(HasSubstr("shop::"))));
    expect_retained_to_be_freed(program, snapshot, {"g_orders", "g_order", "g_arena"}, false);
}

}  // namespace
}  // namespace mi::test
