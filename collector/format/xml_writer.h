// Writes XML without malloc: childless elements, grouped in enclosing elements ("blocks") of bounded size. It
// knows nothing of the snapshot's schema.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "format/digits.h"
#include "format/output.h"

namespace mi::format {

class XmlWriter {
public:
    static constexpr size_t block_size = size_t{256} << 10;

    // Closed blocks are held back until they amount to `held_bytes`.
    XmlWriter(Sink& sink, size_t held_bytes);

    // True if the next element should start a new block.
    bool is_full() const { return next_ >= block_end_; }
    bool is_in_block(std::string_view name) const { return block_ == name; }

    // Closes the open block, if any. The new one's attributes follow, and then end_start_tag().
    void start_block(std::string_view name);
    void end_start_tag() { raw(">\n"); }
    // Closes the open block and hands all text to the sink.
    void flush();

    // These are inlined so that the names' lengths are constants. Each stores `next_` once, since the
    // compiler has to assume that any character written changes it.
    [[gnu::always_inline]] void start(std::string_view element) { next_ = put(put(next_, "<"), element); }
    void end() { raw("/>\n"); }

    [[gnu::always_inline]] void decimal(std::string_view name, uint64_t value) {
        next_ = put(put_decimal(put_name(next_, name), value), "\"");
    }
    [[gnu::always_inline]] void hexadecimal(std::string_view name, uint64_t value) {
        next_ = put(put_hexadecimal(put_name(next_, name), value), "\"");
    }
    [[gnu::always_inline]] void decimal_unless_zero(std::string_view name, uint64_t value) {
        if (value != 0) decimal(name, value);
    }
    [[gnu::always_inline]] void start_attribute(std::string_view name) { next_ = put_name(next_, name); }
    [[gnu::always_inline]] XmlWriter& raw(std::string_view text) {
        next_ = put(next_, text);
        return *this;
    }
    [[gnu::always_inline]] XmlWriter& number(std::string_view prefix, uint64_t value) {
        next_ = put_decimal(put(next_, prefix), value);
        return *this;
    }

    // Any bytes; those past longest_text are dropped.
    void text(std::string_view name, std::string_view value);
    void bytes_in_hexadecimal(std::string_view name, std::string_view value);
    void bytes_in_base64(std::string_view name, std::string_view value);

private:
    static constexpr size_t longest_text = size_t{64} << 10;
    // Past block_size, so that an element which starts in a block always fits.
    static constexpr size_t spare_room = 8 * longest_text + 4096;

    [[gnu::always_inline]] static char* put(char* at, std::string_view text) {
        memcpy(at, text.data(), text.size());
        return at + text.size();
    }
    [[gnu::always_inline]] static char* put_name(char* at, std::string_view name) {
        return put(put(put(at, " "), name), "=\"");
    }

    void close_block();

    Sink& sink_;
    size_t held_bytes_;
    char* buffer_;
    char* next_ = buffer_;
    char* block_end_ = buffer_;
    std::string_view block_;
};

}  // namespace mi::format
