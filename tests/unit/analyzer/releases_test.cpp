#include <fmt/format.h>
#include <gmock/gmock.h>
#include <link.h>

#include <random>
#include <set>

#include "sketch.h"
#include "support/error.h"
#include "symbols/code/summary.h"
#include "symbols/types/types.h"

namespace mi::test {
namespace {

using Source = Releases::Source;

Module module_at(const std::string& path) {
    Module module;
    module.path = path;
    module.build_id = ElfFile::open(path)->build_id();
    return module;
}

std::string fixture_path(const std::string& name) { return FIXTURE_DIR "/releases_" + name; }

// The C and C++ libraries that the fixtures need are those of this process.
void add_own_libraries(Snapshot& snapshot) {
    dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* modules) {
            const std::string path = library->dlpi_name;
            if (path.find("/libc.so") != std::string::npos || path.find("/libstdc++.so") != std::string::npos)
                static_cast<std::vector<Module>*>(modules)->push_back(module_at(path));
            return 0;
        },
        &snapshot.modules);
}

Snapshot snapshot_of(const std::string& path, bool has_depot = true) {
    Snapshot snapshot;
    snapshot.processes.emplace_back();
    snapshot.classes.resize(1);
    snapshot.modules.push_back(module_at(path));
    if (has_depot) snapshot.modules.push_back(module_at(fixture_path("depot")));
    add_own_libraries(snapshot);
    const auto file = ElfFile::open(path);
    for (const Symbol& symbol : file->symbols(ElfFile::Table::full)) {
        if (symbol.name == "_ZTV6Circle") snapshot.classes.push_back({"6Circle", {0, symbol.start + 16}});
    }
    return snapshot;
}

// What becomes of the pointer that is reached by loading at each of these offsets in turn.
std::string fate(const Releases& releases, const std::vector<int64_t>& path) {
    if (releases.source != Source::code) return "no code";
    std::set<uint32_t> values{0};
    std::set<std::string> fates;
    for (const int64_t offset : path) {
        for (const uint32_t value : std::exchange(values, {})) {
            if (releases.values[value].is_lost) fates.insert("lost");
            for (const Releases::Load& load : releases.values[value].loads) {
                const auto stride = static_cast<int64_t>(load.stride);
                if (stride == 0 ? offset == load.offset : (offset - load.offset) % stride == 0)
                    values.insert(load.value);
            }
        }
    }
    for (const uint32_t index : values) {
        const Releases::Value& value = releases.values[index];
        if (value.is_freed) fates.insert("freed");
        if (value.is_lost) fates.insert("lost");
        if (value.reaches_callback) fates.insert("callback");
        for (const auto& call : value.virtual_calls) fates.insert(fmt::format("slot {}", call.slot));
    }
    return fates.empty() ? "kept" : fmt::format("{}", fmt::join(fates, "+"));
}

// What the release of the pointer at the end of such a path depends on.
std::string condition(const Releases& releases, const std::vector<int64_t>& path) {
    const Releases::Value* value = &releases.values.at(0);
    for (const int64_t offset : path) {
        const auto load = std::ranges::find(value->loads, offset, &Releases::Load::offset);
        if (load == value->loads.end()) return "kept";
        value = &releases.values[load->value];
    }
    const code::Condition found = value->is_freed ? value->condition : value->virtual_calls.at(0).condition;
    return found.is_counted ? "counted" : found.is_guarded ? "guarded" : "sure";
}

struct Reading {
    explicit Reading(Snapshot taken) : snapshot(std::move(taken)) {}

    const Releases& of(const std::string& name) { return types.releases_of(types.named(name).at(0)); }

    // The fate of each field that is a word.
    std::string fields_of(const std::string& name) {
        std::vector<std::string> parts;
        for (const Field& field : types[types.named(name).at(0)].fields) {
            if (types[field.type].size == 8)
                parts.push_back(field.name + " " + fate(of(name), {static_cast<int64_t>(field.offset)}));
        }
        return fmt::format("{}", fmt::join(parts, ", "));
    }

    Snapshot snapshot;
    Symbolizer symbolizer{snapshot, {}};
    Types types{snapshot, symbolizer};
};

