#pragma once

#include <nlohmann/json.hpp>

#include "support/text.h"

namespace mi {

using Json = nlohmann::ordered_json;

// Builds an object field by field.
class Fields {
public:
    Fields& number(const char* name, uint64_t value) { return set(name, value); }
    Fields& number_if_any(const char* name, std::optional<uint64_t> value) {
        return value ? number(name, *value) : *this;
    }
    Fields& flag(const char* name, bool value) { return set(name, value); }
    Fields& text(const char* name, const std::string& value) { return set(name, value); }
    Fields& text_if_any(const char* name, const std::string& value) {
        return value.empty() ? *this : text(name, value);
    }
    Fields& address(std::optional<uint64_t> value) {
        return value ? text("address", hex_address(*value)) : *this;
    }
    Fields& amount(const char* size_name, Amount value) {
        return number("count", value.count).number(size_name, value.size);
    }
    Fields& set(const char* name, Json value) {
        object_[name] = std::move(value);
        return *this;
    }
    Json done() { return std::move(object_); }

private:
    Json object_ = Json::object();
};

}  // namespace mi
