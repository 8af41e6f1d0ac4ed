#include "questions/common/json.h"
#include "questions/list/list.h"

namespace mi {

static Json json_of(const StoredSnapshot& snapshot) {
    return Fields()
        .text("path", snapshot.path)
        .text("program", snapshot.program)
        .number("pid", snapshot.pid)
        .number("number", snapshot.number)
        .number("size", snapshot.bytes)
        .set("modified", snapshot.modified)
        .done();
}

Json json_of(const Listing& listing) {
    Fields fields;
    fields.number("count", listing.count)
        .number("size", listing.bytes)
        .set("rows", json_of(listing.snapshots));
    return fields.done();
}

Json json_of(const Pruned& pruned) {
    return Fields(json_of(pruned.deleted)).number("kept", pruned.kept).flag("dry_run", pruned.dry_run).done();
}

}  // namespace mi
