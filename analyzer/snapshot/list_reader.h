#pragma once

#include <pugixml.hpp>

#include <charconv>
#include <cstring>

#include "support/error.h"

namespace mi {

// Takes apart an attribute that lists references.
class ListReader {
public:
    explicit ListReader(pugi::xml_attribute list)
        : list_(list), at_(list.value()), end_(at_ + std::strlen(at_)) {}

    bool has_next() {
        while (take(' ')) continue;
        return at_ != end_;
    }

    bool take(char letter) {
        const bool found = *at_ == letter;
        if (found) at_++;
        return found;
    }

    // The position in `letters` of the one that comes next.
    size_t one_of(std::string_view letters) {
        for (size_t position = 0; position < letters.size(); position++) {
            if (take(letters[position])) return position;
        }
        refuse();
    }

    template <class Number>
    Number number() {
        Number value = 0;
        const auto [rest, error] = std::from_chars(at_, end_, value);
        if (error != std::errc{}) refuse();
        at_ = rest;
        return value;
    }

private:
    [[noreturn, gnu::noinline]] void refuse() const {
        throw Error("{}=\"{:.40}\" is not a list of references", list_.name(), list_.value());
    }

    pugi::xml_attribute list_;
    const char* at_;
    const char* end_;
};

}  // namespace mi
