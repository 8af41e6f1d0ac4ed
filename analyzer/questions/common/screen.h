// Lays out text for people. Every string that passes through here is made printable.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace mi {

struct Style {
    size_t width = 100;
    bool colour = false;
};

// The width and use of colour that suit standard output.
Style output_style();

enum class Tone : uint8_t { plain, strong, faint, alert };

struct Column {
    // A name is cut in the middle when the table is too wide. Text and numbers never are.
    enum class Kind : uint8_t { number, text, name };
    std::string title;
    Kind kind = Kind::number;
};

struct Row {
    std::vector<std::string> cells;  // may be fewer than the columns
    Tone tone = Tone::plain;
};

class Screen {
public:
    explicit Screen(Style style) : style_(style) {}

    // One line, cut in the middle if it is too long.
    void line(std::string_view text, Tone tone = Tone::plain);
    // Wrapped at blanks.
    void prose(std::string_view text, Tone tone = Tone::plain);
    // One empty line, if there is text before and after it.
    void gap() { has_gap_ = !text_.empty(); }
    // Columns whose cells are all empty are left out. So is the heading row, if no column has a title.
    void table(const std::vector<Column>& columns, std::vector<Row> rows);
    // A command to paste, so it is never cut.
    void suggest(const std::vector<std::string>& words);

    size_t width() const { return style_.width; }
    std::ptrdiff_t height() const { return std::ranges::count(text_, '\n') + (has_gap_ ? 1 : 0); }
    const std::string& text() const { return text_; }

private:
    void put(std::string_view line, Tone tone);

    Style style_;
    std::string text_;
    bool has_gap_ = false;
    bool has_suggested_ = false;
};

}  // namespace mi
