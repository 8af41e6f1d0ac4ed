#include "questions/common/json.h"
#include "questions/layout/layout.h"

namespace mi {

static Json json_of(const LayoutRow& row) {
    return Fields()
        .number("offset", row.offset)
        .number("size", row.size)
        .number("bits", row.bits)
        .flag("hole", row.name.empty())
        .text("name", row.name)
        .text("type", row.type)
        .done();
}

static Json json_of(const LayoutEstimate& estimate) {
    Fields fields;
    fields.text("name", estimate.name).flag("current", estimate.is_current).number("size", estimate.size);
    return fields.number("instances", estimate.instances).number("heap", estimate.heap).done();
}

Json json_of(const Layout& layout) {
    Fields fields;
    fields.text("name", layout.name)
        .number("size", layout.size)
        .number("alignment", layout.alignment)
        .number("holes", layout.holes);
    fields.number("instances", layout.instances)
        .number("blocks", layout.blocks)
        .number("rounding", layout.rounding)
        .set("rows", json_of(layout.rows));
    if (!layout.estimates.empty()) fields.set("estimates", json_of(layout.estimates));
    if (layout.better)
        fields.set("reordered", Fields()
                                    .number("size", layout.better->size)
                                    .set("fields", json_of(layout.better->fields))
                                    .done());
    return fields.done();
}

}  // namespace mi
