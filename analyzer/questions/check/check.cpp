#include "questions/check/check.h"

#include "heap/selectors.h"
#include "questions/size/size.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

Caveats require_visible(const Heap& heap) {
    Caveats caveats = find_caveats(heap);
    if (!caveats.heap_visible)
        throw Error("{}: nothing can be checked. {}", heap.snapshot().path, joined(caveats.notes, " "));
    return caveats;
}

// The whole heap includes its leaks, or losing memory would pass for saving it.
uint64_t measure(Heap& heap, Names& names, const std::string& selector) {
    if (selector.empty()) return heap.amount(Bits(heap.node_count(), true)).size;
    try {
        return heap.amount(retained_nodes(heap, select_nodes(heap, names, {selector}))).size;
    } catch (const Error& error) {
        throw Error("{}: {}", heap.snapshot().path, error.what());
    }
}

uint64_t shared_bytes(Heap& heap, Names& names, const std::string& selector) {
    const Size size = reach_of(heap, names, select_nodes(heap, names, {selector}), nullptr, {});
    return size.deep.size - size.retained.size;
}

int64_t capped(double bytes) {
    constexpr double most = 0x1p62;
    return static_cast<int64_t>(std::min(bytes, most));
}

int64_t count_overruns(const Snapshot& snapshot) {
    double blocks = 0;
    for (const Gap& gap : snapshot.gaps)
        blocks += gap.kind == Gap::Kind::overrun ? static_cast<double>(gap.amount) : 0;
    return capped(blocks);
}

}  // namespace

Baseline measure_baseline(Heap& heap, Names& names, const std::vector<Rule>& rules) {
    Baseline baseline{heap.snapshot().path, {}, require_visible(heap).heap_whole};
    for (const Rule& rule : rules) {
        if (rule.kind == Rule::Kind::growth)
            baseline.sizes[rule.selector] = measure(heap, names, rule.selector);
    }
    return baseline;
}

Check check(Heap& heap, Names& names, const std::vector<Rule>& rules, const Baseline& baseline,
            const std::vector<std::string>& suppressions, size_t leak_rows) {
    const Caveats caveats = require_visible(heap);
    Check answer;
    answer.baseline = baseline.file;
    for (const Rule& rule : rules) {
        RuleResult result{rule.kind, rule.selector, "", 0, capped(static_cast<double>(rule.bytes))};
        // Blocks that cannot be seen may break any rule.
        if (!caveats.heap_whole) result.verdict = Verdict::unsure;
        Verdict if_over = Verdict::failed;
        if (rule.kind == Rule::Kind::leaked) {
            Leaks leaks = find_leaks(heap, names, leak_rows, suppressions);
            uint64_t at_most = leaks.total.size + leaks.possible.total.size;
            for (const HiddenLeaks& hidden : leaks.hidden) at_most += hidden.size;
            const bool is_open = leaks.total.size <= rule.bytes && at_most > rule.bytes;
            result.what = !is_open                ? "leaked"
                          : !leaks.hidden.empty() ? "leaked at most"
                          : leaks.total.size == 0 ? "possibly leaked"
                                                  : "leaked, or possibly so";
            result.found = static_cast<int64_t>(is_open ? at_most : leaks.total.size);
            if (is_open) if_over = Verdict::unsure;
            answer.suppressed = leaks.suppressed;
            if (result.found > result.limit) answer.leaks = std::move(leaks);
        } else {
            result.what = rule.selector.empty() ? "the heap" : rule.selector;
            result.found = static_cast<int64_t>(measure(heap, names, rule.selector));
            if (!rule.selector.empty()) result.shared = shared_bytes(heap, names, rule.selector);
        }
        if (rule.kind == Rule::Kind::retained) result.what = "retained by " + result.what;
        if (rule.kind == Rule::Kind::growth) {
            const uint64_t before = baseline.sizes.at(rule.selector);
            if (!caveats.heap_whole || !baseline.heap_whole) result.verdict = if_over = Verdict::unsure;
            result.found -= static_cast<int64_t>(before);
            result.what = fmt::format("growth of {} from {}", result.what, human_bytes(before));
            if (rule.percent) {
                result.limit = capped(static_cast<double>(before) * *rule.percent / 100);
                result.what += fmt::format(", at most {:g}%", *rule.percent);
            }
        }
        if (result.found > result.limit) result.verdict = if_over;
        answer.verdict = std::max(answer.verdict, result.verdict);
        answer.rules.push_back(std::move(result));
    }
    if (const int64_t overruns = count_overruns(heap.snapshot()); overruns > 0) {
        answer.rules.push_back(
            {Rule::Kind::overrun, "", "blocks written past their end", overruns, 0, Verdict::failed});
        answer.verdict = Verdict::failed;
    }
    return answer;
}

}  // namespace mi
