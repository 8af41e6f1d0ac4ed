#include "format/xml_writer.h"

#include "format/schema.h"

namespace mi::format {

XmlWriter::XmlWriter(Sink& sink, size_t held_bytes)
    : sink_(sink),
      held_bytes_(held_bytes),
      buffer_(system::scratch_array<char>(held_bytes + block_size + spare_room)) {}

void XmlWriter::start_block(std::string_view name) {
    close_block();
    if (next_ >= buffer_ + held_bytes_) flush();
    block_ = name;
    block_end_ = next_ + block_size;
    start(name);
}

void XmlWriter::close_block() {
    if (!block_.empty()) raw("</").raw(block_).raw(">\n");
    block_ = {};
}

void XmlWriter::flush() {
    close_block();
    if (next_ != buffer_) sink_.write({buffer_, next_});
    next_ = buffer_;
}

void XmlWriter::text(std::string_view name, std::string_view value) {
    start_attribute(name);
    for (const char each : std::string_view(value.data(), std::min(value.size(), longest_text))) {
        const auto byte = static_cast<unsigned char>(each);
        if (byte < ' ' || byte > '~' || byte == '%') {
            const char escape[] = {'%', "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]};
            raw({escape, sizeof escape});
        } else {
            raw(byte == '<'   ? "&lt;"
                : byte == '>' ? "&gt;"
                : byte == '&' ? "&amp;"
                : byte == '"' ? "&quot;"
                              : std::string_view(&each, 1));
        }
    }
    raw("\"");
}

void XmlWriter::bytes_in_hexadecimal(std::string_view name, std::string_view value) {
    start_attribute(name);
    for (const char each : std::string_view(value.data(), std::min(value.size(), longest_text))) {
        const auto byte = static_cast<unsigned char>(each);
        next_ = put_hexadecimal(put_hexadecimal(next_, byte >> 4), byte & 15);
    }
    raw("\"");
}

void XmlWriter::bytes_in_base64(std::string_view name, std::string_view value) {
    char* at = put_name(next_, name);
    const size_t size = std::min(value.size(), longest_text);
    for (size_t first = 0; first < size; first += 3) {
        uint32_t bits = 0;
        for (size_t index = first; index < first + 3; index++)
            bits = bits << 8 | (index < size ? static_cast<unsigned char>(value[index]) : 0);
        for (size_t digit = 0; digit < 4; digit++)
            *at++ = first + digit <= size ? base64_digits[bits >> (18 - 6 * digit) & 63] : '=';
    }
    next_ = put(at, "\"");
}

}  // namespace mi::format
