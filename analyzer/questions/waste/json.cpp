#include "questions/common/json.h"
#include "questions/waste/waste.h"

namespace mi {

static Json json_of(const WasteRow& row) {
    return Fields()
        .text("kind", waste_kinds[static_cast<size_t>(row.kind)])
        .text("name", row.name)
        .number("saving", row.saving)
        .number("count", row.count)
        .text("owner", row.owner)
        .text("change", row.change)
        .text_if_any("value", row.example)
        .number_if_any("value_count", row.example.empty() ? std::nullopt : std::optional(row.example_count))
        .done();
}

Json json_of(const Waste& waste) {
    Fields fields;
    add_rows(waste, fields.number("live", waste.live).number("typed", waste.typed));
    return fields.done();
}

}  // namespace mi
