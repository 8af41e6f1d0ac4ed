#include "snapshot/contents_block.h"

#include <array>

#include "snapshot/element.h"
#include "support/error.h"

namespace mi {
namespace {

void append_base64(std::string_view digits, FlatArray<char>& bytes) {
    static constexpr auto values = [] {
        std::array<uint8_t, 256> table{};
        table.fill(UINT8_MAX);
        for (size_t value = 0; value < format::base64_digits.size(); value++)
            table[static_cast<unsigned char>(format::base64_digits[value])] = value;
        return table;
    }();
    uint32_t bits = 0, count = 0;
    for (const char digit : digits.substr(0, digits.find_last_not_of('=') + 1)) {
        const uint8_t value = values[static_cast<unsigned char>(digit)];
        if (value == UINT8_MAX) throw Error("the bytes of a <b> are not in Base64");
        bits = bits << 6 | value;
        if ((count += 6) >= 8) bytes.push_back(static_cast<char>(bits >> (count -= 8)));
    }
}

StoredBytes::Range range_of(const Element& element, uint64_t size) {
    const uint64_t begin = element.hex_number("a");
    if (begin > limits::address || size > limits::address - begin)
        throw Error("<{}> reaches beyond all addresses", element.name());
    return {begin, begin + size};
}

RootSource source_of(const Element& area) {
    using Kind = RootSource::Kind;
    constexpr Kind kinds[] = {Kind::global, Kind::tls, Kind::stack};
    const auto id = [&](const char* name) {
        return area.has(name) ? area.index(name, limits::table_entries) : 0;
    };
    return {kinds[area.choice("kind", {"global", "tls", "stack"})], id("m"), id("thread")};
}

}  // namespace

StoredBytes parse_contents(pugi::xml_node block) {
    StoredBytes stored;
    for (const pugi::xml_node node : block.children()) {
        const Element element(node);
        const std::string_view name = element.name();
        element.expect_leaf(name == "area" || name == "missing" ? name : "b");
        if (name == "area") {
            stored.areas.push_back({range_of(element, element.number("n")), source_of(element)});
        } else if (name == "missing") {
            stored.missing.push_back(range_of(element, element.number("n")));
        } else {
            const uint64_t first = stored.bytes.size();
            append_base64(element.required("d").value(), stored.bytes);
            stored.runs.push_back({range_of(element, stored.bytes.size() - first), first});
        }
    }
    return stored;
}

}  // namespace mi
