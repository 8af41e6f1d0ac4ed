// A row names a template and its members. Their offsets come from DWARF, so that stateful allocators and
// comparators need no rows of their own. To add a library, add rows.
#include "libraries/containers.h"

#include "symbols/source_names.h"

namespace mi {
namespace {

// The element type is the first type argument of the container, or another of one of its members, or else
// what the pointer is declared to point at.
struct Element {
    std::string_view member;
    int argument;
};
constexpr Element pointee{"", -1}, first_argument{"", 0};

struct Row {
    std::string_view names;  // separated by blanks
    Reach part;
    std::string_view pointer;  // member names separated by dots; each is sought at any depth
    Element element;
    uint64_t link_bytes = 0;  // before a node's element
    std::array<std::string_view, 4> others = {};
};

constexpr std::string_view trees = "std::map std::multimap std::set std::multiset";
constexpr std::string_view hash_tables =
    "std::unordered_map std::unordered_multimap std::unordered_set std::unordered_multiset";
constexpr std::string_view shared_pointers = "std::shared_ptr std::__shared_ptr",
                           weak_pointers = "std::weak_ptr std::__weak_ptr";

// clang-format off
constexpr Row rows[] = {
    // libstdc++
    {"std::string std::wstring std::basic_string", Reach::string, "_M_p", pointee},
    {"std::vector",       Reach::vector,      "_M_start",               pointee,        0, {"_M_finish"}},
    {"std::deque",        Reach::deque,       "_M_map",                 first_argument, 0,
     {"_M_start._M_node", "_M_finish._M_node", "_M_start._M_cur", "_M_finish._M_cur"}},
    {"std::list",         Reach::nodes,       "_M_next",                first_argument, 16},
    {"std::forward_list", Reach::nodes,       "_M_next",                first_argument, 8},
    {trees,               Reach::nodes,       "_M_header._M_parent",    {"_M_t", 1},    32},
    {hash_tables,         Reach::nodes,       "_M_before_begin._M_nxt", {"_M_h", 1},    8},
    {hash_tables,         Reach::buckets,     "_M_buckets",             pointee},
    {"std::unique_ptr",   Reach::unique,      "_M_head_impl",           pointee},
    {shared_pointers,     Reach::shared,      "_M_ptr",                 pointee},
    {shared_pointers,     Reach::counts,      "_M_pi",                  pointee},
    {weak_pointers,       Reach::weak,        "_M_ptr",                 pointee},
    {weak_pointers,       Reach::weak_counts, "_M_pi",                  pointee},
    {"std::function",     Reach::functor,     "_M_functor._M_object",   pointee},
    // Rust
    {"String",            Reach::vector,         "vec.buf",    {"vec", 0}},
    {"Vec VecDeque",      Reach::vector,         "buf",        first_argument},
    {"Box",               Reach::unique,         "",           pointee},
    {"Arc Rc",            Reach::counted,        "ptr",        pointee},
    {"alloc::sync::Weak alloc::rc::Weak", Reach::weakly_counted, "ptr", pointee},
    {"HashMap HashSet",   Reach::control_bytes,  "table.ctrl", {"table", 0}},
    {"BTreeMap",          Reach::nodes,          "root.node",  pointee},
};

struct WrapperRow {
    std::string_view names;
    Wrapping::Kind kind;
    std::string_view member;  // the inner object, or storage for it
};
constexpr WrapperRow wrappers[] = {
    {"__gnu_cxx::__aligned_buffer __gnu_cxx::__aligned_membuf",         Wrapping::Kind::storage,        "_M_storage"},
    {"std::optional",                                                   Wrapping::Kind::optional,       "_M_value"},
    {"std::_Sp_counted_ptr_inplace",                                    Wrapping::Kind::counted_object, "_M_storage"},
    {"std::_Sp_counted_ptr std::_Sp_counted_deleter",                   Wrapping::Kind::counts,         "_M_ptr"},
    {"std::_List_node std::_Fwd_list_node std::_Rb_tree_node std::__detail::_Hash_node", Wrapping::Kind::node, "_M_storage"},
    {"alloc::sync::ArcInner",                                           Wrapping::Kind::counted_object, "data"},
    {"alloc::rc::RcBox alloc::rc::RcInner",                             Wrapping::Kind::counted_object, "value"},
};
// clang-format on

constexpr int deepest_member = 24;

struct Member {
    TypeId type;
    uint64_t offset;
};

bool is_listed(std::string_view names, const std::string& name) {
    return (" " + std::string(names) + " ").find(" " + name + " ") != std::string::npos;
}

// Breadth first, so that a container's own member comes before one of its comparator's.
template <class Wanted>
std::optional<Member> nearest(Types& types, Member start, Wanted wanted) {
    constexpr size_t most_members = 1000;
    std::vector<Member> level{start}, next;
    for (int depth = 0; depth < deepest_member && level.size() < most_members;
         depth++, level = std::exchange(next, {})) {
        for (const Member& outer : level) {
            for (const Field& field : types[outer.type].fields) {
                if (wanted(field)) return Member{field.type, outer.offset + field.offset};
                next.push_back({field.type, outer.offset + field.offset});
            }
        }
    }
    return std::nullopt;
}

std::optional<Member> member_at(Types& types, TypeId type, std::string_view path, bool wants_pointer) {
    const auto is_data_pointer = [&types](TypeId id) {
        return types[id].kind == Type::Kind::pointer && types[id].name != "function*";
    };
    std::optional<Member> member = Member{type, 0};
    while (member && !path.empty()) {
        const std::string_view name = path.substr(0, path.find('.'));
        path.remove_prefix(std::min(name.size() + 1, path.size()));
        // A unique_ptr's deleter has the same name as its pointer.
        const bool must_be_pointer = wants_pointer && name == "_M_head_impl";
        member = nearest(types, *member, [&](const Field& field) {
            return field.name == name && (!must_be_pointer || is_data_pointer(field.type));
        });
    }
    if (!member || !wants_pointer || is_data_pointer(member->type)) return member;
    return nearest(types, *member, [&](const Field& field) { return is_data_pointer(field.type); });
}

// GCC lists no arguments for a template that was first declared without their names; a base then has them.
TypeId argument_of(Types& types, TypeId type, size_t index) {
    const auto has_it = [&](TypeId id) { return types[id].arguments.size() > index; };
    if (has_it(type)) return types[type].arguments[index];
    const auto base = nearest(types, {type, 0}, [&](const Field& field) {
        return field.kind == Field::Kind::base && has_it(field.type);
    });
    return base ? types[base->type].arguments[index] : no_type;
}

std::optional<Handle> handle_for(Types& types, TypeId type, const Row& row) {
    const auto pointer = member_at(types, type, row.pointer, true);
    const auto holder = member_at(types, type, row.element.member, false);
    if (!pointer || !holder) return std::nullopt;
    Handle handle;
    handle.part = row.part;
    handle.container = type;
    handle.offset = pointer->offset;
    handle.element = row.element.argument < 0 ? types[pointer->type].target
                                              : argument_of(types, holder->type, row.element.argument);
    const std::string& name = types[type].name;
    const std::vector<TypeId>& arguments = types[type].arguments;
    handle.may_not_own = row.part == Reach::unique && arguments.size() > 1 && !types[arguments[1]].library &&
                         name.starts_with("std::");
    handle.is_array = name.find("<" + types[handle.element].name + "[]") != std::string::npos ||
                      name == "Box<str>" ||
                      (name.starts_with("Box<[") && types[type].kind != Type::Kind::pointer);
    handle.element_offset = rounded_up(row.link_bytes, types.alignment_of(handle.element));
    for (size_t index = 0; index < row.others.size() && !row.others[index].empty(); index++) {
        const auto other = member_at(types, type, row.others[index], true);
        if (!other) return std::nullopt;
        handle.others[index] = static_cast<int64_t>(other->offset - pointer->offset);
    }
    return handle;
}

std::string template_of(const Type& type) {
    return type.name.ends_with('*') || type.kind == Type::Kind::array ? ""
                                                                      : without_template_arguments(type.name);
}

}  // namespace

std::vector<Handle> handles_of(Types& types, TypeId type) {
    const std::string name = template_of(types[type]);
    std::vector<Handle> handles;
    for (const Row& row : rows) {
        // A class of the program's may well be called String.
        if (!types[type].library || !is_listed(row.names, name)) continue;
        if (const auto handle = handle_for(types, type, row)) handles.push_back(*handle);
    }
    return handles;
}

std::optional<Wrapping> wrapping_of(Types& types, TypeId type) {
    const std::string name = template_of(types[type]);
    for (const WrapperRow& row : wrappers) {
        if (!is_listed(row.names, name)) continue;
        const auto member = member_at(types, type, row.member, false);
        if (!member) return std::nullopt;
        const bool is_raw = row.member == "_M_storage";
        const TypeId inner = !is_raw                               ? member->type
                             : row.kind == Wrapping::Kind::storage ? argument_of(types, type, 0)
                                                                   : argument_of(types, member->type, 0);
        return inner != no_type ? std::optional(Wrapping{row.kind, inner, member->offset}) : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace mi
