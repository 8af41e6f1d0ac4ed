#include "questions/common/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "support/text.h"

namespace mi {
namespace {

constexpr size_t column_gap = 2;
constexpr size_t narrowest_name = 24;

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

size_t length_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

size_t offset_of_character(std::string_view text, size_t index) {
    size_t offset = 0;
    for (; offset < text.size(); offset++) {
        if (starts_character(text[offset]) && index-- == 0) break;
    }
    return offset;
}

std::string cut_in_middle(const std::string& text, size_t width) {
    constexpr std::string_view mark = "...";
    const size_t length = length_of(text);
    if (length <= width) return text;
    const size_t tail = (width - mark.size()) * 2 / 5, head = width - mark.size() - tail;
    return text.substr(0, offset_of_character(text, head)).append(mark) +
           text.substr(offset_of_character(text, length - tail));
}

void narrow_names(const std::vector<Column>& columns, size_t room, std::vector<size_t>& widths) {
    size_t total = 0;
    for (const size_t width : widths) total += width > 0 ? width + column_gap : 0;
    for (; total > room + column_gap; total--) {
        size_t* widest = nullptr;
        for (size_t i = 0; i < columns.size(); i++) {
            if (columns[i].kind == Column::Kind::name && (widest == nullptr || widths[i] > *widest))
                widest = &widths[i];
        }
        if (widest == nullptr || *widest <= narrowest_name) return;
        --*widest;
    }
}

}  // namespace

Style output_style() {
    Style style;
    if (isatty(STDOUT_FILENO) == 0) return style;
    winsize window{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
        style.width = std::max<size_t>(window.ws_col, 40);
    }
    const char* no_colour = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    style.colour = (no_colour == nullptr || *no_colour == '\0') && terminal != nullptr &&
                   std::string_view(terminal) != "dumb";
    return style;
}

void Screen::put(std::string_view line, Tone tone) {
    constexpr std::string_view codes[] = {"", "\x1b[1m", "\x1b[2m", "\x1b[33m"};
    const bool coloured = style_.colour && tone != Tone::plain;
    if (std::exchange(has_gap_, false)) text_ += '\n';
    if (coloured) text_ += codes[static_cast<size_t>(tone)];
    text_ += line.substr(0, line.find_last_not_of(' ') + 1);
    text_ += coloured ? "\x1b[0m\n" : "\n";
}

void Screen::line(std::string_view text, Tone tone) {
    put(cut_in_middle(printable(text), style_.width), tone);
}

void Screen::prose(std::string_view text, Tone tone) {
    const std::string whole = printable(text);
    std::string_view rest = whole;
    while (length_of(rest) > style_.width) {
        size_t end = rest.rfind(' ', offset_of_character(rest, style_.width));
        if (end == std::string_view::npos) end = rest.find(' ');
        if (end == std::string_view::npos) break;
        put(cut_in_middle(std::string(rest.substr(0, end)), style_.width), tone);
        rest.remove_prefix(end + 1);
    }
    put(cut_in_middle(std::string(rest), style_.width), tone);
}

void Screen::table(const std::vector<Column>& columns, std::vector<Row> rows) {
    std::vector<size_t> widths(columns.size());
    for (Row& row : rows) {
        row.cells.resize(columns.size());
        for (size_t i = 0; i < columns.size(); i++) {
            row.cells[i] = printable(row.cells[i]);
            widths[i] = std::max(widths[i], length_of(row.cells[i]));
        }
    }
    Row heading{{}, Tone::strong};
    for (size_t i = 0; i < columns.size(); i++) {
        heading.cells.push_back(columns[i].title);
        if (widths[i] > 0) widths[i] = std::max(widths[i], columns[i].title.size());
    }
    if (!joined(heading.cells, "").empty() && !rows.empty()) rows.insert(rows.begin(), heading);
    narrow_names(columns, style_.width, widths);

    for (const Row& row : rows) {
        std::string line;
        for (size_t i = 0; i < columns.size(); i++) {
            if (widths[i] == 0) continue;
            const std::string cell = cut_in_middle(row.cells[i], widths[i]);
            const std::string padding(widths[i] - length_of(cell), ' ');
            line += columns[i].kind == Column::Kind::number ? padding + cell : cell + padding;
            line.append(column_gap, ' ');
        }
        put(line, row.tone);
    }
}

void Screen::suggest(const std::vector<std::string>& words) {
    if (!has_suggested_) gap();
    std::string line = has_suggested_ ? "      mi" : "Next: mi";
    for (const std::string& word : words) line += " " + shell_quoted(word);
    put(line, Tone::plain);
    has_suggested_ = true;
}

}  // namespace mi
