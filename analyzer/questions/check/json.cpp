#include "questions/common/json.h"
#include "questions/check/check.h"

namespace mi {

static Json json_of(Verdict verdict) {
    constexpr const char* verdicts[] = {"passed", "unsure", "failed"};
    return verdicts[static_cast<size_t>(verdict)];
}

static Json json_of(const RuleResult& rule) {
    constexpr const char* kinds[] = {"leaked", "retained", "growth", "overrun"};
    Fields fields;
    fields.text("kind", kinds[static_cast<size_t>(rule.kind)]).text_if_any("selector", rule.selector);
    if (!rule.selector.empty()) fields.set("shared", rule.shared);
    return fields.set("found", rule.found)
        .set("limit", rule.limit)
        .set("verdict", json_of(rule.verdict))
        .done();
}

Json json_of(const Check& check) {
    Fields fields;
    fields.set("verdict", json_of(check.verdict)).set("rules", json_of(check.rules));
    fields.set("suppressed", json_of(check.suppressed));
    if (!check.leaks) return fields.done();
    fields.set("leaks", json_of(check.leaks->rows)).set("possible", json_of(check.leaks->possible.rows));
    fields.set("hidden", json_of(check.leaks->hidden));
    return fields.done();
}

}  // namespace mi
