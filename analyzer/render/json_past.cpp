#include "render/json_past.h"

namespace mi {
namespace {

Fields fields_of(const CallFrame& site) {
    Fields fields;
    fields.text("name", site.function).text_if_any("location", site.location).text("module", site.module);
    return fields;
}

Json peak_json(const Past& past) {
    Json sites = Json::array();
    for (const PeakSite& row : past.peak_sites)
        sites.push_back(fields_of(row.site).amount("size", row.amount).done());
    return Fields()
        .number("size", past.peak)
        .number("time", past.peak_time)
        .flag("estimated", !past.is_at_peak)
        .set("sites", sites)
        .done();
}

Json holder_json(const HolderAges& row) {
    Fields fields;
    fields.text("name", row.name).number("held", row.held).set("by_age", row.by_quarter);
    if (row.trend == Trend::steady) fields.set("rate", row.rate);
    return fields
        .text("trend", row.trend != Trend::unknown ? trend_names[static_cast<size_t>(row.trend)] : "unknown")
        .done();
}

}  // namespace

void add(const Past& past, Fields& fields) {
    fields.flag("recorded", past.missing.empty()).text_if_any("missing", past.missing + past.missing_ages);
    if (!past.missing.empty()) return;
    Json sites = Json::array(), holders = Json::array();
    for (const BusySite& row : past.sites) {
        sites.push_back(fields_of(row.site)
                            .number("allocations", row.all.count)
                            .number("allocated", row.all.bytes)
                            .number("short_lived", row.short_lived.count)
                            .number("samples", row.samples)
                            .flag("estimated", true)
                            .done());
    }
    for (const HolderAges& row : past.holders) holders.push_back(holder_json(row));
    fields.number("duration", past.duration)
        .number("size", past.size)
        .set("timeline", past.timeline)
        .set("peak", peak_json(past))
        .number("allocations", past.allocated.count)
        .number("allocated", past.allocated.bytes)
        .number("samples", past.samples)
        .set("sites", sites)
        .set("holders", holders);
}

}  // namespace mi
