#include "render/phrases.h"

#include <fmt/core.h>

#include <ctime>

#include "support/text.h"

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

std::string contents_phrase(const std::vector<Part>& contents, size_t width) {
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

void write_caveats(const Caveats& caveats, Page& page) {
    for (const std::string& note : caveats.notes) page.prose(note, Tone::alert);
    page.gap();
}

void write_privacy(const Caveats& caveats, Page& page) {
    if (caveats.privacy.empty()) return;
    page.gap();
    page.prose(caveats.privacy, Tone::alert);
}

void write_rows_left_out(uint64_t listed, uint64_t all, Page& page) {
    if (listed < all)
        page.line(fmt::format("... and {} more; see --limit", with_commas(all - listed)), Tone::faint);
}

void write_stack_borrows(const std::vector<StackBorrow>& borrows, Page& page) {
    if (borrows.empty()) return;
    const StackBorrow& first = borrows[0];
    const std::string others =
        borrows.size() > 1 ? " and " + counted(borrows.size() - 1, "other thread") : "";
    page.gap();
    page.prose(
        fmt::format("Also reached from {} [{}]{}. Stack words only borrow, so they do not count here; with "
                    "--every-edge they do.",
                    first.thread, first.via, others));
}

void write_sharing(const Size& size, Page& page) {
    if (size.deep.size > size.retained.size) {
        std::vector<std::string> keepers = size.other_roots;
        if (size.other_root_count > keepers.size()) {
            keepers.push_back(counted(size.other_root_count - keepers.size(), "more root"));
        }
        page.gap();
        page.prose(fmt::format("{} of what it reaches would stay, as that is also reached from {}.",
                               human_bytes(size.deep.size - size.retained.size),
                               keepers.empty() ? "other leaked objects" : joined(keepers, ", ")));
    }
    write_stack_borrows(size.stack_borrows, page);
}

void suggest(const std::string& command, const std::vector<std::string>& arguments, const Context& context,
             Page& page) {
    std::vector<std::string> words{command, context.file};
    words.insert(words.end(), arguments.begin(), arguments.end());
    words.insert(words.end(), context.options.begin(), context.options.end());
    page.suggest(words);
}

}  // namespace mi
