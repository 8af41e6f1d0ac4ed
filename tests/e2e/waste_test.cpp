// Each row of `mi waste` advises a change. The programs make it, and the heap must lose what the row says.
#include <gmock/gmock.h>

#include "goods.h"

namespace mi::test {
namespace {

using testing::IsEmpty;

class Waste {
public:
    explicit Waste(const std::string& program)
        : program_({program}),
          snapshot_(program_.snapshot()),
          size_(heap_size(snapshot_)),
          rows_(nlohmann::json::parse(text_from({"waste", snapshot_, "--limit", "999"}, "/rows"))) {}

    Words owners_of(const std::string& kind) const {
        Words owners;
        for (const auto& row : rows_) {
            if (row.at("kind") == kind) owners.push_back(row.at("owner"));
        }
        return owners;
    }

    // Without a tolerance, the row must be right to the byte.
    void expect_saving(const std::string& kind, const std::string& owner, const std::string& change,
                       double tolerance = 0) {
        const auto row = std::ranges::find_if(
            rows_, [&](const auto& each) { return each.at("kind") == kind && each.at("owner") == owner; });
        ASSERT_TRUE(row != rows_.end()) << "no " << kind << " at " << owner;
        EXPECT_THAT(row->at("change").get<std::string>(), testing::HasSubstr(change)) << owner;
        ASSERT_EQ(program_.ask(owner), "changed");
        const uint64_t before = std::exchange(size_, heap_size(program_.snapshot()));
        const auto freed = static_cast<double>(before - size_);
        EXPECT_NEAR(row->at("saving").get<double>(), freed, freed * tolerance) << owner;
        testing::Test::RecordProperty(owner,
                                      row->at("saving").dump() + " of " + std::to_string(before - size_));
    }

private:
    Profiled program_;
    Path snapshot_;
    uint64_t size_;
    nlohmann::json rows_;
};

class StandardWaste : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, StandardWaste, testing::Values("standard_waste", "standard_waste_libcxx"),
                         [](const auto& each) { return each.param; });

TEST_P(StandardWaste, IsWhatTheChangeFrees) {
    if (!std::filesystem::exists(program_path(GetParam()))) GTEST_SKIP() << "no libc++";
    const bool is_libcxx = GetParam().ends_with("libcxx");
    Waste waste(GetParam());
    const Words drained{"g_server.pending", "g_emptied", "g_shards[…]", "g_guest.sessions",
                        "g_server.tenants[…].sessions"};
    EXPECT_THAT(waste.owners_of("buckets"), testing::UnorderedElementsAreArray(drained));
    EXPECT_THAT(waste.owners_of("duplicates"), testing::ElementsAre("g_greetings[…]"));
    // The number of buckets is rounded up to a prime.
    for (const std::string& owner : drained) waste.expect_saving("buckets", owner, "rehash(0)", 0.002);
    waste.expect_saving("slack", "g_server.tenants[…].reply", "shrink_to_fit");
    waste.expect_saving("slack", "g_cleared_texts[…]", "shrink_to_fit");
    waste.expect_saving("slack", "g_server.folders → … → Folder.files", "shrink_to_fit");
    waste.expect_saving("duplicates", "g_greetings[…]", "keep one copy");
    // An old word on the stack may be taken for a shared_ptr.
    waste.expect_saving("expired", "g_server.watchers[…]", "erase", 0.03);
    waste.expect_saving("expired", "g_server.watchers_of_new[…]", "erase", 0.03);
    // libc++ may free an empty chunk too.
    waste.expect_saving("spare", "g_server.backlog", is_libcxx ? "shrink_to_fit" : "new deque",
                        is_libcxx ? 0.25 : 0.005);
    if (!is_libcxx) waste.expect_saving("spare", "g_server.tenants[…].inbox", "use a vector");
}

TEST(LibraryWaste, IsWhatTheChangeFrees) {
    Waste waste("library_waste");
    EXPECT_THAT(waste.owners_of("buckets"),
                testing::UnorderedElementsAre("g_flat", "g_flat_emptied", "g_nodes", "g_index"));
    EXPECT_THAT(waste.owners_of("spare"),
                testing::UnorderedElementsAre("g_roomy_arena", "g_grown_arena", "g_idle_arena",
                                              "g_roomy_resource", "g_idle_resource", "g_idle_pool"));
    for (const char* owner : {"g_flat", "g_flat_emptied", "g_nodes"})
        waste.expect_saving("buckets", owner, "rehash(0)");
    waste.expect_saving("buckets", "g_index", "new container", 0.001);
    waste.expect_saving("cleared", "g_reused.items_", "swap");
    // The copy has no slack either, which other rows count.
    waste.expect_saving("cleared", "g_shortened.items_", "swap", 0.1);
    waste.expect_saving("spare", "g_roomy_arena", "start_block_size", 0.01);
    // The end of the first block was too short for the next piece.
    waste.expect_saving("spare", "g_grown_arena", "start_block_size", 0.1);
    waste.expect_saving("spare", "g_idle_arena", "Reset");
    waste.expect_saving("spare", "g_roomy_resource", "initial size");
    waste.expect_saving("spare", "g_idle_resource", "release");
    waste.expect_saving("spare", "g_idle_pool", "release", 0.005);
}

TEST(RustWaste, IsWhatTheChangeFrees) {
    Waste waste("rust_waste");
    EXPECT_THAT(waste.owners_of("buckets"), testing::SizeIs(2));
    EXPECT_THAT(waste.owners_of("duplicates"), IsEmpty());
    waste.expect_saving("buckets", "rust_waste::SERVER.pending", "shrink_to_fit");
    waste.expect_saving("buckets", "rust_waste::SERVER.emptied", "shrink_to_fit");
    waste.expect_saving("slack", "rust_waste::SERVER.backlog", "shrink_to_fit");
    waste.expect_saving("expired", "rust_waste::SERVER.watchers[…]", "erase", 0.03);
}

}  // namespace
}  // namespace mi::test