class Compiled : public testing::TestWithParam<const char*> {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(fixture_path(GetParam()))) GTEST_SKIP() << "no such compiler";
        read = std::make_unique<Reading>(snapshot_of(fixture_path(GetParam())));
    }

    std::unique_ptr<Reading> read;
};
INSTANTIATE_TEST_SUITE_P(Releases, Compiled,
                         testing::Values("gcc_O0", "gcc_O2", "gcc_O3_fixed", "clang_O0", "clang_O2"),
                         [](const auto& build) { return build.param; });

TEST_P(Compiled, ADestructorFreesSomeFieldsAndKeepsOthers) {
    EXPECT_EQ(read->fields_of("Plain"), "one freed, many freed, borrowed kept, mapped freed, grown kept");
    EXPECT_EQ(read->of("Plain").function, "Plain::~Plain");
    EXPECT_EQ(fate(read->of("Plain"), {}), "kept");
}

TEST_P(Compiled, LoopsCoverEveryNodeAndElement) {
    EXPECT_EQ(read->fields_of("List"), "first freed, last kept");
    EXPECT_EQ(fate(read->of("List"), {0, 0, 0, 0, 0, 8}), "freed");
    EXPECT_EQ(fate(read->of("List"), {0, 0, 16}), "kept");
    for (const int64_t row : {0, 24, 24 * 101}) {
        EXPECT_EQ(fate(read->of("Rows"), {0, row}), "kept");
        EXPECT_EQ(fate(read->of("Rows"), {0, row + 8}), "freed");
        EXPECT_EQ(fate(read->of("Rows"), {0, row + 16}), "kept");
    }
}

TEST_P(Compiled, ContainersFreeRawElementsOnlyInALoop) {
    const Releases& releases = read->of("Containers");
    EXPECT_EQ(fate(releases, {0, 800}), "freed");
    EXPECT_EQ(fate(releases, {24}), "freed");
    EXPECT_EQ(fate(releases, {24, 800}), "kept");
    // From the map's leftmost node to its parent, and on to the right.
    EXPECT_EQ(fate(releases, {72, 8, 24, 40}), "freed");
    EXPECT_EQ(fate(releases, {72, 8, 24, 32}), "kept");
}

TEST_P(Compiled, RecursionReachesAnyDepth) {
    EXPECT_EQ(read->fields_of("Tree"), "left freed, right freed, parent kept, text freed");
    EXPECT_EQ(fate(read->of("Tree"), {0, 8, 8, 0, 0, 8, 0, 8, 8, 8, 0, 0, 24}), "freed");
    EXPECT_EQ(fate(read->of("Tree"), {0, 8, 16}), "kept");
}

TEST_P(Compiled, APointerIsFollowedThroughArithmeticOrElseLost) {
    EXPECT_EQ(read->fields_of("Disguised"), "after_header freed, tagged freed, scrambled lost");
}

TEST_P(Compiled, APointerIsFollowedThroughTheStack) {
    EXPECT_EQ(read->fields_of("Moved"), "sixth kept, seventh freed, given_away kept");
    EXPECT_EQ(fate(read->of("Moved"), {0}), "kept");
    EXPECT_EQ(fate(read->of("Moved"), {8}), "freed");
    EXPECT_EQ(fate(read->of("Moved"), {40}), "freed");
}

TEST_P(Compiled, EveryCaseOfASwitchIsRead) {
    EXPECT_EQ(read->fields_of("Switch"), "a freed, b freed, c freed, d freed, e freed, kept kept");
}

TEST_P(Compiled, AFreeThatANumberInTheHolderDecidesIsGuarded) {
    const Releases& releases = read->of("Flagged");
    EXPECT_EQ(condition(releases, {0}), "guarded");
    EXPECT_EQ(condition(releases, {8}), "guarded") << "by either of two flags";
    EXPECT_EQ(condition(releases, {16}), "sure") << "on both sides of a flag";
    EXPECT_EQ(condition(releases, {24}), "sure") << "after a loop with a length";
    EXPECT_EQ(condition(releases, {32}), "guarded") << "through a virtual destructor";
    EXPECT_EQ(condition(read->of("Switch"), {16}), "guarded");
    EXPECT_EQ(condition(read->of("Plain"), {0}), "sure");
    EXPECT_EQ(condition(read->of("List"), {0, 0}), "sure");
    EXPECT_EQ(condition(read->of("Value"), {8}), "guarded") << "by recursion, in a loop";
    EXPECT_EQ(condition(read->of("Value"), {0}), "sure");
}

