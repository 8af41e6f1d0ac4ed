#include "snapshot/history.h"

#include "format/schema.h"
#include "snapshot/element.h"
#include "support/error.h"

namespace mi {
namespace {

// A process that allocates 10 GB a second for ten years stays below this, and so must the sum of all stacks.
constexpr uint64_t most_ever = uint64_t{1} << 62;

format::SampledRecord sampled_in(const Element& element, size_t stack_count) {
    const format::Estimate all{element.number("count", most_ever), element.number("n", most_ever)};
    const auto part = [&](const char* count, const char* bytes) {
        return format::Estimate{element.has(count) ? element.number(count, all.count) : 0,
                                element.has(bytes) ? element.number(bytes, all.bytes) : 0};
    };
    return {element.has("s") ? element.index("s", stack_count) : 0,
            element.number("samples"),
            all,
            part("short-count", "short-n"),
            part("live-count", "live-n"),
            part("peak-count", "peak-n"),
            element.has("gone-samples") ? element.number("gone-samples") : 0,
            element.has("gone-n") ? element.number("gone-n", all.bytes) : 0};
}

}  // namespace

void History::add(const Element& element, size_t stack_count) {
    constexpr uint64_t longest_life = uint64_t{1} << 44;
    const std::string_view name = element.name();
    const auto check = [name](bool is_in_place) {
        if (!is_in_place) throw Error("<{}> is out of order, or there are too many", name);
    };
    check(is_recorded == (name != "life"));
    element.expect_leaf(name == "life" || name == "birth" || name == "moment" ? name : "sampled");
    if (name == "life") {
        is_recorded = true;
        duration = element.number("time", longest_life);
        peak = element.number("peak");
        peak_time = element.number("peak-time", duration);
        midway = element.number("midway", duration);
    } else if (name == "birth") {
        const uint64_t time = element.number("time", duration);
        check(births.size() < format::birth_modulus && (births.empty() || births.back() <= time));
        births.push_back(time);
    } else if (name == "moment") {
        const uint64_t time = element.number("time", duration);
        check(moments.size() < format::most_moments && (moments.empty() || moments.back().time <= time));
        moments.push_back({time, element.number("high"), element.number("n")});
    } else {
        check(stacks.size() < format::most_sampled_stacks);
        stacks.push_back(sampled_in(element, stack_count));
    }
}

}  // namespace mi
