#include "questions/common/json.h"
#include "questions/show/show.h"

namespace mi {

static Json json_of(const Link& link) {
    Json object = Fields()
                      .text("name", link.name)
                      .address(link.address)
                      .text("via", link.via)
                      .number("into", link.into)
                      .number("retained", link.retained)
                      .number_if_any("length", link.length)
                      .text_if_any("ignored_as", link.ignored_as)
                      .done();
    if (link.reason) add_reason(*link.reason, object);
    return object;
}

static Json json_of(const Links& links) {
    return Fields().number("count", links.count).set("rows", json_of(links.listed)).done();
}

static Json json_of(const ValueLine& line) {
    return Fields().text("name", line.name).text("value", line.text).number("depth", line.depth).done();
}

Json json_of(const Shown& shown) {
    Fields fields;
    constexpr const char* kinds[] = {"block", "mapping", "root", "value"};
    fields.text("name", shown.name)
        .text("kind", kinds[static_cast<size_t>(shown.kind)])
        .address(shown.address)
        .number("matches", shown.matches)
        .number("size", shown.length)
        .number_if_any("elements", shown.elements)
        .text_if_any("element_type", shown.element_type)
        .number("shared_by", shown.sharers)
        .number("weakly_shared_by", shown.weak_sharers)
        .flag("leaked", shown.leaked)
        .text_if_any("holder", shown.holder);
    if (shown.age)
        fields.set("age", Fields().number("least", shown.age->least).number("most", shown.age->most).done());
    if (shown.kind == Shown::Kind::mapping) fields.number("resident", shown.mapping.resident);
    if (const auto& declared = shown.declared) {
        fields.text("declared_kind", declared->category).text_if_any("tier", declared->tier);
        fields.number("reference_count", declared->references).number("value_references", declared->as_value);
        if (declared->host) fields.text("piece_of", hex_address(*declared->host));
    }
    fields.merge(json_of(shown.size));
    if (!shown.values.empty()) fields.set("values", json_of(shown.values));
    fields.set("stack", json_of(shown.stack))
        .set("incoming", json_of(shown.incoming))
        .set("outgoing", json_of(shown.outgoing));
    return fields.done();
}

}  // namespace mi