TEST_P(Compiled, AFreeThatANumberInOrBesideTheTargetDecidesIsCounted) {
    const Releases& releases = read->of("Sharer");
    EXPECT_EQ(condition(releases, {0}), "counted");
    EXPECT_EQ(condition(releases, {0, 8}), "sure") << "it goes with its holder";
    EXPECT_EQ(condition(releases, {8}), "counted") << "by a function that tells whether it was the last";
    EXPECT_EQ(condition(releases, {16}), "counted") << "by a count in another block";
    EXPECT_EQ(condition(releases, {32}), "sure") << "a number that is never changed is no count";
}

TEST_P(Compiled, APathIsNotTakenAgainstAConstantThatItHasJustSet) {
    EXPECT_EQ(fate(read->of("Emptied"), {0}), "kept");
    EXPECT_EQ(fate(read->of("Emptied"), {0, 8}), "freed");
}

TEST_P(Compiled, NothingFollowsACallThatDoesNotReturn) {
    EXPECT_EQ(read->fields_of("Checked"), "owned freed, message kept");
}

TEST_P(Compiled, WhatIsHandedOnIsNotClean) {
    EXPECT_EQ(read->fields_of("Handed"), "callback kept, argument callback, deferred lost, kept kept");
}

TEST_P(Compiled, UnlinkingHandsNothingOn) {
    EXPECT_EQ(read->fields_of("Linked"), "previous kept, next kept");
}

TEST_P(Compiled, CodeInAStrippedModuleIsRead) {
    EXPECT_EQ(read->fields_of("Remote"), "kept kept, released freed");
    EXPECT_EQ(read->fields_of("Crate"), "goods freed, label kept");
}

TEST_P(Compiled, CodeInAMissingModuleLosesItsArguments) {
    Reading alone(snapshot_of(fixture_path(GetParam()), false));
    EXPECT_EQ(alone.fields_of("Remote"), "kept lost, released lost");
    EXPECT_EQ(alone.of("Crate").source, Source::unknown);
}

TEST_P(Compiled, AVirtualCallIsLeftToTheRealClass) {
    EXPECT_EQ(read->fields_of("Canvas"), "drawn slot 0, owned slot 2");
    EXPECT_EQ(fate(read->of("Canvas"), {8, 8}), "kept");
    EXPECT_EQ(fate(read->types.releases_of_method(1, 0, 0), {}), "kept");
    EXPECT_EQ(fate(read->types.releases_of_method(1, 0, 1), {}), "kept");
    EXPECT_EQ(fate(read->types.releases_of_method(1, 0, 2), {}), "freed");
    EXPECT_EQ(fate(read->types.releases_of_method(1, 0, 2), {8}), "freed");
}

TEST_P(Compiled, ASecondVtableCountsFromItsOwnPlace) {
    EXPECT_EQ(fate(read->types.releases_of_method(1, 16, 0), {8}), "freed");
    EXPECT_EQ(fate(read->types.releases_of_method(1, 16, 0), {24}), "kept");
    EXPECT_EQ(read->types.releases_of_method(1, 8, 0).source, Source::unknown);
    EXPECT_EQ(read->types.releases_of_method(1, 0, 100).source, Source::unknown);
}

TEST_P(Compiled, AMethodThatReturnsAStructureHasItsObjectSecond) {
    EXPECT_EQ(fate(read->of("Reporter"), {8}), fmt::format("slot {}", 1 + code::this_comes_second));
    EXPECT_EQ(fate(read->types.releases_of_method(1, 16, 1 + code::this_comes_second), {8}), "freed");
    EXPECT_THAT(fate(read->of("Reporter"), {0}), testing::AnyOf("kept", "callback", "callback+lost"));
}

