// Checked access to an element's attributes. pugixml's own conversions never fail, so none is used.
#pragma once

#include <pugixml.hpp>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/limits.h"
#include "snapshot/occupancy.h"

namespace mi {

struct ParsedReference {
    uint64_t from;
    uint64_t into;
    uint32_t target;
};

uint64_t number_in(pugi::xml_attribute attribute, uint64_t most, int base = 10);
bool flag_in(pugi::xml_attribute attribute);
void append_references_in(pugi::xml_attribute attribute, ObjectId source,
                          std::vector<ParsedReference>& references, std::vector<NumberBeside>& numbers);

class Element {
public:
    // Refuses text, and an element that repeats an attribute.
    explicit Element(pugi::xml_node node);

    std::string_view name() const { return node_.name(); }
    bool has(const char* attribute) const { return !node_.attribute(attribute).empty(); }
    pugi::xml_attribute required(const char* attribute) const;

    uint64_t number(const char* attribute, uint64_t most = limits::address) const;
    uint64_t hex_number(const char* attribute) const;
    std::string hex_digits(const char* attribute) const;
    // An index into a table of `count` entries.
    uint32_t index(const char* attribute, size_t count) const;
    // The value's position in `words`.
    size_t choice(const char* attribute, std::initializer_list<std::string_view> words) const;
    bool flag(const char* attribute) const { return flag_in(node_.attribute(attribute)); }
    // With each %XX decoded.
    std::string text(const char* attribute) const;

    // Refuses an element that has another name, or any content.
    void expect_leaf(std::string_view wanted) const;
    // Refuses an `id` other than the next of its table, and a table that outgrows `limit`.
    void expect_id(size_t next, uint64_t limit) const;

private:
    pugi::xml_node node_;
};

}  // namespace mi
