// The catalog of libraries, against what destroying each container really frees.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness.h"

namespace mi::test {
namespace {

using testing::HasSubstr;
using testing::Not;

uint64_t heap_size(const Path& snapshot) { return number_from({"summary", snapshot}, "/heap/size"); }

void expect_retained_to_be_freed(Profiled& program, Path snapshot, const Words& owners) {
    for (const std::string& owner : owners) {
        const uint64_t retained = size_of(snapshot, "root:" + owner, "retained"),
                       before = heap_size(snapshot);
        ASSERT_EQ(program.ask(owner), "destroyed");
        snapshot = program.snapshot();
        EXPECT_EQ(retained, before - heap_size(snapshot)) << owner;
    }
    program.finish();
}

// The container's own reference, as `mi show` lists it.
nlohmann::json reference_of(const Path& snapshot, const std::string& container) {
    return nlohmann::json::parse(text_from({"show", snapshot, "root:" + container}, "/outgoing/rows/0"));
}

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
         {"g_values", "g_list", "g_forward", "g_map", "g_numbers", "g_table", "g_set"})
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
        {"g_flat", "g_flat_set", "g_nodes", "g_btree", "g_leaf", "g_inline", "g_spilled", "g_sorted",
         "g_list", "g_map", "g_intrusive", "g_shared", "g_watched", "g_crates"});
}

TEST(AbseilAndBoost, HaveTheNamesOfTheSource) {
    const Path snapshot = snapshot_of({"library_goods"});
    EXPECT_EQ(size_of(snapshot, "type:absl::flat_hash_map<int, std::unique_ptr<Good>>", "count"), 1);
    EXPECT_EQ(size_of(snapshot, "type:absl::node_hash_map<std::string, Good>", "count"), 601);
    EXPECT_THAT(text_from({"top", snapshot, "--by", "site", "--limit", "99"}, "/rows"),
                testing::AllOf(HasSubstr("stock"), Not(HasSubstr("absl::")), Not(HasSubstr("boost::"))));
    for (const std::string map : {"g_flat", "g_btree", "g_sorted"}) {
        EXPECT_THAT(output_of({mi_path(), "why", snapshot, "type:Good", "--limit", "99"}),
                    HasSubstr(map + "[…]\n"));
        EXPECT_FALSE(reference_of(snapshot, map).contains("length")) << "a snapshot does not have it";
    }
}

}  // namespace
}  // namespace mi::test