TEST_P(Compiled, WithoutCodeOnlyAnImplicitDestructorIsKnown) {
    EXPECT_EQ(read->of("View").source, Source::implicit);
    EXPECT_EQ(read->of("NeverEnded").source, Source::unknown);
}

TEST_P(Compiled, InCOnlyTheFunctionsThatEndAStructureCount) {
    EXPECT_EQ(read->fields_of("Table"), "rows freed, name freed, cache kept");
    EXPECT_EQ(read->fields_of("Client"), "input freed, selected kept");
    EXPECT_EQ(read->of("Client").function, "client_free");
    EXPECT_EQ(read->fields_of("Note"), "text freed");
    EXPECT_EQ(read->of("Line").source, Source::unknown);
}

TEST_P(Compiled, AFunctionThatEmptiesAStructureProvesWhatItFrees) {
    EXPECT_EQ(read->fields_of("Cursor"), "table freed+lost");
    EXPECT_EQ(fate(read->of("Script"), {16}), "lost");
    EXPECT_EQ(fate(read->of("Script"), {8, -5 * 24}), "freed+lost");
}

TEST_P(Compiled, ALoopThatFreesAListsFirstNodeUntilThereIsNoneFreesThemAll) {
    EXPECT_THAT(fate(read->of("Queue"), {0, 8, 8, 8}), testing::StartsWith("freed"));
    EXPECT_THAT(fate(read->of("Queue"), {8, 8, 8, 0}), testing::StartsWith("freed"));
    EXPECT_EQ(fate(read->of("Queue"), {16}), "freed");
    EXPECT_EQ(fate(read->of("Queue"), {16, 8}), "lost");
}

TEST_P(Compiled, AVariableThatStartsOutAsFreeFrees) {
    EXPECT_EQ(read->fields_of("Letter"), "body freed, sender kept");
}

TEST_P(Compiled, SoDoesAnExportedOneAndOneThatIsDeclaredForIt) {
    EXPECT_EQ(read->fields_of("Parcel"), "goods freed, label freed, seen callback");
}

TEST_P(Compiled, TheFunctionForAStructuresHeadProvesOnlyWhatItFrees) {
    EXPECT_EQ(read->fields_of("Word"), "letters freed+lost, origin lost");
}

TEST(Releases, ADeclarationLeadsToTheFreeFunctionInAStrippedLibrary) {
    Reading code(snapshot_of(fixture_path("gcc_O2")));
    EXPECT_EQ(code.fields_of("Barrel"), "wine freed, cellar kept");
}

TEST(Releases, AFunctionThatOnlyReadsKeepsNoCount) {
    Reading code(snapshot_of(fixture_path("gcc_O2")));
    EXPECT_EQ(condition(code.of("Interned"), {0}), "sure");
}

TEST(Releases, AnInlinedDestructorProvesOnlyWhatItFrees) {
    Reading code(snapshot_of(fixture_path("gcc_O2")));
    EXPECT_EQ(code.fields_of("Inlined"), "other lost, owned freed+lost");
}

constexpr const char* sample_types[] = {"Rows",   "Containers", "Tree",   "Moved",
                                        "Switch", "Handed",     "Canvas", "Table"};

std::vector<Record> records_of(Reading& code) {
    std::vector<Record> records;
    code.types.store(records);
    return records;
}

Snapshot symbolized(std::vector<Record> records) {
    Snapshot snapshot;
    snapshot.modules.resize(1);
    snapshot.names = std::move(records);
    return snapshot;
}

TEST(Releases, ASymbolizedSnapshotGivesTheSameAnswers) {
    Reading code(snapshot_of(fixture_path("gcc_O2")));
    for (const char* name : sample_types) code.of(name);
    code.of("View");
    code.types.releases_of_method(1, 16, 0);
    Reading stored(symbolized(records_of(code)));
    for (const char* name : sample_types) {
        EXPECT_EQ(stored.fields_of(name), code.fields_of(name));
        EXPECT_EQ(stored.of(name).function, code.of(name).function);
    }
    EXPECT_EQ(fate(stored.of("Rows"), {0, 32}), "freed");
    EXPECT_EQ(fate(stored.types.releases_of_method(1, 16, 0), {8}), "freed");
    EXPECT_EQ(condition(stored.of("Switch"), {16}), "guarded");
    EXPECT_EQ(stored.of("View").source, Source::implicit);
}

