#pragma once

#include <string>
#include <string_view>

#include "snapshot/input.h"

namespace mi {

// A piece of XML that can be parsed alone.
struct Block {
    std::string text;
    uint64_t offset = 0;  // in the unpacked file
};

// Splits a snapshot's XML into the children of its root element, with little more than one of them in memory
// at a time.
class BlockScanner {
public:
    explicit BlockScanner(Input& input) : input_(input) {}

    // Returns the start tag of <snapshot>, closed so that it parses as a document. Call it before next().
    Block root_tag();
    // False once the root element has ended, and the file with it.
    bool next(Block& block);

private:
    // Positions are relative to the start of the unconsumed text. The searching functions throw if they reach
    // the end of the file.
    std::string_view text() const { return std::string_view(buffer_).substr(consumed_); }
    bool read_more();
    void need_more();
    bool has(size_t at, std::string_view word);
    size_t find(size_t at, std::string_view word);
    size_t end_of_tag(size_t at);
    size_t end_of_aside(size_t at);
    size_t end_of_filler();
    size_t end_of_element(size_t at);
    std::string tag_name(size_t at);
    void check_encoding();
    void cut(size_t begin, size_t end, Block& block);

    Input& input_;
    std::string buffer_;
    size_t consumed_ = 0;
    uint64_t offset_ = 0;  // of the unconsumed text
};

// Whether the file starts like a snapshot, compressed or not.
bool starts_like_snapshot(const std::string& path);

}  // namespace mi
