#include "support/text.h"
#include "questions/check/check.h"
#include "questions/common/phrases.h"
#include "questions/diff/growth_sentences.h"

namespace mi {
namespace {

using Kind = Column::Kind;

// A budget on one root of a joint holder would pass however much that holder grows.
void write_blind_spots(const Check& check, Screen& screen) {
    for (const RuleResult& rule : check.rules) {
        const auto counted_or_allowed = static_cast<uint64_t>(std::max(rule.found, rule.limit));
        if (rule.verdict != Verdict::passed || rule.shared <= counted_or_allowed) continue;
        screen.gap();
        screen.prose(
            fmt::format("The rule does not count {} that {} shares with other owners. To limit that too, "
                        "select the whole "
                        "holder as `mi top` prints it, such as 'root:g_left + g_right'.",
                        human_bytes(rule.shared), rule.selector));
    }
}

}  // namespace

void write_text(const Check& check, const Context& context, Screen& screen) {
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
    screen.table({{"Result", Kind::text}, {"Found"}, {"Limit"}, {"Rule", Kind::name}}, rows);
    write_blind_spots(check, screen);
    if (check.leaks || !check.suppressed.empty()) screen.gap();
    if (check.leaks) {
        write_text(*check.leaks, context, screen);
    } else {
        write_suppressed(check.suppressed, screen);
    }
    for (const RuleResult& rule : check.rules) {
        if (rule.verdict == Verdict::passed || rule.kind == Rule::Kind::leaked) continue;
        if (rule.kind == Rule::Kind::retained) suggest("tree", {rule.selector}, context, screen);
        if (rule.kind != Rule::Kind::growth) continue;
        Context from_baseline = context;
        from_baseline.file = check.baseline;
        suggest("diff", {context.file}, from_baseline, screen);
        break;
    }
}

}  // namespace mi