TEST(Releases, RepeatedRequestsAreAnsweredForASymbolizedCopy) {
    Reading first(snapshot_of(fixture_path("gcc_O2"))), second(snapshot_of(fixture_path("gcc_O2")));
    const TypeId circle = first.types.of_class(1);
    first.types.releases_of(circle);
    first.types.releases_of_method(1, 16, 0);
    second.types.repeat(first.types.requests());
    Reading stored(symbolized(records_of(second)));
    EXPECT_EQ(fate(stored.types.releases_of(circle), {8}), "freed");
    EXPECT_EQ(fate(stored.types.releases_of_method(1, 16, 0), {8}), "freed");
}

TEST(Releases, KeptAnswersSpendTheBudgetAsTheyDidAtFirst) {
    const auto answers_after = [](const CodeAnswers& kept, const std::vector<std::string>& names) {
        Reading read(snapshot_of(fixture_path("gcc_O2")));
        read.types.code_answers() = kept;
        for (const std::string& name : names) read.of(name);
        return read.types.code_answers();
    };
    const auto count_late = [](const CodeAnswers& answers) {
        return std::ranges::count_if(answers.of_types, [](const auto& each) { return each.second.is_late; });
    };
    CodeAnswers costly = answers_after({}, {"Plain"});
    ASSERT_EQ(costly.of_types.size(), 1);
    EXPECT_EQ(count_late(answers_after(costly, {"Plain", "Circle"})), 0);

    costly.of_types.begin()->second.steps = 1'000'000'000;
    const CodeAnswers starved = answers_after(costly, {"Plain", "Circle"});
    EXPECT_EQ(count_late(starved), 1);
    EXPECT_EQ(answers_after(starved, {"Plain", "Circle"}).steps, starved.steps);
    EXPECT_EQ(count_late(answers_after(starved, {"Circle"})), 0);
}

TEST(Releases, DamagedRecordsAreRefused) {
    const Record head{"releases", {{"class", "1"}, {"kind", "2"}}}, value{"value"};
    EXPECT_NO_THROW(Reading(symbolized({head, value, {"load"}})));
    EXPECT_THROW(Reading(symbolized({head})), Error);
    EXPECT_THROW(Reading(symbolized({value})), Error);
    EXPECT_THROW(Reading(symbolized({head, {"dispatch"}})), Error);
    EXPECT_THROW(Reading(symbolized({head, value, {"load", {{"value", "1"}}}})), Error);
    EXPECT_THROW(Reading(symbolized({{"releases", {{"kind", "3"}}}})), Error);
}

TEST(Releases, DamagedCodeStillGivesAWholeGraph) {
    const std::string path = fixture_path("gcc_O2"), intact = read_file(path);
    const auto file = ElfFile::open(path);
    const std::vector<Symbol> symbols = file->symbols(ElfFile::Table::full);
    std::mt19937 random(1);
    size_t load_count = 0;
    for (int round = 0; round < 20; round++) {
        std::string damaged = intact;
        // In this file, code lies at the offset that is its address.
        for (const Symbol& symbol : symbols) {
            for (uint64_t at = 0; symbol.kind == Symbol::Kind::function && at < symbol.size; at++) {
                if (random() % 24 == 0) damaged.at(symbol.start + at) = static_cast<char>(random());
            }
        }
        const Scratch folder;
        Reading code(snapshot_of(folder.write("damaged", damaged)));
        for (const char* name : sample_types) {
            for (const Releases::Value& value : code.of(name).values) {
                for (const Releases::Load& load : value.loads)
                    ASSERT_LT(load.value, code.of(name).values.size());
                load_count += value.loads.size();
            }
        }
    }
    EXPECT_GT(load_count, 0);
}

}  // namespace
}  // namespace mi::test
