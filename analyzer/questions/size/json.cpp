#include "questions/common/json.h"
#include "questions/size/size.h"

namespace mi {

Json json_of(const Size& size) {
    Fields fields;
    fields.amount("shallow", size.shallow).number("used", size.used).number("allocated", size.allocated);
    fields.number("deep", size.deep.size)
        .number("deep_count", size.deep.count)
        .number("deep_mapped", size.mapped_deep);
    fields.number("retained", size.retained.size)
        .number("retained_count", size.retained.count)
        .number("retained_mapped", size.mapped_retained);
    fields.set("perhaps_retained", json_of(size.perhaps_retained))
        .set("unreachable", json_of(size.leaked))
        .set("other_roots", json_of(size.other_roots))
        .number("other_root_count", size.other_root_count)
        .set("stack_borrows", json_of(size.stack_borrows));
    return fields.done();
}

}  // namespace mi
