#include "questions/layout/layout.h"

#include "inference/virtual_bases.h"

#include "questions/layout/runtime_layout.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

bool is_vtable_pointer(const Field& field) { return field.name.starts_with("_vptr"); }

// An empty base has a size of 1, but takes no room.
uint64_t room_of(Types& types, const Field& field) {
    if (field.bits != 0) return (field.first_bit + field.bits + 7) / 8;
    const Type& type = types[field.type];
    // As a base, a class leaves its virtual bases to the end of the whole object.
    if (field.kind == Field::Kind::base && types.has_virtual_base(field.type))
        return end_as_base(types, field.type);
    const bool is_empty = type.kind == Type::Kind::record && type.size == 1 &&
                          std::ranges::none_of(type.fields, [](const Field& inner) {
                              return inner.kind == Field::Kind::member;
                          });
    return is_empty && field.kind != Field::Kind::member ? 0 : type.size;
}

void add_rows(Types& types, TypeId id, Layout& layout) {
    const Type& type = types[id];
    std::vector<Field> fields = type.fields;
    std::erase_if(fields, [](const Field& field) { return field.kind == Field::Kind::virtual_base; });
    const bool is_partial =
        std::erase_if(fields, [](const Field& field) {
            return field.kind == Field::Kind::member && field.name.empty() && field.type == no_type;
        }) > 0;
    std::ranges::stable_sort(fields, {}, &Field::offset);
    uint64_t end = 0;
    bool is_end_known = true;
    const auto add_hole_up_to = [&](uint64_t offset) {
        if (offset <= end || !is_end_known) return;
        layout.rows.push_back({end, offset - end, 0, is_partial ? "(not described)" : "", ""});
        if (!is_partial) layout.holes += offset - end;
    };
    for (const Field& field : fields) {
        add_hole_up_to(field.offset);
        const std::string name = field.kind == Field::Kind::base ? "(base)"
                                 : is_vtable_pointer(field)      ? "(vtable)"
                                 : field.name.empty()            ? "(unnamed)"
                                                                 : field.name;
        layout.rows.push_back({field.offset, room_of(types, field), field.bits, name,
                               is_vtable_pointer(field) ? "" : types[field.type].name});
        end = std::max(end, field.offset + room_of(types, field));
        is_end_known = types[field.type].kind != Type::Kind::unknown;
    }
    if (types.has_virtual_base(id) && type.size > end) {
        layout.rows.push_back({end, type.size - end, 0, "(virtual bases)", ""});
    } else {
        add_hole_up_to(type.size);
    }
}

[[noreturn]] void refuse(Heap& heap, const std::string& name, const std::map<TypeId, uint64_t>& instances) {
    std::vector<std::string> known;
    known.reserve(instances.size());
    for (const auto& [type, count] : instances) {
        if (type != no_type) known.push_back(heap.types()[type].name);
    }
    std::vector<std::string> near = near_names(name, known);
    for (std::string& each : near) each = shell_quoted(each);
    throw Error(
        "the debug information has no type {}; {}", name,
        near.empty() ? "`mi top FILE --by type` lists types" : "did you mean " + joined(near, " or ") + "?");
}

}  // namespace

std::vector<LayoutRow> layout_rows(Types& types, TypeId id) {
    Layout layout;
    if (!types[id].fields.empty()) add_rows(types, id, layout);
    return layout.rows;
}

std::optional<Reordering> reordered(Types& types, TypeId id) {
    const Type& type = types[id];
    if (type.kind != Type::Kind::record || type.library || types.has_virtual_base(id)) return std::nullopt;
    std::vector<const Field*> members;
    uint64_t end = type.size;
    for (const Field& field : type.fields) {
        // Their place is not the programmer's to choose, or their size is not known.
        if (field.bits != 0 || types[field.type].size == 0) return std::nullopt;
        if (field.kind != Field::Kind::member || is_vtable_pointer(field)) continue;
        members.push_back(&field);
        end = std::min(end, field.offset);
    }
    const auto alignment_of = [&](const Field* field) {
        return std::min(types.alignment_of(*field), types.alignment_of(id));
    };
    std::ranges::stable_sort(members, std::greater(), alignment_of);
    Reordering better;
    for (const Field* field : members) {
        end = rounded_up(end, alignment_of(field)) + types[field->type].size;
        better.fields.push_back(field->name);
    }
    better.size = rounded_up(end, types.alignment_of(id));
    return better.size < type.size ? std::optional(better) : std::nullopt;
}

std::map<TypeId, uint64_t> instances_within(Types& types, TypeId whole,
                                            const std::function<uint64_t(TypeId)>& saving) {
    constexpr int deepest = 16;
    const uint64_t alignment = types.alignment_of(whole);
    std::map<TypeId, uint64_t> level{{whole, 1}}, next;
    std::map<TypeId, uint64_t> instances;
    for (int depth = 0; depth < deepest; depth++, level = std::exchange(next, {})) {
        for (const auto& [id, count] : level) {
            const Type& type = types[id];
            if (!saving || saving(id) % alignment == 0) instances[id] += count;
            if (type.kind == Type::Kind::array && types[type.target].size > 0) {
                next[type.target] += count * (type.size / types[type.target].size);
            }
            if (type.kind != Type::Kind::record) continue;
            for (const Field& field : type.fields) next[field.type] += count;
        }
    }
    return instances;
}

std::map<TypeId, uint64_t> count_instances(Heap& heap) {
    const Typing& typing = heap.typing();
    std::vector<uint64_t> by_view(typing.views.size());
    for (Node block = 0; block < typing.view_of.size(); block++) {
        if (heap.is_live(block)) by_view[typing.view_of[block]] += heap.element_count(block);
    }
    std::map<TypeId, uint64_t> instances;
    for (size_t view = 0; view < by_view.size(); view++) {
        if (by_view[view] == 0) continue;
        for (const auto& [id, count] : instances_within(heap.types(), typing.views[view].type, {}))
            instances[id] += count * by_view[view];
    }
    return instances;
}

Layout layout_of(Heap& heap, Names& names, const std::string& wanted) {
    const std::string type_name = wanted.starts_with("type:") ? wanted.substr(5) : wanted;
    if (auto described = runtime_layout_of(heap, names, type_name)) return std::move(*described);
    if (type_name.empty()) throw Error("TYPE is required; `mi top FILE --by type` lists types");
    Types& types = heap.types();
    const std::string name = tidy_name(type_name);
    std::map<TypeId, uint64_t> instances = count_instances(heap);
    const std::vector<TypeId> namesakes = types.named(name);
    if (namesakes.empty()) refuse(heap, name, instances);
    const TypeId id = *std::ranges::max_element(namesakes, {}, [&](TypeId each) { return instances[each]; });

    const Type& type = types[id];
    Layout layout;
    layout.name = type.name;
    layout.size = type.size;
    layout.alignment = types.alignment_of(id);
    if (!type.fields.empty()) add_rows(types, id, layout);
    layout.better = reordered(types, id);
    layout.instances = instances[id];
    layout.namesakes = namesakes.size() - 1;
    for (Node block = 0; block < heap.block_count(); block++) {
        const View& view = heap.typing().view(block);
        if (view.type != id || view.role != View::Role::object || !heap.is_live(block)) continue;
        layout.blocks++;
        layout.rounding +=
            heap.snapshot().allocated_size(block) -
            (heap.snapshot().is_from_outside() && heap.snapshot().could_have_size(block, view.stride)
                 ? view.stride
                 : heap.amount(block).size);
    }
    return layout;
}

}  // namespace mi
