#include "questions/common/json.h"
#include "questions/cycles/cycles.h"

namespace mi {

static Json json_of(const CycleRow& row) {
    return Fields()
        .number("cycles", row.cycles)
        .amount("shallow", row.shallow)
        .number("retained", row.retained)
        .number("entries", row.entries)
        .flag("leaked", row.leaked)
        .address(row.address)
        .set("fields", json_of(row.fields))
        .set("contents", json_of(row.contents))
        .done();
}

Json json_of(const Cycles& cycles) {
    Fields fields;
    add_rows(cycles, fields.number("cycles", cycles.cycles));
    return fields.done();
}

}  // namespace mi
