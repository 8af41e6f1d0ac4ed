// The Java agent, against the JVM's own figures.
#include <gmock/gmock.h>

#include <regex>

#include "harness.h"

namespace mi::test {
namespace {

using testing::HasSubstr;

const std::string agent = "-agentpath:" + (library_path().parent_path() / "libmi-jvm.so").string();

Words java(const std::string& main_class, const Words& options = {}) {
    Words command{mi_path(), "run", "--", "java", "-Xmx256m", "-cp", program_path("java")};
    command.insert(command.end(), options.begin(), options.end());
    command.push_back(main_class);
    return command;
}

uint64_t retained_by_field(const Path& snapshot, const std::string& field) {
    return size_of(snapshot, "root:Holdings." + field, "retained");
}

// The value of `key` in the first row of `mi WORDS` that has all of `texts`.
uint64_t in_row(Words words, const std::string& texts, const std::string& key) {
    words.insert(words.end(), {"--limit", "100000"});
    const std::string rows = text_from(words, "/rows");
    const size_t row = rows.find(texts);
    return row == std::string::npos
               ? 0
               : std::stoull(rows.substr(rows.find('"' + key + "\":", row) + key.size() + 3));
}

class Collector : public testing::TestWithParam<std::string> {
protected:
    Profiled program{java("Holdings", {"-XX:+Use" + GetParam() + "GC", "-Xcheck:jni"})};
};

TEST_P(Collector, GivesHotSpotsSizesAndOwners) {
    const Path snapshot = program.snapshot_by_signal();
    const std::map<std::string, uint64_t> sizes{{"empty", 16}, {"references", 160}, {"bytes", 56},
                                                {"text", 80},  {"empties", 20'016}, {"strong", 20'016},
                                                {"weak", 32},  {"soft", 40},        {"wrapper", 16 + 5016}};
    for (const auto& [field, size] : sizes) EXPECT_EQ(retained_by_field(snapshot, field), size) << field;
    EXPECT_NEAR(size_of(snapshot, "root:Holdings.direct", "deep"), 3'000'000, 200);
    EXPECT_NEAR(retained_by_field(snapshot, "direct"), 3'000'000, 200);
    EXPECT_EQ(size_of(snapshot, "root:Holdings$Named.OF_INTERFACE", "retained"), 1016);
    EXPECT_EQ(text_from({"show", snapshot,
                         text_from({"show", snapshot, "root:Holdings.named"}, "/outgoing/rows/0/address")},
                        "/outgoing/rows/0/via"),
              "second");
    EXPECT_GE(size_of(snapshot, "root:soft references", "retained"), 30'016);
    EXPECT_EQ(text_from({"why", snapshot, "type:short[]"}, "/paths/0/1/via"), "local in Holdings.main");
    EXPECT_EQ(size_of(snapshot, "kind:object", "unreachable/size"), 0);
    EXPECT_EQ(text_from({"summary", snapshot}, "/misuse"), "{}");
    EXPECT_EQ(size_of(snapshot, "root:the profiler", "deep"),
              size_of(snapshot, "root:the profiler", "retained"));
    program.finish();
}

TEST_P(Collector, KeepsIdentitiesThoughObjectsMove) {
    const Path before = program.snapshot();
    program.ask();
    const Words diff{"diff", before, program.snapshot(), "--by", "type"};
    EXPECT_THAT(text_from(diff, "/rows"),
                HasSubstr(R"({"added":10,"delta":480,"freed":0,"name":"Holdings$Order")"));
    EXPECT_LT(number_from(diff, "/total/freed"), 1000);
}
INSTANTIATE_TEST_SUITE_P(Java, Collector, testing::Values("G1", "Parallel", "Serial"),
                         [](const auto& each) { return each.param; });

TEST(Java, AgreesWithTheClassHistogram) {
    const Profiled program(java("Holdings"));
    const Words histogram{"jcmd", std::to_string(program.id()), "GC.class_histogram"};
    output_of(histogram);  // which loads some classes the first time
    const Path snapshot = program.snapshot();
    validate(snapshot);
    const std::string theirs = output_of(histogram);
    for (const auto& [ours, its] :
         std::map<std::string, std::string>{{"Holdings$Order", "Holdings\\$Order"},
                                            {"Holdings$Empty", "Holdings\\$Empty"},
                                            {"Holdings$Empty[]", "\\[LHoldings\\$Empty;"},
                                            {"java.lang.Double", "java.lang.Double"},
                                            {"java.lang.Integer", "java.lang.Integer"},
                                            {"short[]", "\\[S"},
                                            {"java.util.HashMap$Node", "java.util.HashMap\\$Node"},
                                            {"java.nio.DirectByteBuffer", "java.nio.DirectByteBuffer"}}) {
        std::smatch row;
        ASSERT_TRUE(std::regex_search(theirs, row, std::regex("(\\d+) +(\\d+) +" + its + "\\s"))) << its;
        EXPECT_EQ(size_of(snapshot, "type:" + ours, "count"), std::stoull(row[1])) << ours;
        EXPECT_EQ(size_of(snapshot, "type:" + ours), std::stoull(row[2])) << ours;
    }
    std::smatch total;
    ASSERT_TRUE(std::regex_search(theirs, total, std::regex("Total +\\d+ +(\\d+)")));
    EXPECT_NEAR(number_from({"layout", snapshot}, "/estimates/0/heap"), std::stod(total[1]),
                std::stod(total[1]) * 0.03);
}

TEST(Java, EstimatesWhatAJvmWithOtherReferencesHas) {
    const Path compressed = snapshot_of(java("Holdings", {"-Xshare:off"}));
    const Path full = snapshot_of(java("Holdings", {"-Xshare:off", "-XX:-UseCompressedOops"}));
    for (const std::string type : {"Order", "FlatOrder", "Holdings.Empty[]", "DirectByteBuffer"}) {
        EXPECT_EQ(number_from({"layout", compressed, type}, "/estimates/1/instances"),
                  size_of(full, "type:" + type))
            << type;
        EXPECT_EQ(number_from({"layout", full, type}, "/estimates/0/instances"),
                  size_of(compressed, "type:" + type))
            << type;
    }
    for (const std::string type :
         {"java.util.HashMap$Node", "ConcurrentHashMap", "java.lang.Module", "String"})
        EXPECT_EQ(number_from({"layout", compressed, type}, "/estimates/1/size"),
                  number_from({"layout", full, type}, "/size"))
            << type;
    const auto truth = static_cast<double>(number_from({"layout", full}, "/estimates/1/heap"));
    EXPECT_NEAR(number_from({"layout", compressed}, "/estimates/1/heap"), truth, truth * 0.01);
    EXPECT_EQ(text_from({"layout", compressed, "Order"}, "/rows/1/name"), "flag");
    EXPECT_EQ(number_from({"layout", compressed, "java.lang.Object"}, "/estimates/2/size"), 8);
}

TEST(Java, FindsBoxesAndEqualStrings) {
    const Path snapshot = snapshot_of(java("Holdings"));
    // One more Order has null fields, and would not change in size.
    EXPECT_EQ(size_of(snapshot, "type:FlatOrder") / 1000, size_of(snapshot, "type:Order") / 1001);
    const Words waste{"waste", snapshot};
    EXPECT_EQ(in_row(waste, R"("kind":"boxing","name":"Holdings$Order")", "saving"),
              retained_by_field(snapshot, "boxed") - retained_by_field(snapshot, "flat"));
    EXPECT_GE(in_row(waste, R"("kind":"duplicates","name":"java.lang.String","owner":"Holdings.equal[…]")",
                     "saving"),
              499 * 80);
    EXPECT_GT(in_row(waste, R"("kind":"boxing","name":"java.util.HashMap$Node")", "saving"), 30'000);
    for (const std::string cache : {"Integer", "Long", "Short", "Byte", "Character"})
        EXPECT_EQ(in_row(waste, R"("kind":"boxing","name":"java.lang.)" + cache + "[]", "saving"), 0)
            << cache;
}

TEST(Java, LeadsFromAStaticFieldToAnInflatersBlocks) {
    const Path snapshot = snapshot_of(java("Archive"));
    const std::string path = text_from({"why", snapshot, "site:inflateInit2_"}, "/paths/0");
    EXPECT_THAT(path, testing::ContainsRegex("Archive.OPEN.*elementData.*inflater.*zsRef.*address"));
    const auto zlibs = static_cast<double>(size_of(snapshot, "module:libz"));
    EXPECT_GT(zlibs, 30e6);
    EXPECT_NEAR(size_of(snapshot, "type:Inflater", "retained"), zlibs, zlibs * 0.05);
    EXPECT_LT(leaked_bytes(snapshot), 10'000);
    EXPECT_EQ(size_of(snapshot, "root:Archive.OPEN", "deep_mapped"), 0);
}

TEST(Java, FindsADirectBuffersBlockUnderOtherOptions) {
    for (const char* option :
         {"-XX:+UseZGC", "-XX:NativeMemoryTracking=summary", "-Dsun.nio.PageAlignDirectMemory=true"})
        EXPECT_NEAR(retained_by_field(snapshot_of(java("Holdings", {option})), "direct"), 3'000'000, 5000)
            << option;
}

TEST(Java, SeesOneMomentOfABusyJvm) {
    Profiled program(java("Busy"));
    for (int round = 0; round < 5; round++) {
        const Path snapshot = program.snapshot();
        EXPECT_EQ(text_from({"summary", snapshot}, "/warnings"), "[]");
        EXPECT_THAT(text_from({"leaks", snapshot}, "/rows"), testing::Not(HasSubstr("eflate")));
    }
    program.finish();
}

TEST(Java, DescribesAHeapThatIsFull) {
    const Profiled program(java("Full", {"-Xmx16m", "-XX:+UseSerialGC"}));
    EXPECT_GT(size_of(program.snapshot(), "root:Full.chain", "retained"), 12'000'000);
}

TEST(Java, SaysWhenTheAgentIsMissing) {
    const Path snapshot = snapshot_of({"/usr/bin/env", "java", "-cp", program_path("java"), "Holdings"});
    EXPECT_THAT(text_from({"summary", snapshot}, "/warnings/0"), HasSubstr("libmi-jvm.so"));
}

TEST(Java, IsAddedToTheToolsOfTheJdk) {
    const Path directory = new_directory();
    output_of({mi_path(), "run", "--at-exit", "--dir", directory, "--", "javac", "-version"});
    EXPECT_GT(size_of(files_in(directory).at(0), "kind:string"), 0);
}

TEST(Java, ForgetsIdentitiesIfAsked) {
    const Profiled program(java("Holdings", {agent + "=forget"}));
    const Path before = program.snapshot(), after = program.snapshot();
    EXPECT_EQ(retained_by_field(after, "empties"), 20'016);
    EXPECT_GT(number_from({"diff", before, after}, "/total/freed"), 10'000);
}

TEST(Java, DescribesItsHeapOnceMoreBeforeTheExit) {
    Profiled program(java("Holdings"), {.settings = {{"MI_AT_EXIT", "yes"}}});
    program.finish();
    ASSERT_EQ(program.files().size(), 2);
    EXPECT_EQ(retained_by_field(program.files()[0], "empties"), 20'016);
    EXPECT_EQ(text_from({"summary", program.files()[1]}, "/warnings"), "[]");
}

TEST(Java, IsCheckedWhileItsHeapExists) {
    for (const auto& [limit, status] : {std::pair{"20016", 0}, {"20015", 1}}) {
        Words command = java("Holdings");
        command.insert(command.begin() + 2,
                       {"--max-retained", std::string("root:Holdings.empties=") + limit});
        const Path temporary = new_directory();
        EXPECT_EQ(run(command, {{"TMPDIR", temporary}}).status, status);
        EXPECT_EQ(files_in(temporary).empty(), status == 0);
    }
}

TEST(Java, RunsOnWithoutTheLibrary) {
    const Outcome outcome = run({"java", agent, agent, "-cp", program_path("java"), "Holdings"});
    EXPECT_EQ(outcome.output, "ready\nok\n");
    EXPECT_THAT(outcome.errors, testing::MatchesRegex("mi: libmi.so is not loaded[^\n]*\n"));
}

}  // namespace
}  // namespace mi::test
