// The summary's first sentence, against what its remedy really returns.
#include <gmock/gmock.h>

#include "goods.h"

namespace mi::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Words sentences_on(const Path& snapshot) {
    return nlohmann::json::parse(text_from({"summary", snapshot}, "/suspects"));
}

// The figure in MiB that follows `words`.
double figure_after(const std::string& words, const std::string& sentence) {
    return std::stod(sentence.substr(sentence.find(words) + words.size())) * mebibyte;
}

double part_of(const Path& snapshot, const std::string& part) {
    return static_cast<double>(number_from({"summary", snapshot}, "/resident_parts/" + part));
}

TEST(FirstSentence, FoldsLostMappingsBySite) {
    const Path snapshot = snapshot_of({"causes", "mappings"});
    EXPECT_THAT(sentences_on(snapshot).at(0),
                AllOf(HasSubstr("80 mappings with 20.0 MiB"), HasSubstr("map_image")));
    EXPECT_LT(nlohmann::json::parse(text_from({"summary", snapshot}, "/holders")).size(), 10);
}

TEST(FirstSentence, NamesTheCallThatStartedUnjoinedThreads) {
    Profiled program({"causes", "unjoined"});
    const Path before = program.snapshot();
    validate(before);
    const std::string first = sentences_on(before).at(0);
    EXPECT_THAT(first, AllOf(HasSubstr("300 stacks"), HasSubstr("start_tone"), HasSubstr("started them")));
    ASSERT_EQ(program.ask(), "done");
    const Path after = program.snapshot();
    EXPECT_NEAR(figure_after("keep ", first), part_of(before, "stacks") - part_of(after, "stacks"),
                0.3 * mebibyte);
    EXPECT_EQ(number_from({"summary", after}, "/unjoined_threads/count"), 0);
}

TEST(FirstSentence, TellsFreePagesThatATrimReturns) {
    Profiled program({"causes", "free_pages"});
    const Path before = program.snapshot();
    const Words sentences = sentences_on(before);
    EXPECT_THAT(sentences.at(1), HasSubstr("malloc_trim"));
    ASSERT_EQ(program.ask(), "done");
    EXPECT_NEAR(figure_after("about ", sentences[0]),
                part_of(before, "allocator") - part_of(program.snapshot(), "allocator"), 2 * mebibyte);
}

TEST(FirstSentence, NamesTheBlocksThatPinFreePages) {
    Profiled program({"causes", "pinned_pages"});
    const Words sentences = sentences_on(program.snapshot());
    EXPECT_THAT(sentences.at(0), HasSubstr("free memory"));
    EXPECT_THAT(sentences.at(1), HasSubstr("new_session"));
    ASSERT_EQ(program.ask(), "done");
    EXPECT_NEAR(figure_after("About ", sentences[1]), part_of(program.snapshot(), "allocator"), 2 * mebibyte);
}

TEST(FirstSentence, PutsALeakBeforeAHolderWithLessInMemory) {
    const Words sentences = sentences_on(snapshot_of({"causes", "leak"}));
    EXPECT_THAT(sentences.at(0), AllOf(HasSubstr("7.6 MiB is leaked"), HasSubstr("lose_buffer")));
    EXPECT_THAT(sentences.at(1), HasSubstr("g_kept"));
}

TEST(FirstSentence, CountsEachOpenFileInMemoryOnce) {
    const Path snapshot = snapshot_of({"causes", "memory_file"});
    validate(snapshot);
    EXPECT_THAT(sentences_on(snapshot).at(0), AllOf(HasSubstr("30.0 MiB"), HasSubstr("memfd:frames")));
    EXPECT_EQ(number_from({"summary", snapshot}, "/memory_files/size"), 30 << 20);
}

TEST(FirstSentence, MakesNoSuspectOfTheEmergencyPool) {
    const Path snapshot = snapshot_of({"causes", "hold"});
    EXPECT_THAT(sentences_on(snapshot), testing::ElementsAre(HasSubstr("Nothing stands out")));
    EXPECT_EQ(text_from({"summary", snapshot}, "/holders/0/name"), "libstdc++'s emergency pool");
}

}  // namespace
}  // namespace mi::test
