#include "support/text.h"
#include <fmt/core.h>
#include <set>
#include "questions/common/phrases.h"
#include "questions/why/why.h"

namespace mi {
namespace {

using Kind = Column::Kind;

// A path that joins one above it stops there.
void add_path(const Path& path, bool from_root, std::set<Node>& printed, std::vector<Row>& rows) {
    const bool joins_later = path.like.count == 0;
    for (const Step& step : path.steps) {
        const bool is_first = &step == path.steps.data(), is_last = &step == &path.steps.back();
        std::string text = is_first ? "" : "  → ";
        if (step.count > 1) text += "chain of " + with_commas(step.count) + " x ";
        const bool known = step.address && !printed.insert(step.node).second;
        const bool stops = known && joins_later && !is_last;
        text +=
            is_last || stops ? step.name : with_place(step.name, (&step + 1)->via, (&step + 1)->via_is_field);
        if (!is_last && !stops && (&step + 1)->reason.is_from_code())
            text += " (" + (&step + 1)->reason.text() + ")";
        if (is_first && !from_root) text += ", the head of an island";
        rows.push_back(
            {{human_bytes(step.retained), address_or_blank(step.address), text + (stops ? ", as above" : "")},
             is_first ? Tone::strong : Tone::plain});
        if (stops) break;
    }
    if (path.like_threads > 0)
        rows.push_back(
            {{"", "", "  " + counted(path.like_threads, "more thread") + " hold it likewise"}, Tone::faint});
    if (path.like.count > 1) {
        rows.push_back({{"", "", "  paths like this lead to " + objects_and_bytes(path.like)}, Tone::faint});
    }
}

// Returns how many it wrote: at least one, and no more than fit in `most_rows`.
size_t write_paths(const std::vector<Path>& paths, bool from_root, size_t most_rows, Screen& screen) {
    std::vector<Row> rows;
    std::set<Node> printed;
    size_t written = 0;
    for (; written < paths.size(); written++) {
        const size_t before = rows.size();
        add_path(paths[written], from_root, printed, rows);
        if (written == 0 || rows.size() <= most_rows) continue;
        rows.resize(before);
        break;
    }
    screen.gap();
    screen.table({{"Retains"}, {"Address", Kind::text}, {"Path", Kind::name}}, rows);
    return written;
}

}  // namespace

void write_text(const Why& why, const Context& context, Screen& screen) {
    if (why.paths.empty() && why.island_paths.empty())
        return screen.prose("That variable points at no object.");
    const Amount live{why.selected.count - why.leaked.count, why.selected.size - why.leaked.size};
    const bool has_two_tables = !why.paths.empty() && !why.island_paths.empty();
    const size_t most_rows = !context.one_screen ? SIZE_MAX : has_two_tables ? 8 : 20;
    if (!why.paths.empty()) {
        const std::string by = counted(why.root_count, "root");
        const bool only_roots =
            std::ranges::all_of(why.paths, [](const Path& path) { return path.steps.size() == 1; });
        if (only_roots) {
            screen.prose("A root needs nothing to hold it. `mi tree` shows what it holds.");
        } else {
            screen.prose(live.count > 0 ? fmt::format("{}, held by {}.", objects_and_bytes(live), by)
                                        : "Held by " + by + ".");
        }
        write_rows_left_out(write_paths(why.paths, true, most_rows, screen), why.path_count, screen);
        write_stack_borrows(why.stack_borrows, screen);
    }
    if (why.leaked.count > 0) {
        screen.gap();
        screen.prose(
            fmt::format("{}, {}: no root that the snapshot saw leads there.", objects_and_bytes(why.leaked),
                        context.caveats.leaks_certain ? "leaked" : "possibly leaked"),
            Tone::alert);
        write_rows_left_out(write_paths(why.island_paths, false, most_rows, screen), why.island_path_count,
                            screen);
        suggest("leaks", {}, context, screen);
    } else if (const Step& end = why.paths[0].steps.back(); end.address && live.count <= 1) {
        suggest(end.retained > live.size ? "tree" : "show", {hex_address(*end.address)}, context, screen);
    }
}

}  // namespace mi
