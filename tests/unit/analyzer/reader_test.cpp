#include "snapshot/reader.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include <thread>

#include "exercise.h"
#include "sketch.h"
#include "snapshot/limits.h"
#include "snapshot/memory_image.h"
#include "support/text.h"

namespace mi::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string sample() { return read_file(CORPUS_DIR "/valid-small.xml"); }

std::string with(std::string text, std::string_view from, std::string_view to) {
    if (text.find(from) == std::string::npos) throw Error("the sample has no {}", from);
    replace_all(text, from, to);
    return text;
}

std::string zstd(const std::string& text) {
    std::string packed(ZSTD_compressBound(text.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
    return packed;
}

std::string gzip(const std::string& text) {
    const Scratch scratch;
    const std::string path = scratch.path() / "packed";
    gzFile file = gzopen(path.c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return read_file(path);
}

// The references as the file spells them, or the complaint without the file's name, which it must have.
std::string outcome_at(const std::string& path) {
    try {
        const SnapshotFile snapshot = read_snapshot(path, 3);
        std::string text = snapshot.process.program;
        for (const References* table : {&snapshot.references, &snapshot.root_references}) {
            for (size_t i = 0; i < table->target.size(); i++) {
                text += fmt::format(" {}:{}+{}", table->from[i], table->target[i], table->into[i]);
            }
        }
        return text;
    } catch (const Error& error) {
        return "refused: " + with(error.what(), path + ": ", "");
    }
}

std::string outcome(const std::string& content) { return outcome_at(Scratch().write("given.xml", content)); }

constexpr const char* sample_outcome = "app 8:1+0 16:1+40 560000:1+0 16432:0+0 152:1+8";

TEST(Reader, ReadsEverySpellingOfTheSameFile) {
    const std::string text = sample();
    const std::string half = text.substr(0, 500), rest = text.substr(500);
    for (const std::string& content :
         {text, "\xef\xbb\xbf" + text, with(text, "\n", "\r\n"), with(text, "\n", " "), with(text, "\"", "'"),
          with(text, "shared=\"0\"/>", "shared=\"0\"></memory >"),
          with(text, "<m a", "<!-- </objects> \" --><?note </objects> ?><![CDATA[</objects>]]><m a"),
          with(text, "<roots>", "<!-- <roots> --><roots future='/>'>"),
          with(text, "\"app\" pid", "\"&#97;%70p\" pid"), with(text, "8:1 16:1+40", " 8:1\n\t16:1+40 "),
          text + "<!-- end -->\n", gzip(text), zstd(text), gzip(half) + gzip(rest),
          zstd(half) + zstd(rest)}) {
        EXPECT_EQ(outcome(content), sample_outcome) << content;
    }
}

TEST(Reader, FindsBlocksWhereverItsBufferEnds) {
    const std::string text = with(sample(), "<m a", "<!-- </objects> --><m a");
    for (size_t padding = (128 << 10) - text.size(); padding < (128 << 10); padding += 3) {
        ASSERT_EQ(outcome(with(text, "<process", "<!--" + std::string(padding, 'x') + "--><process")),
                  sample_outcome);
    }
}

TEST(Reader, ReadsAPipe) {
    const Scratch scratch;
    const std::string path = scratch.path() / "pipe";
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    const std::jthread writer([&] { scratch.write("pipe", zstd(sample())); });
    EXPECT_EQ(outcome_at(path), sample_outcome);
}

TEST(Reader, KeepsOffsetsBeyondFourGibibytes) {
    const std::string text =
        with(with(sample(), "n=\"1048576\"", "n=\"9000000000\""), "560000:1", "8000000000:1");
    EXPECT_EQ(outcome(with(text, "152:1+8", "152:2+5000000000")),
              "app 8:1+0 16:1+40 8000000000:1+0 16432:0+0 152:2+5000000000");
}

TEST(Reader, KeepsEqualGroupsAndStringLengths) {
    const std::string text =
        with(with(sample(), "n=\"24\"", "n='40' d='1'"), "n=\"40\"", "n='40' d='1' u='9'");
    const SnapshotFile snapshot = read_snapshot(Scratch().write("equal.xml", text), 1);
    EXPECT_EQ(snapshot.equal_group_count, 1U);
    std::vector<uint64_t> groups(snapshot.objects.count());
    for (ObjectId id = 0; id < groups.size(); id++) groups[id] = snapshot.objects.equal_group[id];
    EXPECT_THAT(groups, testing::ElementsAre(1, 1, 0));
    EXPECT_EQ(snapshot.string_bytes(0), std::nullopt);
    EXPECT_EQ(snapshot.string_bytes(1), 9U);
    EXPECT_EQ(snapshot.string_bytes(2), std::nullopt);
    EXPECT_THAT(outcome(with(text, "n='40' d='1' u", "n='48' d='1' u")), HasSubstr("differs in size"));
}

TEST(Reader, KeepsLengthsAndSlots) {
    const Occupancy occupancy = read_snapshot(CORPUS_DIR "/valid-occupancy.xml", 1).occupancy;
    EXPECT_EQ(occupancy.number_beside(1, 0, 8, 16), 2U);
    EXPECT_EQ(occupancy.number_beside(0, no_object, 0, -8), 1U);
    EXPECT_EQ(occupancy.number_beside(1, 2, 8, 16), std::nullopt);
    EXPECT_EQ(occupancy.number_beside(1, 0, 8, 256 + 8), std::nullopt);
    const FlatSlots& table = *occupancy.table_in(1);
    EXPECT_EQ(occupancy.used_slots(table), 3U);
    EXPECT_TRUE(occupancy.is_used(table, 2) && occupancy.is_used(table, 14));
}

TEST(Reader, NamesTheCauseOfDamageToLengthsAndSlots) {
    const std::string text = read_file(CORPUS_DIR "/valid-occupancy.xml");
    const std::string cases[][3] = {
        {";16=2", ";160=2", "not a list of references"},
        {";16=2", ";16", "not a list of references"},
        {"at=\"8\" count=\"8\"", "at=\"8\" count=\"9\"", "do not fit"},
        {"at=\"8\"", "at=\"170\"", "do not fit"},
        {"at=\"8\"", "at=\"9\"", "out of order"},
        {"<slots o=\"1\" at=\"8\"", "<slots o=\"3\" at=\"8\"", "names nothing before it"},
        {"n=\"8388608\"", "n=\"4096\"", "above the limit"},
    };
    for (const auto& [from, to, cause] : cases) EXPECT_THAT(outcome(with(text, from, to)), HasSubstr(cause));
}

TEST(Reader, NamesTheCauseOfDamageToTheHistory) {
    const std::string text = read_file(CORPUS_DIR "/valid-history.xml");
    const std::string cases[][3] = {
        {"<life", "<birth time='0'/><life", "<birth> is out of order"},
        {"<birth time=\"0", "<life time='1' peak='1' peak-time='1' midway='1'/><birth time=\"0",
         "<life> is out of order"},
        {"birth time=\"2000", "birth time=\"999", "<birth> is out of order"},
        {"moment time=\"3000", "moment time=\"999", "<moment> is out of order"},
        {"birth time=\"3000", "birth time=\"4001", "above the limit"},
        {"peak-time=\"1500", "peak-time=\"4001", "above the limit"},
        {"short-count=\"80", "short-count=\"91", "above the limit"},
        {"<sampled s=\"2", "<sampled s=\"3", "names nothing"},
    };
    for (const auto& [from, to, cause] : cases) EXPECT_THAT(outcome(with(text, from, to)), HasSubstr(cause));
}

TEST(Reader, TellsStoredBytesFromZeroesAndFromMissingOnes) {
    using namespace std::string_literals;
    const SnapshotFile file = read_snapshot(CORPUS_DIR "/valid-contents.xml", 1);
    const MemoryImage image(file, read_contents(CORPUS_DIR "/valid-contents.xml"));
    EXPECT_EQ(image.bytes_at(0x3000, 8), "tea\0pot\0"s);
    EXPECT_EQ(image.bytes_at(0x4000, 8), "tea\0cup\0"s);
    EXPECT_EQ(image.bytes_at(0x4010, 100), std::string(8, '\0'));
    EXPECT_EQ(image.bytes_at(0x10ffe, 8), "\0\1"s);
    EXPECT_EQ(image.number_at(0x1018, 8), 0x2000U);
    EXPECT_EQ(image.number_at(0x101c, 8), std::nullopt);
    EXPECT_EQ(image.number_at(0x11000, 1), std::nullopt);
    EXPECT_EQ(image.number_at(0x5000, 1), std::nullopt);
}

TEST(Reader, NamesTheCauseOfDamageToTheContents) {
    const std::string text = read_file(CORPUS_DIR "/valid-contents.xml");
    const std::string cases[][3] = {
        {"AQ==", "A?==", "not in Base64"},
        {"n=\"15904", "n=\"144115188075855871", "beyond all addresses"},
        {"<area kind=\"stack", "<area kind=\"heap", "not known"},
        {"<missing", "<absent", "unexpected element <absent>"},
        {" contents=\"1\"", "", "contents"},
    };
    for (const auto& [from, to, cause] : cases) EXPECT_THAT(outcome(with(text, from, to)), HasSubstr(cause));
}

TEST(Reader, JoinsBlocksInOrder) {
    Sketch sketch;
    sketch.chain(20'000, 16);
    const SnapshotFile snapshot = read_snapshot(Scratch().write("long.xml", sketch.xml()), 4);
    ASSERT_EQ(snapshot.objects.count(), 20'000U);
    for (uint32_t i = 0; i + 1 < 20'000; i++) ASSERT_EQ(snapshot.references.target[i], i + 1);
    EXPECT_THAT(outcome(with(with(sketch.xml(), "first='3000'", "first='1'"), "first='4000'", "first='x'")),
                HasSubstr("where 3000 is due"));
}

TEST(Reader, RefusesEveryTruncation) {
    for (const std::string& whole :
         {with(sample(), "</snapshot>\n", "</snapshot>"), gzip(sample()), zstd(sample())}) {
        for (size_t length = 0; length < whole.size(); length++) {
            ASSERT_THAT(outcome(whole.substr(0, length)), StartsWith("refused: ")) << length;
        }
    }
}

TEST(Reader, NamesTheCauseOfDamageToWhatWasDeclared) {
    const std::string text = read_file(CORPUS_DIR "/valid-hooks.xml");
    const std::string cases[][3] = {
        {"p=\"48\"", "p=\"257\"", "smaller than a part"},
        {"f=\"8\"", "f=\"33\"", "smaller than a part"},
        {"a=\"1020\"", "a=\"1018\"", "overlaps"},
        {"t=\"1\" k=\"4\"", "t=\"6\"", "type or tier that does not exist"},
        {"t=\"1\" k=\"4\"", "", "type or tier that does not exist"},
        {"k=\"4\"", "k=\"5\"", "above the limit"},
        {"h=\"7\"", "h=\"8\"", "lies in one that does not exist"},
        {"<m a", "<o a='1d000000000009' n='1'/><m a", "comes after a declared one"},
        {"r2:6", "r2:8", "an end or a name that does not exist"},
        {"r2:6", "r9:6", "an end or a name that does not exist"},
        {"<e o=\"5\"", "<e o=\"0\"", "an end or a name that does not exist"},
        {"r2:6", "x2:6", "not a list of references"},
        {"v2:5 ", "", "counts 10 edges"},
        {"n=\"100\"", "n=\"144115188075855871\"", "sum of all sizes"},
    };
    for (const auto& [from, to, cause] : cases) EXPECT_THAT(outcome(with(text, from, to)), HasSubstr(cause));
}

TEST(Reader, OpensEveryVersionSoFar) {
    const std::string text = sample();
    for (const std::string version : {"1", "2", "3"}) {
        EXPECT_EQ(outcome(with(text, "snapshot version=\"1\"", "snapshot version=\"" + version + "\"")),
                  outcome(text));
    }
    EXPECT_THAT(outcome(with(text, "snapshot version=\"1\"", "snapshot version=\"4\"")),
                HasSubstr("versions 1 to 3"));
}

TEST(Reader, NamesTheCauseOfDamage) {
    const std::string text = sample();
    const std::string too_long(limits::name_bytes + 1, 'x');
    const std::string cases[][3] = {
        {"snapshot version=\"1\"", "snapshot version=\"999\"", "use a newer mi"},
        {"<snapshot", "<!DOCTYPE x><snapshot", "DOCTYPE"},
        {"</snapshot>", "</snapshot><snapshot/>", "text after"},
        {"n=\"24\"", "n=\"24x\"", "not a valid number"},
        {"n=\"24\"", "n=\"-1\"", "not a valid number"},
        {"n=\"24\"", "n=\"99999999999999999999\"", "not a valid number"},
        {"n=\"24\"", "n=\"24\" n=\"32\"", "twice"},
        {"n=\"24\"", "", "lacks the attribute n"},
        {"n=\"24\"", "n=\"5000\"", "overlaps"},
        {"n=\"24\"", "n=\"24\" absent=\"25\"", "smaller than a part"},
        {"n=\"24\"", "n=\"24\" allocated=\"16\"", "larger than its slot"},
        {"n=\"24\"", "n=\"16\"", "outside its object"},
        {"n=\"24\"", "n='24' u='24'", "no room for its string"},
        {"n=\"24\"", "n='24' d='1'", "fewer than two"},
        {"n=\"24\"", "n='24' d='999999999'", "fewer than two"},
        {"<m a", "<m d='1' a", "not a heap block"},
        {"s=\"2\"", "s=\"3\"", "stack that does not exist"},
        {"c=\"1\"", "c=\"2\"", "class that does not exist"},
        {"p=\"1\"", "p=\"2\"", "names nothing"},
        {"<s id=\"2\"", "<s id=\"3\"", "should be 2"},
        {"16:1+40", "16:1+41", "beyond the object"},
        {"16:1+40", "16:7", "object 7, which does not exist"},
        {"16:1+40", "16:", "not a list of references"},
        {" 16:1+40", "", "the file has 3 and 4"},
        {"kind=\"stack\" thread=\"0\"", "kind=\"stack\" thread=\"1\"", "names nothing"},
        {"kind=\"stack\"", "kind=\"heap\"", "not known"},
        {"<m a", "<x a", "unexpected element <x>"},
        {"<m a", "words <m a", "unexpected text"},
        {"<m a", "<o a='1' n='1'><o/></o><m a", "nested"},
        {"<classes>", "<stacks><s id='3' k='generated'/></stacks><classes>", "out of order"},
        {"<end objects=\"3\" references=\"5\"/>", "", "<end> is missing"},
        {"program=\"app\"", "program=\"a%2\"", "two hex digits"},
        {"program=\"app\"", "program=\"" + too_long + "\"", "longer than the limit"},
        {"signal\" objects=\"3\"", "signal\" objects=\"4000000000\"", "above the limit"},
    };
    for (const auto& [from, to, cause] : cases) EXPECT_THAT(outcome(with(text, from, to)), HasSubstr(cause));

    EXPECT_THAT(outcome(""), HasSubstr("empty"));
    EXPECT_THAT(outcome("hello\n"), HasSubstr("not XML"));
    EXPECT_THAT(outcome("<project/>"), HasSubstr("<project>"));
    EXPECT_THAT(outcome(std::string("\xff\xfe<\0?\0", 6)), HasSubstr("UTF-16LE"));
    EXPECT_THAT(outcome(std::string("\0<\0?", 4)), HasSubstr("UTF-16BE"));
    EXPECT_THAT(outcome_at("/nonexistent/file"), HasSubstr("No such file"));
}

// Files that unpack to gigabytes, or claim to hold that much.
bool refuses_floods() {
    const std::string text = sample();
    const auto flood = [&](const char* before, const std::string& unit) {
        std::string piece;
        while (piece.size() < (1 << 20)) piece += unit;
        std::string packed = zstd(text.substr(0, text.find(before)));
        piece = zstd(piece);
        for (int i = 0; i < 4096; i++) packed += piece;
        return outcome(packed);
    };
    const auto hits_limit = [](const std::string& result) {
        return result.find("larger than the limit") != std::string::npos;
    };
    return hits_limit(flood("<m a", "<a>")) && hits_limit(flood("<process", " ")) &&
           hits_limit(flood("/srv/app", "x")) &&
           flood("<stacks>", "<modules/>").find("is empty") != std::string::npos &&
           outcome(with(text, "signal\" objects=\"3\"", "signal\" objects=\"999999999\"")) == sample_outcome;
}

TEST(ReaderDeathTest, RefusesFloodsWithinLittleMemory) {
    const auto under_cap = [] {
#ifndef SANITIZED  // the sanitizer's shadow memory would not fit
        const rlimit cap{128 << 20, 128 << 20};
        setrlimit(RLIMIT_DATA, &cap);
#endif
        _exit(refuses_floods() ? 0 : 1);
    };
    GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, without the other tests' memory
    EXPECT_EXIT(under_cap(), testing::ExitedWithCode(0), "");
}

TEST(Reader, SurvivesTheFuzzersCorpus) {
    size_t files = 0;
    for (const auto& entry : std::filesystem::directory_iterator(CORPUS_DIR)) {
        const bool is_valid = entry.path().filename().string().starts_with("valid-");
        EXPECT_EQ(exercise(entry.path()), is_valid) << entry.path();
        files++;
    }
    EXPECT_GE(files, 2U);
}

}  // namespace
}  // namespace mi::test
