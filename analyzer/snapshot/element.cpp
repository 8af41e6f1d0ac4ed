#include "snapshot/element.h"

#include <algorithm>

#include "snapshot/list_reader.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

constexpr size_t most_attributes = 64;

[[noreturn, gnu::noinline]] void refuse(pugi::xml_attribute attribute, std::string_view reason) {
    throw Error("{}=\"{:.40}\" {}", attribute.name(), attribute.value(), reason);
}

}  // namespace

// Flattened, from_chars knows its base.
[[gnu::flatten]] uint64_t number_in(pugi::xml_attribute attribute, uint64_t most, int base) {
    const auto value = base == 10 ? parse_number(attribute.value()) : parse_number(attribute.value(), 16);
    if (!value) refuse(attribute, "is not a valid number");
    if (*value > most) refuse(attribute, fmt::format("is above the limit of {}", with_commas(most)));
    return *value;
}

bool flag_in(pugi::xml_attribute attribute) { return !attribute.empty() && number_in(attribute, 1) == 1; }

[[gnu::flatten]] void append_references_in(pugi::xml_attribute attribute, ObjectId source,
                                           std::vector<ParsedReference>& references,
                                           std::vector<NumberBeside>& numbers) {
    for (ListReader reader(attribute); reader.has_next();) {
        ParsedReference& reference = references.emplace_back();
        reference.from = reader.number<uint64_t>();
        reader.one_of(":");
        reference.target = reader.number<uint32_t>();
        if (reader.take('+')) reference.into = reader.number<uint64_t>();
        while (reader.take(';')) {
            const auto distance = reader.number<int8_t>();
            reader.one_of("=");
            numbers.emplace_back(reference.target, source, reference.from, distance,
                                 reader.number<uint64_t>());
        }
    }
}

Element::Element(pugi::xml_node node) : node_(node) {
    if (node.type() != pugi::node_element) throw Error("unexpected text \"{:.40}\"", node.value());
    size_t count = 0;
    for (const pugi::xml_attribute attribute : node.attributes()) {
        if (++count > most_attributes)
            throw Error("<{:.40}> has over {} attributes", name(), most_attributes);
        if (node.attribute(attribute.name()) != attribute) refuse(attribute, "is given twice");
    }
}

pugi::xml_attribute Element::required(const char* attribute) const {
    if (!has(attribute)) throw Error("<{}> lacks the attribute {}", name(), attribute);
    return node_.attribute(attribute);
}

uint64_t Element::number(const char* attribute, uint64_t most) const {
    return number_in(required(attribute), most);
}

uint64_t Element::hex_number(const char* attribute) const {
    return number_in(required(attribute), UINT64_MAX, 16);
}

std::string Element::hex_digits(const char* attribute) const {
    std::string digits = text(attribute);
    if (digits.empty() || digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
        refuse(required(attribute), "is not lower-case hexadecimal");
    }
    return digits;
}

uint32_t Element::index(const char* attribute, size_t count) const {
    const uint64_t value = number(attribute);
    if (value >= count) refuse(required(attribute), fmt::format("in <{}> names nothing before it", name()));
    return static_cast<uint32_t>(value);
}

size_t Element::choice(const char* attribute, std::initializer_list<std::string_view> words) const {
    const auto* found = std::find(words.begin(), words.end(), required(attribute).value());
    if (found == words.end()) refuse(required(attribute), fmt::format("is not known in <{}>", name()));
    return found - words.begin();
}

std::string Element::text(const char* attribute) const {
    const std::string_view escaped = required(attribute).value();
    if (escaped.size() > limits::name_bytes) {
        refuse(required(attribute), fmt::format("is longer than the limit of {} bytes", limits::name_bytes));
    }
    std::string plain;
    for (size_t at = 0; at < escaped.size(); at++) {
        if (escaped[at] != '%') {
            plain += escaped[at];
            continue;
        }
        const auto byte = parse_number(escaped.substr(at + 1, 2), 16);
        if (!byte || at + 2 >= escaped.size()) refuse(required(attribute), "has a % without two hex digits");
        plain += static_cast<char>(*byte);
        at += 2;
    }
    return plain;
}

void Element::expect_leaf(std::string_view wanted) const {
    if (name() != wanted) throw Error("unexpected element <{:.40}>", name());
    if (!node_.first_child().empty()) throw Error("nothing may be nested in <{}>", name());
}

void Element::expect_id(size_t next, uint64_t limit) const {
    if (number("id", limit) != next)
        refuse(required("id"), fmt::format("in <{}> should be {}", name(), next));
}

}  // namespace mi
