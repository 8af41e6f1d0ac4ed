#include "support/text.h"

#include <fmt/core.h>
#include <unictype.h>
#include <unistr.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <tuple>

#include "support/address.h"

namespace mi {
namespace {

// The length of the printable UTF-8 character that `text` starts with, or 0.
size_t printable_length(std::string_view text) {
    if (text[0] >= ' ' && text[0] <= '~') return 1;
    // Not with the C library's functions, since a container may have no locale files.
    ucs4_t character = 0;
    const int length = u8_mbtoucr(&character, reinterpret_cast<const uint8_t*>(text.data()), text.size());
    return length > 0 && uc_is_print(character) ? length : 0;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lower;
}

size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.size(); j++) {
            const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string printable(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const size_t length = printable_length(text);
        result += length > 0 ? text.substr(0, length)
                             : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result;
}

std::string shell_quoted(std::string_view word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("_-+.,/:@%").find(static_cast<char>(letter)) != std::string_view::npos;
    };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
    std::string inside(word);
    if (printable(word) == word) {
        replace_all(inside, "'", "'\\''");
        return "'" + inside + "'";
    }
    replace_all(inside, "\\", "\\\\");
    replace_all(inside, "'", "\\'");
    return "$'" + printable(inside) + "'";
}

bool matches_pattern(std::string_view pattern, std::string_view text) {
    size_t star = pattern.find('*');
    if (star == std::string_view::npos) return pattern == text;
    if (!text.starts_with(pattern.substr(0, star))) return false;
    text.remove_prefix(star);
    pattern.remove_prefix(star + 1);
    while ((star = pattern.find('*')) != std::string_view::npos) {
        const size_t found = text.find(pattern.substr(0, star));
        if (found == std::string_view::npos) return false;
        text.remove_prefix(found + star);
        pattern.remove_prefix(star + 1);
    }
    return text.ends_with(pattern);
}

std::vector<std::string> near_names(std::string_view wanted, const std::vector<std::string>& candidates) {
    constexpr size_t most = 4;
    std::string typed = lower_case(wanted);
    replace_all(typed, "*", "");
    const size_t tolerance = typed.size() / 3 + 1;

    std::vector<std::tuple<size_t, size_t, std::string_view>> ranked;
    for (const std::string& candidate : candidates) {
        const std::string name = lower_case(candidate);
        size_t distance = tolerance + 1;
        if (name.size() <= typed.size() + tolerance) distance = edit_distance(typed, name);
        if (name.find(typed) != std::string::npos) distance = std::min<size_t>(distance, 1);
        if (distance <= tolerance) ranked.emplace_back(distance, name.size(), candidate);
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<std::string> names;
    for (const auto& [distance, length, name] : ranked) {
        if (names.size() < most && (names.empty() || names.back() != name)) names.emplace_back(name);
    }
    return names;
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
    std::string text;
    for (const std::string& word : words) {
        if (&word != words.data()) text += separator;
        text += word;
    }
    return text;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string with_commas(uint64_t number) {
    std::string digits = std::to_string(number);
    for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
    return digits;
}

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string human_bytes(uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = static_cast<double>(bytes) / 1024;
    size_t unit = 0;
    for (; amount >= 1023.95; unit++) amount /= 1024;
    return fmt::format("{:.1f} {}", amount, units[unit]);
}

std::string hex_address(uint64_t address) {
    const std::string plain = fmt::format("{:#x}", own_address(address));
    return own_address(address) == address ? plain : fmt::format("{}@{}", plain, process_of(address) + 1);
}

}  // namespace mi
