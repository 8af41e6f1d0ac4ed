#include "questions/common/json.h"
#include "questions/history/history.h"

namespace mi {

static Fields fields_of(const CallFrame& site) {
    Fields fields;
    fields.text("name", site.function).text_if_any("location", site.location).text("module", site.module);
    return fields;
}

static Json peak_json(const HistoryReview& review) {
    Json sites = Json::array();
    for (const PeakSite& row : review.peak_sites)
        sites.push_back(fields_of(row.site).amount("size", row.amount).done());
    return Fields()
        .number("size", review.peak)
        .number("time", review.peak_time)
        .flag("estimated", !review.is_at_peak)
        .set("sites", sites)
        .done();
}

static Json holder_json(const HolderAges& row) {
    Fields fields;
    fields.text("name", row.name).number("held", row.held).set("by_age", row.by_quarter);
    if (row.trend == Trend::steady) fields.set("rate", row.rate);
    return fields
        .text("trend", row.trend != Trend::unknown ? trend_names[static_cast<size_t>(row.trend)] : "unknown")
        .done();
}

Json json_of(const HistoryReview& review) {
    Fields fields;
    fields.flag("recorded", review.missing.empty())
        .text_if_any("missing", review.missing + review.missing_ages);
    if (!review.missing.empty()) return fields.done();
    Json sites = Json::array(), holders = Json::array();
    for (const BusySite& row : review.sites) {
        sites.push_back(fields_of(row.site)
                            .number("allocations", row.all.count)
                            .number("allocated", row.all.bytes)
                            .number("short_lived", row.short_lived.count)
                            .number("samples", row.samples)
                            .flag("estimated", true)
                            .done());
    }
    for (const HolderAges& row : review.holders) holders.push_back(holder_json(row));
    fields.number("duration", review.duration)
        .number("size", review.size)
        .set("timeline", review.timeline)
        .set("peak", peak_json(review))
        .number("allocations", review.allocated.count)
        .number("allocated", review.allocated.bytes)
        .number("samples", review.samples)
        .set("sites", sites)
        .set("holders", holders);
    return fields.done();
}

}  // namespace mi
