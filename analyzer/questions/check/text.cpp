#include "support/text.h"
#include "questions/check/check.h"
#include "questions/common/phrases.h"
#include "questions/diff/growth_sentences.h"

namespace mi {
namespace {

using Kind = Column::Kind;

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
