#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/leading_fields.h"
#include "questions/common/phrases.h"
#include "questions/diff/diff.h"
#include "questions/diff/growth_sentences.h"
#include "questions/top/holders.h"

namespace mi {
namespace {

using Kind = Column::Kind;

std::string signed_count(int64_t count) {
    return count == 0 ? "" : (count > 0 ? "+" : "-") + with_commas(std::abs(count));
}

void write_heading(const Diff& diff, Screen& screen) {
    const Process &first = diff.snapshots.front().process, &last = diff.snapshots.back().process;
    const size_t count = diff.snapshots.size();
    if (diff.one_run) {
        const std::string numbers =
            count <= 2 ? fmt::format("{} and {}", first.number, last.number)
                       : fmt::format("{} to {} ({} compared)", first.number, last.number, count);
        // Those that `-o` has named, and cores, all have the number 1.
        if (first.number >= last.number)
            return screen.line(fmt::format("{}, pid {}, {} snapshots", last.program, last.pid, count));
        return screen.line(fmt::format("{}, pid {}, snapshots {}", last.program, last.pid, numbers));
    }
    screen.prose(
        fmt::format("From {} (pid {}) to {} (pid {}). These are different runs, so only names are compared: "
                    "objects that were replaced or moved cannot be told from others.",
                    first.program, first.pid, last.program, last.pid));
}

// Without births, an object that has moved to another row cannot be told from a new one.
bool can_tell_objects(const Diff& diff) {
    return diff.one_run && !diff.snapshots.back().process.is_from_outside();
}

void write_rows(const Diff& diff, Screen& screen) {
    constexpr const char* titles[] = {"Holder", "Type", "Site"};
    std::vector<Row> rows;
    DiffRow rest = diff.total;
    for (const DiffRow& row : diff.rows) {
        const bool has_rate = row.trend == Trend::steady && row.rate;
        rows.push_back({{signed_bytes(row.delta), with_commas(row.added), with_commas(row.freed),
                         human_bytes(row.sizes.back()), trend_names[static_cast<size_t>(row.trend)],
                         has_rate ? bytes_per_time(*row.rate) : "", row.name},
                        row.name == leaked_holder ? Tone::alert : Tone::plain});
        rest.delta -= row.delta;
        rest.added -= row.added;
        rest.freed -= row.freed;
    }
    if (diff.row_count > diff.rows.size()) {
        rows.push_back(
            {{signed_bytes(rest.delta), with_commas(rest.added), with_commas(rest.freed), "", "", "",
              fmt::format("... {} more; see --limit", with_commas(diff.row_count - diff.rows.size()))},
             Tone::faint});
    }
    const bool knows_objects = can_tell_objects(diff);
    screen.table({{"Growth"},
                  {knows_objects ? "Added" : "More"},
                  {knows_objects ? "Freed" : "Fewer"},
                  {"Now"},
                  {"Trend", Kind::text},
                  {"Rate"},
                  {titles[static_cast<size_t>(diff.grouping)], Kind::name}},
                 rows);
}

void write_tree(const std::vector<GrowthBranch>& tree, Screen& screen) {
    std::vector<Row> rows;
    rows.reserve(tree.size());
    for (const GrowthBranch& branch : tree) {
        rows.push_back(
            {{signed_bytes(branch.delta), branch.own_delta != 0 ? signed_bytes(branch.own_delta) : "",
              signed_count(branch.own_count),
              std::string(size_t{branch.depth} * 2, ' ') + after_field(branch.via, branch.name)},
             branch.depth == 0 ? Tone::strong : Tone::plain});
    }
    screen.table({{"Growth"}, {"Own"}, {"Objects"}, {"Where: what retains what", Kind::name}}, rows);
}

void write_example(const GrowthSpot& spot, Screen& screen) {
    constexpr size_t most_frames = 4;
    std::vector<std::string> frames;
    for (size_t i = 0; i < std::min(spot.stack.size(), most_frames); i++)
        frames.push_back(spot.stack[i].text());
    if (!spot.path.empty() && !spot.path_is_expression) screen.prose("Held through " + spot.path);
    if (!frames.empty()) screen.prose("Allocated by " + joined(frames, " ← "));
}

}  // namespace

void write_text(const Diff& diff, const Context& context, Screen& screen) {
    write_heading(diff, screen);
    screen.gap();
    for (const std::string& sentence : diff.suspects) screen.prose(sentence);
    screen.gap();
    if (diff.rows.empty())
        return screen.prose(can_tell_objects(diff) ? "No object was added or freed." : "No row differs.");
    write_rows(diff, screen);
    screen.gap();
    write_tree(diff.tree, screen);
    if (diff.spots.empty()) return;
    const GrowthSpot& spot = diff.spots[0];
    screen.gap();
    write_example(spot, screen);
    if (!spot.leaked) suggest("why", {hex_address(spot.address)}, context, screen);
    if (diff.snapshots.back().leaked.size > diff.snapshots.front().leaked.size)
        suggest("leaks", {}, context, screen);
}

}  // namespace mi
