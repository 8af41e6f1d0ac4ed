// Text without malloc or locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace mi::system {

// Holds up to Capacity - 1 bytes and drops the rest.
template <size_t Capacity>
class Text {
public:
    constexpr Text() = default;
    template <class... Parts>
    explicit Text(const Parts&... parts) {
        add(parts...);
    }

    template <class... Parts>
    Text& add(const Parts&... parts) {
        (append(parts), ...);
        return *this;
    }
    template <class... Parts>
    Text& set(const Parts&... parts) {
        size_ = 0;
        cut_ = false;
        bytes_[0] = '\0';
        return add(parts...);
    }

    const char* c_str() const { return bytes_; }
    std::string_view view() const { return {bytes_, size_}; }
    bool empty() const { return size_ == 0; }
    bool was_cut() const { return cut_; }

private:
    void append(std::string_view part) {
        const size_t kept = std::min(part.size(), Capacity - 1 - size_);
        std::copy_n(part.data(), kept, bytes_ + size_);
        size_ += kept;
        bytes_[size_] = '\0';
        cut_ |= kept < part.size();
    }
    template <size_t Other>
    void append(const Text<Other>& part) {
        append(part.view());
    }
    template <std::integral Number>
    void append(Number number) {
        char digits[24];
        append(std::string_view(digits, std::to_chars(digits, digits + sizeof digits, number).ptr));
    }

    char bytes_[Capacity] = {};
    size_t size_ = 0;
    bool cut_ = false;
};

using Path = Text<4096>;

// Removes and returns the part of `text` before the first `separator`, and drops the separator.
inline std::string_view take_until(std::string_view& text, char separator) {
    const size_t length = std::min(text.find(separator), text.size());
    const std::string_view taken(text.data(), length);
    text.remove_prefix(std::min(length + 1, text.size()));
    return taken;
}

inline void skip_blanks(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
}

// The number that `text` starts with after any blanks, or 0.
inline uint64_t leading_number(std::string_view text, int base = 10) {
    skip_blanks(text);
    uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, base);
    return number;
}

inline std::string_view base_name(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return path;
}

}  // namespace mi::system
