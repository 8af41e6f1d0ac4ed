// Rules that a snapshot must keep.
#pragma once

#include "questions/common/answer.h"
#include "questions/common/caveats.h"
#include "questions/leaks/leaks.h"

namespace mi {

struct Rule {
    // `overrun` is never requested by the user: it always applies, and counts blocks instead of bytes.
    enum class Kind : uint8_t { leaked, retained, growth, overrun };
    Kind kind = Kind::leaked;
    std::string selector;  // empty for the whole heap
    uint64_t bytes = 0;
    std::optional<double> percent;  // of the baseline, in place of `bytes`
};

enum class Verdict : uint8_t { passed, unsure, failed };  // from best to worst

struct RuleResult {
    Rule::Kind kind = Rule::Kind::leaked;
    std::string selector;
    std::string what;
    int64_t found = 0;
    int64_t limit = 0;
    Verdict verdict = Verdict::passed;
    uint64_t shared = 0;  // what the selection reaches but does not retain, so that the rule cannot see it
};

// What growth is measured against.
struct Baseline {
    std::string file;
    std::map<std::string, uint64_t> sizes;  // by selector
    bool heap_whole = true;
};

struct Check {
    Verdict verdict = Verdict::passed;
    std::vector<RuleResult> rules;
    std::string baseline;
    std::vector<Suppressed> suppressed;
    std::optional<Leaks> leaks;  // if they are over their limit
};

// Both throw if the heap cannot be seen.
Baseline measure_baseline(Heap& heap, Names& names, const std::vector<Rule>& rules);
Check check(Heap& heap, Names& names, const std::vector<Rule>& rules, const Baseline& baseline,
            const std::vector<std::string>& suppressions, size_t leak_rows);

void write_text(const Check& check, const Context& context, Screen& screen);
Json json_of(const Check& check);

}  // namespace mi
