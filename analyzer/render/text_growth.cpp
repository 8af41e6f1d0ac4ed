// `mi diff` and `mi check`.
#include <fmt/core.h>

#include "queries/growth_sentences.h"
#include "queries/leading_fields.h"
#include "render/phrases.h"
#include "support/text.h"

namespace mi {
namespace {

using Kind = Column::Kind;

std::string signed_count(int64_t count) {
    return count == 0 ? "" : (count > 0 ? "+" : "-") + with_commas(std::abs(count));
}

void write_heading(const Diff& diff, Page& page) {
    const Process &first = diff.snapshots.front().process, &last = diff.snapshots.back().process;
    const size_t count = diff.snapshots.size();
    if (diff.one_run) {
        const std::string numbers =
            count <= 2 ? fmt::format("{} and {}", first.number, last.number)
                       : fmt::format("{} to {} ({} compared)", first.number, last.number, count);
        // Those that `-o` has named, and cores, all have the number 1.
        if (first.number >= last.number)
            return page.line(fmt::format("{}, pid {}, {} snapshots", last.program, last.pid, count));
        return page.line(fmt::format("{}, pid {}, snapshots {}", last.program, last.pid, numbers));
    }
    page.prose(
        fmt::format("From {} (pid {}) to {} (pid {}). These are different runs, so only names are compared: "
                    "objects that were replaced or moved cannot be told from others.",
                    first.program, first.pid, last.program, last.pid));
}

void write_rows(const Diff& diff, Page& page) {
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
    page.table({{"Growth"},
                {diff.one_run ? "Added" : "More"},
                {diff.one_run ? "Freed" : "Fewer"},
                {"Now"},
                {"Trend", Kind::text},
                {"Rate"},
                {titles[static_cast<size_t>(diff.grouping)], Kind::name}},
               rows);
}

void write_tree(const std::vector<GrowthBranch>& tree, Page& page) {
    std::vector<Row> rows;
    rows.reserve(tree.size());
    for (const GrowthBranch& branch : tree) {
        rows.push_back(
            {{signed_bytes(branch.delta), branch.own_delta != 0 ? signed_bytes(branch.own_delta) : "",
              signed_count(branch.own_count),
              std::string(size_t{branch.depth} * 2, ' ') + after_field(branch.via, branch.name)},
             branch.depth == 0 ? Tone::strong : Tone::plain});
    }
    page.table({{"Growth"}, {"Own"}, {"Objects"}, {"Where: what retains what", Kind::name}}, rows);
}

void write_example(const GrowthSpot& spot, Page& page) {
    constexpr size_t most_frames = 4;
    std::vector<std::string> frames;
    for (size_t i = 0; i < std::min(spot.stack.size(), most_frames); i++)
        frames.push_back(spot.stack[i].text());
    if (!spot.path.empty() && !spot.path_is_expression) page.prose("Held through " + spot.path);
    if (!frames.empty()) page.prose("Allocated by " + joined(frames, " ← "));
}

}  // namespace

void write_text(const Diff& diff, const Context& context, Page& page) {
    write_heading(diff, page);
    page.gap();
    for (const std::string& sentence : diff.suspects) page.prose(sentence);
    page.gap();
    if (diff.rows.empty())
        return page.prose(diff.one_run ? "No object was added or freed." : "No row differs.");
    write_rows(diff, page);
    page.gap();
    write_tree(diff.tree, page);
    if (diff.spots.empty()) return;
    const GrowthSpot& spot = diff.spots[0];
    page.gap();
    write_example(spot, page);
    if (!spot.leaked) suggest("why", {hex_address(spot.address)}, context, page);
    if (diff.snapshots.back().leaked.size > diff.snapshots.front().leaked.size)
        suggest("leaks", {}, context, page);
}

void write_text(const Check& check, const Context& context, Page& page) {
    std::vector<Row> rows;
    for (const RuleResult& rule : check.rules) {
        constexpr const char* verdicts[] = {"ok", "UNSURE", "FAILED"};
        // Rounding must not make a figure look like the limit that it breaks.
        const bool looks_equal =
            rule.found > rule.limit && human_bytes(rule.found) == human_bytes(rule.limit);
        const auto bytes = [&](int64_t value) {
            if (rule.kind == Rule::Kind::overrun) return with_commas(value);
            return looks_equal ? with_commas(value) + " B"
                   : value < 0 ? signed_bytes(value)
                               : human_bytes(value);
        };
        rows.push_back(
            {{verdicts[static_cast<size_t>(rule.verdict)], bytes(rule.found), bytes(rule.limit), rule.what},
             rule.verdict == Verdict::passed ? Tone::plain : Tone::alert});
    }
    page.table({{"Result", Kind::text}, {"Found"}, {"Limit"}, {"Rule", Kind::name}}, rows);
    if (check.leaks || !check.suppressed.empty()) page.gap();
    if (check.leaks) {
        write_text(*check.leaks, context, page);
    } else {
        write_suppressed(check.suppressed, page);
    }
    for (const RuleResult& rule : check.rules) {
        if (rule.verdict == Verdict::passed || rule.kind == Rule::Kind::leaked) continue;
        if (rule.kind == Rule::Kind::retained) suggest("tree", {rule.selector}, context, page);
        if (rule.kind != Rule::Kind::growth) continue;
        Context from_baseline = context;
        from_baseline.file = check.baseline;
        suggest("diff", {context.file}, from_baseline, page);
        break;
    }
}

}  // namespace mi
