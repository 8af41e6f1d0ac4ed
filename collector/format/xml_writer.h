// Writes empty XML elements into bounded blocks, without malloc. It knows no element's name.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "format/output.h"

namespace mi::format {

class XmlWriter {
public:
    static constexpr size_t block_size = size_t{256} << 10;

    explicit XmlWriter(Output& output);

    // True if the next element should start a new block.
    bool is_full() const { return next_ >= buffer_ + block_size; }
    bool is_in_block(std::string_view name) const { return block_ == name; }

    // Closes the open block, if any. The new one's attributes follow, and then end_start_tag().
    void start_block(std::string_view name);
    void end_start_tag() { raw(">\n"); }
    // Closes the open block and hands the text to the output.
    void flush();

    void start(std::string_view element) { raw("<").raw(element); }
    void end() { raw("/>\n"); }

    void decimal(std::string_view name, uint64_t value) { start_attribute(name).number(value).raw("\""); }
    void hexadecimal(std::string_view name, uint64_t value) {
        start_attribute(name).number(value, 16).raw("\"");
    }
    void decimal_unless_zero(std::string_view name, uint64_t value) {
        if (value != 0) decimal(name, value);
    }
    // Any bytes; those past longest_text are dropped.
    void text(std::string_view name, std::string_view value);
    void bytes_in_hexadecimal(std::string_view name, std::string_view value);

    XmlWriter& start_attribute(std::string_view name) { return raw(" ").raw(name).raw("=\""); }
    XmlWriter& raw(std::string_view text) {
        memcpy(next_, text.data(), text.size());
        next_ += text.size();
        return *this;
    }
    XmlWriter& number(uint64_t value, int base = 10) {
        constexpr int most_digits = 20;
        next_ = std::to_chars(next_, next_ + most_digits, value, base).ptr;
        return *this;
    }

private:
    static constexpr size_t longest_text = size_t{64} << 10;
    // Past block_size, so that an element which starts in a block always fits.
    static constexpr size_t spare_room = 8 * longest_text + 4096;

    Output& output_;
    char* buffer_;
    char* next_;
    std::string_view block_;
};

}  // namespace mi::format
