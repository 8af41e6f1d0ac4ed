// pugixml has no streaming parser, so the file is cut into blocks first. The scanner knows only enough XML
// to find a block's end: '<' always starts markup, except within comments, CDATA and processing
// instructions, and no block holds an element of its own name. pugixml checks the rest.
#include "snapshot/block_scanner.h"

#include "snapshot/limits.h"
#include "support/error.h"

namespace mi {
namespace {

using namespace std::string_view_literals;

constexpr size_t read_bytes = 64 << 10;
constexpr std::string_view blanks = " \t\r\n";
constexpr size_t missing = std::string_view::npos;

}  // namespace

bool BlockScanner::read_more() {
    if (text().size() > limits::block_bytes) {
        throw Error("the block at byte {} is larger than the limit of {} MiB", offset_,
                    limits::block_bytes >> 20);
    }
    buffer_.erase(0, std::exchange(consumed_, 0));
    const size_t kept = buffer_.size();
    buffer_.resize(kept + read_bytes);
    buffer_.resize(kept + input_.read({buffer_.data() + kept, read_bytes}));
    return buffer_.size() > kept;
}

void BlockScanner::need_more() {
    if (!read_more())
        throw Error("truncated: it ends at byte {}, before </snapshot>", offset_ + text().size());
}

bool BlockScanner::has(size_t at, std::string_view word) {
    while (text().size() < at + word.size()) {
        if (!read_more()) return false;
    }
    return text().substr(at, word.size()) == word;
}

size_t BlockScanner::find(size_t at, std::string_view word) {
    while (true) {
        const size_t found = word.size() == 1 ? text().find(word[0], at) : text().find(word, at);
        if (found != missing) return found;
        if (text().size() > at + word.size()) at = text().size() - word.size();
        need_more();
    }
}

size_t BlockScanner::end_of_tag(size_t at) {
    for (;; at++) {
        if (at == text().size()) need_more();
        const char letter = text()[at];
        if (letter == '>') return at + 1;
        if (letter == '"' || letter == '\'') at = find(at + 1, {&letter, 1});
    }
}

// Returns `at` if no comment, CDATA section or processing instruction starts there.
size_t BlockScanner::end_of_aside(size_t at) {
    for (const auto& [open, close] : {std::pair{"<!--"sv, "-->"sv}, {"<?", "?>"}, {"<![CDATA[", "]]>"}}) {
        if (has(at, open)) return find(at + open.size(), close) + close.size();
    }
    return at;
}

size_t BlockScanner::end_of_filler() {
    for (size_t at = 0;;) {
        if (at == text().size() && !read_more()) return at;
        const size_t next = blanks.find(text()[at]) != missing ? at + 1 : end_of_aside(at);
        if (next == at) return at;
        at = next;
    }
}

std::string BlockScanner::tag_name(size_t at) {
    const size_t end = end_of_tag(at);
    const std::string_view inside = text().substr(at + 1, end - at - 1);
    return std::string(inside.substr(0, inside.find_first_of(" \t\r\n/>", 1)));
}

size_t BlockScanner::end_of_element(size_t at) {
    const std::string end_tag = "/" + tag_name(at);
    at = end_of_tag(at);
    if (text()[at - 2] == '/') return at;
    while (true) {
        at = find(at, "<");
        if (at + 1 == text().size()) need_more();
        const char second = text()[at + 1];
        if (second == '/' && tag_name(at) == end_tag) return end_of_tag(at);
        at = second == '!' || second == '?' ? std::max(end_of_aside(at), at + 1) : at + 1;
    }
}

void BlockScanner::check_encoding() {
    constexpr std::pair<std::string_view, std::string_view> starts[] = {
        {"\xff\xfe\0\0"sv, "UTF-32LE"}, {"<\0\0\0"sv, "UTF-32LE"}, {"\0\0\xfe\xff"sv, "UTF-32BE"},
        {"\0\0\0<"sv, "UTF-32BE"},      {"\xff\xfe", "UTF-16LE"},  {"<\0"sv, "UTF-16LE"},
        {"\xfe\xff", "UTF-16BE"},       {"\0<"sv, "UTF-16BE"}};
    for (const auto& [start, encoding] : starts) {
        if (has(0, start)) {
            throw Error(
                "it is encoded in {}, and snapshots are UTF-8; convert it with `iconv -f {} -t UTF-8`",
                encoding, encoding);
        }
    }
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (has(0, byte_order_mark)) offset_ = consumed_ = byte_order_mark.size();
}

void BlockScanner::cut(size_t begin, size_t end, Block& block) {
    block.text = text().substr(begin, end - begin);
    block.offset = offset_ + begin;
    consumed_ += end;
    offset_ += end;
}

Block BlockScanner::root_tag() {
    check_encoding();
    const size_t at = end_of_filler();
    if (text().empty()) throw Error("the file is empty");
    if (has(at, "<!DOCTYPE")) throw Error("not a snapshot: it has a DOCTYPE");
    if (!has(at, "<")) throw Error("not a snapshot: it is not XML, gzip or zstd");
    if (const std::string name = tag_name(at); name != "snapshot") {
        throw Error("not a snapshot: its root element is <{:.40}>", name);
    }
    Block block;
    cut(at, end_of_tag(at), block);
    if (block.text.ends_with("/>")) throw Error("<snapshot> is empty");
    block.text += "</snapshot>";
    return block;
}

bool BlockScanner::next(Block& block) {
    const size_t at = end_of_filler();
    if (at == text().size()) need_more();
    if (!has(at, "<")) throw Error("damaged at byte {}: text outside any block", offset_ + at);
    if (tag_name(at) != "/snapshot") {
        cut(at, end_of_element(at), block);
        return true;
    }
    cut(at, end_of_tag(at), block);
    const size_t rest = end_of_filler();
    if (rest != text().size()) throw Error("damaged at byte {}: text after </snapshot>", offset_ + rest);
    return false;
}

bool starts_like_snapshot(const std::string& path) {
    try {
        Input input(path);
        BlockScanner(input).root_tag();
        return true;
    } catch (const Error&) {
        return false;
    }
}

}  // namespace mi
