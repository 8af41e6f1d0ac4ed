// The values of the MI_* settings. `mi run` checks its options with the same functions that the library
// reads the environment with. Nothing here allocates or throws.
#pragma once

#include <strings.h>

#include <charconv>
#include <csignal>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace mi::control {

inline constexpr uint64_t max_keep = 10000;
inline constexpr uint64_t min_interval_ms = 10;

namespace detail {

struct Named {
    std::string_view name;
    uint64_t value;
};

inline bool same_word(std::string_view a, std::string_view b) {
    return a.size() == b.size() && (a.empty() || strncasecmp(a.data(), b.data(), a.size()) == 0);
}

inline std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    while (!text.empty() && blanks.find(text.front()) != std::string_view::npos) text.remove_prefix(1);
    while (!text.empty() && blanks.find(text.back()) != std::string_view::npos) text.remove_suffix(1);
    return text;
}

inline std::optional<uint64_t> look_up(std::string_view word, std::initializer_list<Named> table) {
    for (const Named& entry : table) {
        if (same_word(trimmed(word), entry.name)) return entry.value;
    }
    return std::nullopt;
}

// A number with up to three decimals, times the unit that follows it.
inline std::optional<uint64_t> quantity(std::string_view text, std::initializer_list<Named> units) {
    text = trimmed(text);
    const char* end = text.data() + text.size();
    uint64_t whole = 0;
    auto [rest, error] = std::from_chars(text.data(), end, whole);
    if (error != std::errc{}) return std::nullopt;
    uint64_t thousandths = 0;
    if (rest != end && *rest == '.') {
        rest++;
        for (uint64_t worth = 100; worth > 0 && rest != end && *rest >= '0' && *rest <= '9'; worth /= 10) {
            thousandths += worth * static_cast<uint64_t>(*rest++ - '0');
        }
    }
    const auto unit = look_up({rest, static_cast<size_t>(end - rest)}, units);
    if (!unit || whole > (uint64_t{1} << 62) / *unit || (*unit == 1 && thousandths != 0)) return std::nullopt;
    return whole * *unit + thousandths * *unit / 1000;
}

}  // namespace detail

// "250ms", "30s", "5m", "1.5h", "28d" or "4w", in milliseconds. A bare number means seconds.
inline std::optional<uint64_t> parse_duration_ms(std::string_view text) {
    constexpr uint64_t s = 1000, m = 60 * s, h = 60 * m, d = 24 * h;
    return detail::quantity(
        text, {{"ms", 1}, {"", s}, {"s", s}, {"m", m}, {"min", m}, {"h", h}, {"d", d}, {"w", 7 * d}});
}

// "4096", "512K", "256M" or "1.5G", in bytes. K, KB and KiB all mean 1024.
inline std::optional<uint64_t> parse_bytes(std::string_view text) {
    constexpr uint64_t k = 1024, m = k * k, g = k * m, t = k * g;
    // clang-format off
    return detail::quantity(text, {{"", 1}, {"B", 1},
                                   {"K", k}, {"KB", k}, {"KiB", k}, {"M", m}, {"MB", m}, {"MiB", m},
                                   {"G", g}, {"GB", g}, {"GiB", g}, {"T", t}, {"TB", t}, {"TiB", t}});
    // clang-format on
}

// MI_EVERY: a duration of at least min_interval_ms.
inline std::optional<uint64_t> parse_interval_ms(std::string_view text) {
    const auto interval = parse_duration_ms(text);
    return interval && *interval >= min_interval_ms ? interval : std::nullopt;
}

// MI_GROWTH: at least 1K, so that a forgotten unit does not take a snapshot on every allocation.
inline std::optional<uint64_t> parse_growth(std::string_view text) {
    const auto bytes = parse_bytes(text);
    return bytes && *bytes >= 1024 ? bytes : std::nullopt;
}

// MI_KEEP: from 1 to max_keep.
inline std::optional<uint64_t> parse_keep(std::string_view text) {
    const auto count = detail::quantity(text, {{"", 1}});
    return count && *count >= 1 && *count <= max_keep ? count : std::nullopt;
}

// MI_AT_LIMIT: from 1% to 100%. The sign is required, or 1 would pass for "on".
inline std::optional<uint64_t> parse_limit_percent(std::string_view text) {
    const auto percent = detail::quantity(text, {{"%", 1}});
    return percent && *percent >= 1 && *percent <= 100 ? percent : std::nullopt;
}

// MI_AT_EXIT and MI_AT_PEAK: 1 or 0.
inline std::optional<uint64_t> parse_switch(std::string_view text) {
    return detail::look_up(
        text, {{"1", 1}, {"on", 1}, {"yes", 1}, {"true", 1}, {"0", 0}, {"off", 0}, {"no", 0}, {"false", 0}});
}

// MI_COMPRESS: 1 for zstd, 0 for none.
inline std::optional<uint64_t> parse_compression(std::string_view text) {
    return detail::look_up(text, {{"zstd", 1}, {"none", 0}});
}

// MI_SIGNAL: "USR2", "SIGUSR2", "12" or "RTMIN+3"; 0 for "none". Signals that cannot be caught, that
// report a fault or a child, that stop the process, or that glibc reserves are refused.
inline std::optional<uint64_t> parse_signal(std::string_view text) {
    constexpr uint64_t first_realtime = 34, last_realtime = 64;
    const std::initializer_list<detail::Named> usable = {
        {"HUP", SIGHUP},   {"INT", SIGINT},       {"QUIT", SIGQUIT}, {"USR1", SIGUSR1},  {"USR2", SIGUSR2},
        {"ALRM", SIGALRM}, {"TERM", SIGTERM},     {"URG", SIGURG},   {"PWR", SIGPWR},    {"IO", SIGIO},
        {"PROF", SIGPROF}, {"VTALRM", SIGVTALRM}, {"XCPU", SIGXCPU}, {"WINCH", SIGWINCH}};
    text = detail::trimmed(text);
    const auto skip = [&text](std::string_view prefix) {
        const bool found =
            text.size() >= prefix.size() && detail::same_word({text.data(), prefix.size()}, prefix);
        if (found) text.remove_prefix(prefix.size());
        return found;
    };
    if (detail::same_word(text, "none")) return 0;
    skip("SIG");
    if (const auto named = detail::look_up(text, usable)) return named;
    if (const auto end = detail::look_up(text, {{"RTMIN", first_realtime}, {"RTMAX", last_realtime}}))
        return end;

    const bool upward = skip("RTMIN+"), downward = !upward && skip("RTMAX-");
    const auto given = detail::quantity(text, {{"", 1}});
    if (!given) return std::nullopt;
    const uint64_t number = upward ? first_realtime + *given : downward ? last_realtime - *given : *given;
    if (number >= first_realtime && number <= last_realtime) return number;
    for (const detail::Named& entry : usable) {
        if (entry.value == number && !downward) return number;
    }
    return std::nullopt;
}

}  // namespace mi::control
