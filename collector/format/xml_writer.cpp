#include "format/xml_writer.h"

namespace mi::format {

XmlWriter::XmlWriter(Output& output)
    : output_(output), buffer_(system::scratch_array<char>(block_size + spare_room)), next_(buffer_) {}

void XmlWriter::start_block(std::string_view name) {
    flush();
    block_ = name;
    start(name);
}

void XmlWriter::flush() {
    if (!block_.empty()) raw("</").raw(block_).raw(">\n");
    block_ = {};
    output_.write({buffer_, next_});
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
        number(byte >> 4, 16).number(byte & 15, 16);
    }
    raw("\"");
}

}  // namespace mi::format
