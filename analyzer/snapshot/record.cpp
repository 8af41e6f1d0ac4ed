#include "snapshot/record.h"

#include "support/error.h"
#include "support/text.h"

namespace mi {

Record& Record::set(const char* attribute, std::string_view value) {
    // Escaping can triple a name.
    if (!value.empty()) attributes.emplace_back(attribute, value.substr(0, limits::name_bytes / 3));
    return *this;
}

const std::string& Record::text(std::string_view attribute) const {
    static const std::string absent;
    for (const auto& [key, value] : attributes) {
        if (key == attribute) return value;
    }
    return absent;
}

uint64_t Record::number(std::string_view attribute, uint64_t bound) const {
    const std::string& digits = text(attribute);
    const auto value = digits.empty() ? 0 : parse_number(digits);
    if (!value || *value >= bound) throw Error("damaged: <{}> has {}=\"{:.40}\"", name, attribute, digits);
    return *value;
}

}  // namespace mi
