#include "questions/common/json.h"
#include "questions/top/holders.h"
#include "questions/top/top.h"

namespace mi {

static Json json_of(const TopRow& row) {
    Fields fields;
    fields.text("name", row.name).address(row.address).text_if_any("location", row.location);
    if (row.address) fields.flag("leaked", row.leaked);
    fields.text_if_any("kind", row.category).number_if_any("used", row.used);
    return fields.amount("shallow", row.shallow)
        .number("retained", row.retained)
        .number("mapped", row.mapped)
        .done();
}

Json json_of(const HolderRow& row) {
    return Fields()
        .text("name", row.name)
        .set("roots", json_of(row.roots))
        .amount("held", row.held)
        .number("mapped", row.mapped)
        .set("contents", json_of(row.contents))
        .done();
}

Json json_of(const TopHolders& top) {
    Fields fields;
    add_rows(top, fields.amount("held", top.total));
    return fields.done();
}

Json json_of(const Top& top) {
    Fields fields;
    add_rows(top, fields);
    return fields.done();
}

}  // namespace mi
