#include "heap/values/scalars.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <filesystem>

#include "support/text.h"

namespace mi {
namespace {

using Encoding = Type::Encoding;

template <class Unit>
std::string converted(std::string_view bytes) {
    std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
    std::memcpy(units.data(), bytes.data(), units.size() * sizeof(Unit));
    // The cut may have parted a surrogate pair.
    if (sizeof(Unit) == 2 && !units.empty() && units.back() >> 10 == 0xd800 >> 10) units.pop_back();
    return std::filesystem::path(units).string();
}

std::string in_utf8(std::string_view bytes, uint64_t character_size) {
    try {
        return character_size == 2   ? converted<char16_t>(bytes)
               : character_size == 4 ? converted<char32_t>(bytes)
                                     : std::string(bytes);
    } catch (const std::filesystem::filesystem_error&) {
        return std::string(bytes);
    }
}

// In characters.
uint64_t length_before_zero(std::string_view bytes, uint64_t character_size) {
    uint64_t length = 0;
    while ((length + 1) * character_size <= bytes.size() &&
           bytes.substr(length * character_size, character_size).find_first_not_of('\0') !=
               std::string_view::npos)
        length++;
    return length;
}

bool looks_like_text(std::string text, bool is_whole) {
    constexpr size_t longest_character = 4;
    std::erase_if(text, [](char letter) { return letter == '\n' || letter == '\t' || letter == '\r'; });
    const std::string shown = printable(text);
    const auto same = static_cast<size_t>(std::ranges::mismatch(text, shown).in1 - text.begin());
    return same == text.size() || (!is_whole && same + longest_character > text.size());
}

// Up to the first zero among `room` characters.
std::optional<Characters> terminated(Values& values, uint64_t address, uint64_t room, uint64_t character_size,
                                     uint64_t most) {
    const std::string bytes = values.bytes_at(address, std::min(room, most + 1) * character_size);
    if (bytes.size() < character_size) return std::nullopt;
    const uint64_t length = length_before_zero(bytes, character_size);
    const bool is_whole = length <= most && (length == room || length < bytes.size() / character_size);
    return Characters{in_utf8(bytes.substr(0, std::min(length, most) * character_size), character_size),
                      is_whole ? length : 0, is_whole};
}

Scalar as_character(uint64_t code, uint64_t size, int64_t signed_code) {
    if (const std::string letter =
            size == 4 && code > 0xa0 ? in_utf8({reinterpret_cast<const char*>(&code), size}, size) : "\x01";
        printable(letter) == letter)
        return "'" + letter + "'";
    if (code < ' ' || code > '~') return size == 1 ? signed_code : static_cast<int64_t>(code);
    return fmt::format("'{}{}'", code == '\'' || code == '\\' ? "\\" : "", static_cast<char>(code));
}

// Empty unless each enumerator is at most one bit, and they make up the number.
std::string as_flags(const Type& type, uint64_t number) {
    std::vector<std::string> names;
    for (const auto& [name, known] : type.enumerators) {
        if (std::popcount(known) > 1) return "";
        if ((number & known) != 0) names.push_back(name);
        number &= ~known;
    }
    // 0, 1 and 2 are more likely a list than flags.
    const bool has_gap =
        std::ranges::any_of(type.enumerators, [](const Type::Enumerator& each) { return each.value > 2; });
    return number == 0 && has_gap ? joined(names, " | ") : "";
}

Scalar read_wide(Values& values, Value value) {
    const Type& type = values.type_of(value);
    const std::string bytes = values.bytes_at(value.address, std::min<uint64_t>(type.size, 64));
    if (bytes.size() != type.size) return {};
    const auto as = [&](auto number) {
        std::memcpy(&number, bytes.data(), sizeof number);
        return fmt::format("{}", number);
    };
    if (type.size == sizeof(long double) && type.name == "long double") return as(0.0L);
    if (type.size == sizeof(__int128_t) && type.encoding == Encoding::integer) return as(__int128_t{});
    if (type.size == sizeof(__int128_t) && type.encoding == Encoding::natural) return as(__uint128_t{});
    return fmt::format("0x{:02x}", fmt::join(std::vector<uint8_t>(bytes.rbegin(), bytes.rend()), ""));
}

}  // namespace

Scalar read_scalar(Values& values, Value value) {
    const Type& type = values.type_of(value);
    const uint64_t bits = value.bits != 0 ? value.bits : 8 * type.size,
                   width = (value.first_bit + bits + 7) / 8;
    if (value.bits == 0 && width > sizeof(uint64_t)) return read_wide(values, value);
    const auto stored = values.number_at(value.address, width);
    if (!stored) return {};
    const uint64_t mask = UINT64_MAX >> (64 - bits), number = *stored >> value.first_bit & mask;
    const int64_t with_sign = static_cast<int64_t>(number << (64 - bits)) >> (64 - bits);
    for (const auto& [name, known] : type.enumerators) {
        if ((known & mask) == number) return name;
    }
    if (std::string flags = as_flags(type, number); !flags.empty()) return flags;
    if (type.encoding == Encoding::boolean && number <= 1) return number == 1 ? "true" : "false";
    if (type.encoding == Encoding::character) return as_character(number, type.size, with_sign);
    if (type.encoding == Encoding::integer) return with_sign;
    if (type.encoding != Encoding::floating) return number;
    if (bits == 32) return std::bit_cast<float>(static_cast<uint32_t>(number));
    return bits == 64 ? Scalar(std::bit_cast<double>(number)) : fmt::format("{:#x}", number);
}

std::string text_of(const Scalar& scalar) {
    return std::visit(
        []<class Held>(const Held& held) {
            if constexpr (std::is_same_v<Held, std::monostate>) {
                return std::string(unknown_value);
            } else {
                return fmt::format("{}", held);
            }
        },
        scalar);
}

std::optional<Characters> characters_of(Values& values, const Elements& elements, uint64_t most) {
    const Encoding encoding = values.type_of({elements.type}).encoding;
    const bool is_text = elements.character_size != 0 || encoding == Encoding::character;
    if (elements.runs.size() != 1 || elements.lookup != Handle::Lookup::position ||
        !(is_text || encoding == Encoding::byte))
        return std::nullopt;
    const uint64_t length = elements.runs[0].count;
    const std::string bytes =
        values.bytes_at(elements.runs[0].address, std::min(length, most) * elements.stride);
    const bool is_whole = bytes.size() == length * elements.stride;
    if ((bytes.empty() && !is_whole) || (!is_text && (length == 0 || !looks_like_text(bytes, is_whole))))
        return std::nullopt;
    return Characters{in_utf8(bytes, elements.stride), length, is_whole};
}

std::optional<Characters> characters_of(Values& values, Value value, uint64_t most) {
    const Type& type = values.type_of(value);
    const Type& letter = values.type_of({type.target});
    const bool has_letters = letter.encoding == Encoding::character && letter.size != 0;
    if (type.kind == Type::Kind::pointer) {
        const uint64_t address = has_letters ? values.address_in(value).value_or(0) : 0;
        return address != 0 ? terminated(values, address, UINT64_MAX, letter.size, most) : std::nullopt;
    }
    const std::vector<Handle>& handles = values.library_type(value.type).handles;
    if (!handles.empty() && has_many_blocks(handles[0].part)) return std::nullopt;
    const auto elements = values.elements_of(value);
    if (!elements) return std::nullopt;
    return type.kind == Type::Kind::array && has_letters
               ? terminated(values, value.address, elements->count(), letter.size, most)
               : characters_of(values, *elements, most);
}

std::optional<Characters> characters_at(Values& values, uint64_t address, uint64_t size, uint64_t most) {
    constexpr uint64_t shortest = 4;
    auto text = terminated(values, address, size, 1, most);
    return text && text->start.size() >= std::min(shortest, size - 1) && !text->start.empty() &&
                   looks_like_text(text->start, text->is_whole)
               ? text
               : std::nullopt;
}

std::string quoted(Characters characters, size_t most) {
    std::string& start = characters.start;
    // The cut may have parted a character of UTF-8.
    const auto last =
        std::find_if(start.rbegin(), start.rend(), [](char byte) { return (byte & 0xc0) != 0x80; });
    if (!characters.is_whole && last != start.rend() && (*last & 0xc0) == 0xc0)
        start.erase(last.base() - 1, start.end());
    std::string text = start;
    for (const auto& [plain, escaped] :
         {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\t", "\\t"}})
        replace_all(text, plain, escaped);
    text = printable(text);
    if (text.size() > most && text.size() > start.size() * 3 / 2)
        return quoted({start.substr(0, start.size() / 2), characters.length, false}, most);
    return '"' + text + (characters.is_whole ? "\"" : "\"…");
}

}  // namespace mi
