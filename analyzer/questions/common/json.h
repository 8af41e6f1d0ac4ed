// Answers as JSON, with exact bytes and whole names. Each question has an overload of json_of.
#pragma once

#include <nlohmann/json.hpp>

#include "questions/common/answer.h"
#include "questions/common/caveats.h"
#include "questions/common/composition.h"
#include "questions/common/stack_borrows.h"
#include "support/text.h"

namespace mi {

// Builds an object field by field.
class Fields {
public:
    Fields() = default;
    explicit Fields(Json object) : object_(std::move(object)) {}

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
    Fields& merge(const Json& other) {
        object_.update(other);
        return *this;
    }
    Json done() { return std::move(object_); }

private:
    Json object_ = Json::object();
};

inline Json json_of(const std::string& text) { return text; }
Json json_of(Amount amount);
Json json_of(const Part& part);
Json json_of(const CallFrame& frame);
Json json_of(const StackBorrow& borrow);
void add_reason(const Reason& reason, Json& object);

// The overload for `Item` may be static, but not in an unnamed namespace, where this would not find it.
template <class Item>
Json json_of(const std::vector<Item>& items) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(json_of(item));
    return array;
}

template <class Ranking>
void add_rows(const Ranking& ranking, Fields& fields) {
    fields.set("rows", json_of(ranking.rows)).number("row_count", ranking.row_count);
}

Json with_caveats(Json answer, const Caveats& caveats);

// As --json prints it.
std::string json_text(const Json& answer);

}  // namespace mi
