#include "questions/common/json.h"
#include "questions/tiers/tiers.h"

namespace mi {

static Json json_of(const CrossingRow& row) {
    Fields fields;
    fields.text("name", row.name).text("from", row.from).text("to", row.to);
    return fields.number("count", row.count).number("reached_from", row.reached_from).done();
}

static Json json_of(const SpanningRow& row) {
    Fields fields;
    fields.number("islands", row.islands).amount("size", row.amount).address(row.address);
    return fields.set("tiers", json_of(row.tiers)).set("fields", json_of(row.fields)).done();
}

static Json json_of(const CallRow& row) {
    Fields fields;
    fields.text("method", row.method).text("from", row.from).text("to", row.to);
    return fields.number("count", row.count).set("stack", json_of(row.stack)).done();
}

static Json json_of(const MissingSide& side) {
    Fields fields;
    fields.text("side", side.kind == MissingSide::Kind::target ? "target" : "holder")
        .text("process", side.process);
    return fields.flag("has_snapshot", side.has_snapshot).number("count", side.count).done();
}

Json json_of(const Tiers& tiers) {
    Fields fields;
    fields.number("crossings", tiers.crossings).number("islands", tiers.islands).number("calls", tiers.calls);
    if (tiers.cut) fields.text("cut", tiers.cut->name);
    if (const auto& search = tiers.search) {
        fields.set("search", Fields()
                                 .number("objects", search->objects)
                                 .number("crossings", search->crossings)
                                 .number("crossings_after_cut", search->crossings_after_cut)
                                 .done());
    }
    fields.set("fields", json_of(tiers.fields)).set("island_rows", json_of(tiers.island_rows));
    fields.set("call_rows", json_of(tiers.call_rows)).set("missing", json_of(tiers.missing));
    return fields.done();
}

}  // namespace mi
