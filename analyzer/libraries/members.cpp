#include "libraries/members.h"

#include "support/text.h"

namespace mi {
namespace {

// Finds the shallowest field that is `wanted`. The search is breadth first, so that a container's own member
// is found before a member of its comparator with the same name.
template <class Wanted>
std::optional<TypePart> nearest(Types& types, TypePart start, Wanted wanted) {
    constexpr int deepest_member = 24;
    constexpr size_t most_members = 1000;
    std::vector<TypePart> level{start}, next;
    for (int depth = 0; depth < deepest_member && level.size() < most_members;
         depth++, level = std::exchange(next, {})) {
        for (const TypePart& outer : level) {
            for (const Field& field : types[outer.type].fields) {
                next.push_back({field.type, outer.offset + field.offset});
                if (wanted(field, next.back())) return next.back();
            }
        }
    }
    return std::nullopt;
}

bool is_data_pointer(const Type& type) {
    return type.kind == Type::Kind::pointer && type.name != "function*";
}

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view first = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(first.size() + 1, text.size()));
    return first;
}

// GCC's DWARF lists no arguments for a template that was first declared with unnamed parameters. They are
// then taken from a base class.
std::optional<TypePart> argument_of(Types& types, TypePart part, size_t index) {
    const auto has_it = [&](TypeId id) { return types[id].arguments.size() > index; };
    const auto holder = has_it(part.type) ? part : nearest(types, part, [&](const Field& field, TypePart) {
        return field.kind == Field::Kind::base && has_it(field.type);
    });
    if (!holder) return std::nullopt;
    return TypePart{types[holder->type].arguments[index], part.offset};
}

std::optional<TypePart> member_of(Types& types, TypePart part, std::string_view names) {
    const bool must_be_pointer = names.ends_with('*');
    if (must_be_pointer) names.remove_suffix(1);
    return nearest(types, part, [&](const Field& field, TypePart) {
        for (std::string_view rest = names; !rest.empty();) {
            if (take_until(rest, '|') == field.name)
                return !must_be_pointer || is_data_pointer(types[field.type]);
        }
        return false;
    });
}

}  // namespace

std::optional<TypePart> part_at(Types& types, TypeId type, MemberPath path) {
    std::optional<TypePart> part = TypePart{type, 0};
    while (part && !path.empty()) {
        const std::string_view step = take_until(path, '.');
        const auto argument =
            step.starts_with('<') ? parse_number(step.substr(1, step.size() - 2)) : std::nullopt;
        part = argument ? argument_of(types, *part, *argument) : member_of(types, *part, step);
    }
    return part;
}

std::optional<TypePart> pointer_at(Types& types, TypeId type, MemberPath path) {
    const auto part = part_at(types, type, path);
    if (!part || is_data_pointer(types[part->type])) return part;
    return nearest(types, *part,
                   [&](const Field& field, TypePart) { return is_data_pointer(types[field.type]); });
}

std::vector<TypePart> pointers_at(Types& types, TypeId type, MemberPath path) {
    std::vector<TypePart> found;
    const auto add_in = [&](TypePart outer, MemberPath rest) {
        if (const auto pointer = pointer_at(types, outer.type, rest))
            found.push_back({pointer->type, outer.offset + pointer->offset});
    };
    const size_t plus = path.find("+.");
    if (plus == MemberPath::npos) {
        add_in({type, 0}, path);
        return found;
    }
    nearest(types, {type, 0}, [&](const Field& field, TypePart part) {
        if (field.name == path.substr(0, plus)) add_in(part, path.substr(plus + 2));
        return false;
    });
    return found;
}

}  // namespace mi
