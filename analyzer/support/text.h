#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mi {

// Valid UTF-8 that a terminal shows as text: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);

// One word for a shell's command line.
std::string shell_quoted(std::string_view word);

// Whether all of `text` fits `pattern`, in which * stands for any characters.
bool matches_pattern(std::string_view pattern, std::string_view text);

// The few `candidates` that someone who typed `wanted` may have meant, best first.
std::vector<std::string> near_names(std::string_view wanted, const std::vector<std::string>& candidates);

std::string joined(const std::vector<std::string>& words, std::string_view separator);
void replace_all(std::string& text, std::string_view from, std::string_view to);
std::string_view base_name(std::string_view path);

std::string with_commas(uint64_t number);                    // 1,234,567
std::string counted(uint64_t count, std::string_view noun);  // 1 object, 2,000 objects
std::string human_bytes(uint64_t bytes);                     // 777 B, 1.5 MiB
std::string hex_address(uint64_t address);                   // 0x7f3a10008000, or 0x7f3a10008000@2

// All of `text` as a number, with no sign, prefix or blank.
inline std::optional<uint64_t> parse_number(std::string_view text, int base = 10) {
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, value, base);
    return error == std::errc{} && rest == end ? std::optional(value) : std::nullopt;
}

}  // namespace mi
