#include "questions/common/json.h"
#include "questions/leaks/leaks.h"

namespace mi {

static void add_list(const LeakList& list, Fields& fields) {
    add_rows(list, fields.amount("size", list.total).number("islands", list.islands));
}

Json json_of(const LeakRow& row) {
    return Fields()
        .number("islands", row.islands)
        .amount("size", row.amount)
        .flag("cyclic", row.cyclic)
        .set("fields", json_of(row.fields))
        .address(row.address)
        .set("stack", json_of(row.stack))
        .set("contents", json_of(row.contents))
        .text_if_any("head_type", row.head_type)
        .text_if_any("old_pointer", row.old_pointer)
        .text_if_any("reason", row.doubt)
        .done();
}

Json json_of(const HiddenLeaks& hidden) {
    return Fields().text("reason", hidden.sentence).number("size", hidden.size).done();
}

Json json_of(const Suppressed& row) {
    return Fields().text("pattern", row.pattern).amount("size", row.amount).done();
}

Json json_of(const Leaks& leaks) {
    Fields fields;
    add_list(leaks, fields);
    Fields possible;
    add_list(leaks.possible, possible);
    fields.set("possible", possible.done())
        .set("hidden", json_of(leaks.hidden))
        .text_if_any("unsure_slots", leaks.with_unsure_slots);
    fields.set("suppressed", json_of(leaks.suppressed));
    return fields.done();
}

}  // namespace mi
