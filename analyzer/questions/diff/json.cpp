#include "questions/common/json.h"
#include "questions/diff/diff.h"

namespace mi {

static Json json_of(const DiffRow& row) {
    Fields fields;
    fields.text_if_any("name", row.name).number("added", row.added).number("freed", row.freed);
    fields.set("delta", row.delta).set("sizes", row.sizes);
    if (row.rate) fields.set("rate", *row.rate);
    return fields.text_if_any("trend", trend_names[static_cast<size_t>(row.trend)]).done();
}

static Json json_of(const GrowthBranch& branch) {
    Fields fields;
    fields.number("depth", branch.depth)
        .text("name", branch.name)
        .text("via", branch.via)
        .set("delta", branch.delta);
    return fields.set("own_delta", branch.own_delta).set("own_count", branch.own_count).done();
}

static Json json_of(const GrowthSpot& spot) {
    Fields fields;
    fields.text("holder", spot.holder).set("holder_delta", spot.holder_delta).flag("leaked", spot.leaked);
    fields.text("name", spot.kind).set("delta", spot.delta).set("count", spot.count).address(spot.address);
    return fields.text("path", spot.path).set("stack", json_of(spot.stack)).done();
}

static Json json_of(const Copies& copies) {
    return Fields().text("name", copies.name).amount("size", copies.amount).text("path", copies.path).done();
}

static Json json_of(const Compared& snapshot) {
    Fields fields;
    fields.text("file", snapshot.file).number("pid", snapshot.process.pid);
    fields.number("number", snapshot.process.number).number("time", snapshot.process.time_ms);
    fields.set("heap", json_of(snapshot.heap)).set("unreachable", json_of(snapshot.leaked));
    return fields.number("mapped", snapshot.mapped).done();
}

Json json_of(const Diff& diff) {
    Fields fields;
    fields.set("suspects", json_of(diff.suspects)).flag("same_run", diff.one_run);
    fields.set("snapshots", json_of(diff.snapshots)).set("total", json_of(diff.total));
    add_rows(diff, fields);
    fields.set("tree", json_of(diff.tree))
        .set("spots", json_of(diff.spots))
        .set("copies", json_of(diff.copies));
    return fields.done();
}

}  // namespace mi
