#include "questions/common/phrases.h"

#include <fmt/core.h>

#include <ctime>

#include "questions/common/closing_fields.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"

namespace mi {

std::string percent(uint64_t part, uint64_t whole) {
    if (part == 0 || whole == 0) return "0%";
    const double share = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
    if (share < 1) return "<1%";
    return share > 99 && part < whole ? ">99%" : fmt::format("{:.0f}%", share);
}

std::string bytes_or_blank(uint64_t bytes) { return bytes == 0 ? "" : human_bytes(bytes); }

std::string address_or_blank(std::optional<uint64_t> address) { return address ? hex_address(*address) : ""; }

std::string objects_and_bytes(Amount amount) {
    return counted(amount.count, "object") + ", " + human_bytes(amount.size);
}

std::string local_time(int64_t seconds) {
    const time_t time = seconds;
    tm parts{};
    char text[64] = "";
    if (localtime_r(&time, &parts) != nullptr) std::strftime(text, sizeof text, "%F %T %Z", &parts);
    return text;
}

std::string composition_phrase(const std::vector<Part>& contents, size_t width) {
    if (contents.size() == 1) return contents[0].name;
    uint64_t whole = 0;
    for (const Part& part : contents) whole += part.amount.size;
    std::string phrase;
    for (const Part& part : contents) {
        const std::string next = percent(part.amount.size, whole) + " " + part.name;
        if (!phrase.empty() && phrase.size() + 2 + next.size() > width) break;
        phrase += (phrase.empty() ? "" : ", ") + next;
    }
    return phrase;
}

void write_caveats(const Caveats& caveats, Screen& screen) {
    for (const std::string& note : caveats.notes) screen.prose(note, Tone::alert);
    screen.gap();
}

void write_privacy(const Caveats& caveats, Screen& screen) {
    if (caveats.privacy.empty()) return;
    screen.gap();
    screen.prose(caveats.privacy, Tone::alert);
}

void write_rows_left_out(uint64_t listed, uint64_t all, Screen& screen) {
    if (listed < all)
        screen.line(fmt::format("... and {} more; see --limit", with_commas(all - listed)), Tone::faint);
}

void write_stack_borrows(const std::vector<StackBorrow>& borrows, Screen& screen) {
    if (borrows.empty()) return;
    const StackBorrow& first = borrows[0];
    const std::string others =
        borrows.size() > 1 ? " and " + counted(borrows.size() - 1, "other thread") : "";
    screen.gap();
    screen.prose(fmt::format(
        "Also reached from {} [{}]{}. Stack words only borrow, so they do not count here; with "
        "--every-edge they do.",
        first.thread, first.via.size() > screen.width() ? without_template_arguments(first.via) : first.via,
        others));
}

size_t room_beside(size_t figures_width, const Screen& screen) {
    return screen.width() - std::min(screen.width(), figures_width);
}

void add_closing_fields(const std::vector<std::string>& fields, size_t figures, std::vector<Row>& rows) {
    if (fields.empty()) return;
    rows.push_back({std::vector<std::string>(figures)});
    rows.back().cells.push_back("  closed by " + joined(first_closing_fields(fields), ", "));
}

std::string with_place(const std::string& name, const std::string& via, bool via_is_field) {
    if (via.empty()) return name;
    const bool is_type = name.find(" from ") == std::string::npos && !name.ends_with(')');
    if (!via_is_field || !is_type) return name + " [" + via + "]";
    return joined_path(name, via);
}

void suggest(const std::string& command, const std::vector<std::string>& arguments, const Context& context,
             Screen& screen) {
    std::vector<std::string> words{command, context.file};
    words.insert(words.end(), arguments.begin(), arguments.end());
    words.insert(words.end(), context.options.begin(), context.options.end());
    screen.suggest(words);
}

}  // namespace mi
