#include "questions/common/json.h"
#include "questions/tree/tree.h"

namespace mi {

static Json json_of(const TreeRow& row) {
    constexpr const char* kinds[] = {"holder", "field", "objects", "rest"};
    return Fields()
        .number("depth", row.depth)
        .text("kind", kinds[static_cast<size_t>(row.kind)])
        .text("name", row.name)
        .text("via", row.via)
        .address(row.address)
        .amount("shallow", row.own)
        .set("total", json_of(row.total))
        .number("mapped", row.mapped)
        .done();
}

Json json_of(const Tree& tree) {
    Fields fields;
    fields.set("rows", json_of(tree.rows));
    return fields.done();
}

}  // namespace mi
