#include "questions/common/json.h"
#include "questions/why/why.h"

namespace mi {

static Json json_of(const Step& step) {
    return Fields()
        .text("name", step.name)
        .text("via", step.via)
        .address(step.address)
        .number("count", step.count)
        .number("retained", step.retained)
        .done();
}

static Json json_of(const Path& path) {
    Json steps = json_of(path.steps);
    for (size_t index = 1; index < path.steps.size(); index++)
        add_reason(path.steps[index].reason, steps[index]);
    if (path.like_threads > 0) steps.front()["like_threads"] = path.like_threads;
    steps.back()["like"] = json_of(path.like);
    return steps;
}

Json json_of(const Why& why) {
    Fields fields;
    fields.amount("size", why.selected)
        .number("root_count", why.root_count)
        .set("paths", json_of(why.paths))
        .number("path_count", why.path_count)
        .set("unreachable", json_of(why.leaked))
        .set("island_paths", json_of(why.island_paths))
        .number("island_path_count", why.island_path_count)
        .set("stack_borrows", json_of(why.stack_borrows));
    return fields.done();
}

}  // namespace mi
