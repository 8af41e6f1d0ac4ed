#include "snapshot/named_copy.h"

#include <fmt/core.h>
#include <pugixml.hpp>

#include <sstream>

#include "format/schema.h"
#include "snapshot/block_scanner.h"

namespace mi {
namespace {

std::string escaped(std::string_view text) {
    std::string ascii;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if (byte < ' ' || byte > '~' || byte == '%') {
            ascii += fmt::format("%{:02X}", byte);
        } else {
            ascii += byte == '<'   ? "&lt;"
                     : byte == '>' ? "&gt;"
                     : byte == '&' ? "&amp;"
                     : byte == '"' ? "&quot;"
                                   : std::string(1, letter);
        }
    }
    return ascii;
}

std::string without_contents(const std::string& process) {
    pugi::xml_document document;
    document.load_string(process.c_str());
    document.first_child().remove_attribute("contents");
    std::ostringstream text;
    document.first_child().print(text, "", pugi::format_raw);
    return text.str();
}

void write_names(std::span<const Record> names, std::FILE* out) {
    constexpr size_t block_bytes = 256 << 10;
    std::string block;
    for (const Record& record : names) {
        block += "<" + record.name;
        for (const auto& [attribute, value] : record.attributes)
            block += fmt::format(" {}=\"{}\"", attribute, escaped(value));
        block += "/>\n";
        if (block.size() > block_bytes || &record == &names.back())
            fmt::print(out, "<names>\n{}</names>\n", std::exchange(block, {}));
    }
}

}  // namespace

void write_named_copy(const std::string& path, std::span<const Record> names, bool with_contents,
                      std::FILE* out) {
    Input input(path);
    BlockScanner scanner(input);
    scanner.root_tag();
    fmt::print(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<snapshot version=\"{}\">\n",
               format::version);
    for (Block block; scanner.next(block);) {
        if (block.text.starts_with("<end")) write_names(names, out);
        if (!with_contents && block.text.starts_with("<process")) block.text = without_contents(block.text);
        if (!block.text.starts_with("<names") && (with_contents || !block.text.starts_with("<contents")))
            fmt::print(out, "{}\n", block.text);
    }
    fmt::print(out, "</snapshot>\n");
}

}  // namespace mi
