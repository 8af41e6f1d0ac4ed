#include <gmock/gmock.h>

#include "sketch.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/plumbing.h"
#include "symbols/elf/source_names.h"
#include "symbols/elf/symbolizer.h"

namespace mi::test {
namespace {

// "function file:line" for each frame, followed by any warnings.
std::string described(const Module& module, uint64_t address, const SymbolPaths& paths = {}) {
    Snapshot snapshot;
    snapshot.modules = {module};
    Symbolizer symbolizer(snapshot, paths);
    testing::internal::CaptureStderr();
    symbolizer.function_at({0, address + 1});
    std::vector<std::string> lines;
    for (const SourceFrame& frame : symbolizer.frames_at({0, address})) {
        lines.push_back(frame.line == 0
                            ? frame.function
                            : fmt::format("{} {}:{}", frame.function, base_name(frame.file), frame.line));
    }
    return joined(lines, ", ") + testing::internal::GetCapturedStderr();
}

constexpr const char* inlined_call = "bank::Ledger<int>::append shop.cpp:23, bank::open_account shop.cpp:28";

class Builds : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Symbols, Builds, testing::Values("plain", "dwarf4", "clang"),
                         [](const auto& build) { return build.param; });

TEST_P(Builds, GiveInlinedFramesAndLines) {
    if (!std::filesystem::exists(fmt::format("{}/{}.so", FIXTURE_DIR, GetParam())))
        GTEST_SKIP() << "no such compiler";
    const Fixture fixture(GetParam());
    EXPECT_EQ(described(fixture.module(), fixture.probe("probe_inlined")), inlined_call);
    EXPECT_EQ(described(fixture.module(), fixture.probe("probe_static")), "hidden_helper shop.cpp:32");
}

TEST(Symbols, AStrippedModuleHasOnlyItsDynamicSymbols) {
    const Fixture fixture("split");
    EXPECT_EQ(described(fixture.module(), fixture.probe("probe_inlined")), "bank::open_account");
    EXPECT_EQ(described(fixture.module(), fixture.probe("probe_static")), "");
}

TEST(Symbols, SeparateDebugFilesAreFoundAndVerified) {
    for (const std::string variant : {"split", "no_build_id"}) {
        const Fixture fixture(variant);
        const uint64_t address = fixture.probe("probe_inlined");
        EXPECT_EQ(described(fixture.module(), address, {{FIXTURE_DIR "/apart"}, ""}), inlined_call);
        const Scratch impostors;
        impostors.write(variant + ".dbg", read_file(FIXTURE_DIR "/dwarf4.so"));
        EXPECT_EQ(described(fixture.module(), address, {{impostors.path()}, ""}),
                  fmt::format("bank::open_accountmi: warning: {0}/{1}.dbg is from another build; {1}.so "
                              "lacks types or names\n",
                              impostors.path().string(), variant));
    }
}

TEST(Symbols, AStrippedCopyDoesNotHideTheDebugFile) {
    const Fixture fixture("split");
    const Scratch deployed, built;
    deployed.write("split.so", read_file(fixture.module().path));
    built.write("split.so", read_file(FIXTURE_DIR "/apart/split.dbg"));
    EXPECT_EQ(
        described(fixture.module(), fixture.probe("probe_inlined"), {{deployed.path(), built.path()}, ""}),
        inlined_call);
}

TEST(Symbols, ADebugFileServesWithoutItsBinary) {
    const Fixture fixture("split");
    const std::string id = fixture.module().build_id;
    const Scratch sysroot;
    sysroot.write(fmt::format("usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)),
                  read_file(FIXTURE_DIR "/apart/split.dbg"));
    EXPECT_EQ(described(fixture.module(), fixture.probe("probe_inlined"), {{}, sysroot.path()}),
              inlined_call);
}

TEST(Symbols, AModuleThatCannotBeVerifiedGivesOneWarningAndNoName) {
    const Fixture fixture;
    const auto expect_warning = [&](const Module& module, const std::string& cause) {
        const std::string result = described(module, fixture.probe("serve"));
        EXPECT_TRUE(result.starts_with("mi: warning: " + module.path + " " + cause)) << result;
        EXPECT_EQ(std::ranges::count(result, '\n'), 1);
    };
    const Module real = fixture.module();
    expect_warning({real.path, "00ff00ff", {}}, "has changed");
    expect_warning({"/." + real.path, "", 1}, "has changed");  // a warning is not repeated
    expect_warning({real.path, "", {}}, "has no build id");
    expect_warning({"/nonexistent/app", real.build_id, {}}, "cannot be read");
    expect_warning({"/dev/zero", real.build_id, {}}, "cannot be read");
}

TEST(Symbols, OnlyASymbolThatCoversAnAddressNamesIt) {
    using Kind = Symbol::Kind;
    const SymbolTable table({{100, 50, "outer", "", Kind::variable, true},
                             {110, 8, "__inner", "", Kind::variable, true},
                             {110, 8, "inner", "", Kind::variable, true},
                             {150, 8, "code", "", Kind::function, true}},
                            Kind::variable);
    std::string names;
    for (const uint64_t address : {99, 100, 117, 118, 149, 150}) {
        names += table.covering(address) != nullptr ? table.covering(address)->name : "-";
        names += ' ';
    }
    EXPECT_EQ(names, "- outer inner outer outer - ");
}

TEST(SourceNames, AreWhatPeopleWrite) {
    const std::pair<const char*, const char*> cases[] = {
        {"main", "main"},
        {"buffer.0", "buffer"},
        {"_Z5parsePKc.constprop.0.cold", "parse"},
        {"_ZN12_GLOBAL__N_17g_cacheE", "g_cache"},
        {"_Z5g_logB5cxx11", "g_log"},
        {"_ZZ4mainE5stall", "main::stall"},
        {"_ZNK4Shop4findEi", "Shop::find"},
        {"_Z4makeIiEPT_S0_", "make<int>"},
        {"_Znwm", "operator new"},
        {"_ZN4ShopnaEm", "Shop::operator new[]"},
        {"_ZN4ShopltERKS_", "Shop::operator<"},
        {"_ZN4ShopptEv", "Shop::operator->"},
        {"_ZNK4ShopcvbEv", "Shop::operator bool"},
        {"_ZlsIiER4ShopS1_T_", "operator<< <int>"},
        {"_ZZNK4Shop4findEiENKUliE_clEi", "Shop::find::{lambda#1}::operator()"},
        {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int>::push_back"},
        {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc", "std::string::append"},
        {"_ZN5alloc7raw_vec15RawVec$LT$T$GT$4grow17h0123456789abcdefE", "alloc::raw_vec::RawVec<T>::grow"},
        {"_ZN4shop5STOCK17h0123456789abcdefE.0", "shop::STOCK"},
        {"_Znot_mangled", "_Znot_mangled"}};
    for (const auto& [symbol, name] : cases) EXPECT_EQ(source_name(symbol), name);

    EXPECT_EQ(class_name("6Circle"), "Circle");
    EXPECT_EQ(class_name("*N12_GLOBAL__N_15LocalE"), "Local");
    EXPECT_EQ(class_name("St23_Sp_counted_ptr_inplaceISt4pairIilESaIvELN9__gnu_cxx12_Lock_policyE2EE"),
              "std::pair<int, long>");
    EXPECT_EQ(without_template_arguments("Map<A<B>, C>::operator<"), "Map::operator<");
}

TEST(Plumbing, CoversWrappersButNotOrdinaryFunctions) {
    for (const char* name :
         {"operator new[]", "std::vector<int>::reserve", "xmalloc", "zmalloc", "ztrymalloc_usable",
          "g_malloc0_n", "xstrdup", "sqlite3DbMallocRaw", "PyMem_RawMalloc", "_PyObject_Realloc",
          "__rust_alloc_zeroed", "CRYPTO_zalloc", "heap_realloc"}) {
        EXPECT_TRUE(is_plumbing_function(name)) << name;
    }
    for (const char* name :
         {"main", "", "allocate_buffer", "alloc_node", "malloc_node", "small_alloc", "static_alloc",
          "prealloc", "pool_prealloc", "normalize", "Cache::realloc_table", "stdin_reader", "dictAddRaw"}) {
        EXPECT_FALSE(is_plumbing_function(name)) << name;
    }
}

}  // namespace
}  // namespace mi::test
