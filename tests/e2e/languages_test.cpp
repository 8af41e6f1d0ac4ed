// What C++ and Rust themselves hide from a plain reading of the fields.
#include <gmock/gmock.h>

#include "goods.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Cxx : public testing::TestWithParam<const char*> {};

TEST_P(Cxx, RetainsWhatItFrees) {
    Profiled program({GetParam()});
    const Path snapshot = program.snapshot();
    EXPECT_EQ(leaked_bytes(snapshot), 0);
    expect_counts(snapshot, {{"Ticket", 2 * 300},
                             {"coroutine deliver", 300},
                             {"std::vector<short>", 300},
                             {"Stamp", 300},
                             {"std::vector<std::unique_ptr<Good>>", 300},
                             {"std::string", 10 * 300}});
    EXPECT_THAT(paths_to(snapshot, "Ticket"),
                AllOf(HasSubstr("Piano.ticket\n"), HasSubstr("Heavy.ticket\n")));
    EXPECT_THAT(paths_to(snapshot, "std::vector<short>"), HasSubstr("coroutine deliver.route"));
    for (const auto& [resource, type] : {std::pair{"g_monotonic", "monotonic_buffer"},
                                         {"g_pools", "unsynchronized_pool"},
                                         {"g_shared_pools", "synchronized_pool"}}) {
        EXPECT_EQ(size_of(snapshot, std::string("type:std::pmr::") + type + "_resource"),
                  size_of(snapshot, std::string("root:") + resource, "retained"));
    }
    expect_retained_to_be_freed(program, snapshot,
                                {"g_pianos", "g_heavies", "g_tasks", "g_borrowers", "g_contents",
                                 "g_monotonic", "g_pools", "g_shared_pools", "g_on_heap"},
                                false);
}

INSTANTIATE_TEST_SUITE_P(, Cxx, testing::Values("language_goods", "language_goods_clang"),
                         [](const auto& each) { return each.param; });

class Rust : public testing::TestWithParam<const char*> {};

TEST_P(Rust, RetainsWhatItFrees) {
    Profiled program({GetParam()});
    const Path snapshot = program.snapshot();
    expect_counts(snapshot, {{"rust_goods::Circle", 100},
                             {"rust_goods::Polygon", 300},
                             {"rust_goods::Good", 3000},
                             {"Arc<str>", 225},
                             {"Arc<[Box<rust_goods::Good>]>", 200},
                             {"LinkedList", 200},
                             {"Vec<rust_goods::Value>", 26},
                             {"rust_goods::Value", 50}});
    EXPECT_EQ(reference_of(snapshot, "rust_goods::LIST")["length"], 200);
    EXPECT_THAT(paths_to(snapshot, "rust_goods::Good"),
                AllOf(HasSubstr("VALUES[…].Table[…].Boxed\n"), HasSubstr("TABLE[…]\n")));
    EXPECT_EQ(number_from({"summary", snapshot}, "/unreachable/count"), 10 * 4);
    for (const char* command : {"leaks", "cycles"})
        EXPECT_THAT(output_of({mi_path(), command, snapshot}),
                    HasSubstr("closed by rust_goods::Ring.next\n"));
    Words owners{"SHAPES", "SHARED_SHAPES", "CALLBACKS", "NAMES", "SLICES",  "VALUES",  "CHAIN", "LIST",
                 "QUEUE",  "TABLE",         "SET",       "HEAP",  "CHANNEL", "BOUNDED", "CHUNK", "BUFFERS"};
    for (std::string& owner : owners) owner.insert(0, "rust_goods::");
    expect_retained_to_be_freed(program, snapshot, owners, false);
}

INSTANTIATE_TEST_SUITE_P(, Rust, testing::Values("rust_goods", "rust_goods_unoptimised", "rust_goods_system"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace mi::test
