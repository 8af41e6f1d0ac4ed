#include "questions/common/json.h"

namespace mi {

Json json_of(Amount amount) { return Fields().amount("size", amount).done(); }

Json json_of(const Part& part) { return Fields().text("name", part.name).amount("size", part.amount).done(); }

Json json_of(const CallFrame& frame) {
    return Fields()
        .text("function", frame.function)
        .text_if_any("location", frame.location)
        .text("module", frame.module)
        .flag("inlined", frame.inlined)
        .done();
}

Json json_of(const StackBorrow& borrow) {
    return Fields()
        .text("thread", borrow.thread)
        .text("via", borrow.via)
        .number("words", borrow.words)
        .done();
}

void add_reason(const Reason& reason, Json& object) {
    object["strength"] = name_of(strength_of(reason.rule));
    object["reason"] = reason.text();
}

Json with_caveats(Json answer, const Caveats& caveats) {
    return Fields(std::move(answer))
        .flag("heap_visible", caveats.heap_visible)
        .flag("leaks_certain", caveats.leaks_certain && caveats.leaks_complete)
        .set("warnings", caveats.all_notes())
        .done();
}

std::string json_text(const Json& answer) {
    return answer.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace mi
