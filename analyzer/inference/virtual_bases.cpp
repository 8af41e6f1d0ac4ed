// DWARF gives a virtual base's offset as a look-up in the vtable, but the Itanium C++ ABI (2.4) fixes it for
// each most derived class. Virtual bases follow all else, in the order of a depth-first walk of the bases.
// One that has nothing but a vtable pointer may instead share the place of a class that derives from it, as
// its "primary" base. The result counts only if it adds up to the size that the compiler states.
#include "inference/virtual_bases.h"

#include <set>

#include "libraries/members.h"

namespace mi {
namespace {

constexpr int deepest_base = 32;

bool is_virtual(const Field& field) { return field.kind == Field::Kind::virtual_base; }

uint64_t alignment_as_base(Types& types, TypeId id, int depth = 0) {
    if (depth > deepest_base || !types.has_virtual_base(id)) return types.alignment_of(id);
    uint64_t alignment = sizeof(void*);
    for (const Field& field : types[id].fields) {
        if (field.kind == Field::Kind::member) alignment = std::max(alignment, types.alignment_of(field));
        if (field.kind == Field::Kind::base)
            alignment = std::max(alignment, alignment_as_base(types, field.type, depth + 1));
    }
    return alignment;
}

struct Hierarchy {
    std::vector<TypeId> virtual_bases;  // in the order of the walk
    std::set<TypeId> classes;

    void add_bases_of(Types& types, TypeId id) {
        if (!classes.insert(id).second) return;
        for (const Field& field : types[id].fields) {
            if (is_virtual(field) && std::ranges::count(virtual_bases, field.type) == 0)
                virtual_bases.push_back(field.type);
            if (field.kind != Field::Kind::member) add_bases_of(types, field.type);
        }
    }
};

// The virtual bases that are primary for this class or one of its bases.
const std::set<TypeId>& primaries_of(Types& types, TypeId id, std::map<TypeId, std::set<TypeId>>& known) {
    const auto [entry, is_new] = known.try_emplace(id);
    std::set<TypeId>& primaries = entry->second;
    if (!is_new) return primaries;
    bool has_plain_primary = false;
    for (const Field& field : types[id].fields) {
        if (field.kind == Field::Kind::member) continue;
        const std::set<TypeId> inherited = primaries_of(types, field.type, known);
        primaries.insert(inherited.begin(), inherited.end());
        has_plain_primary |= !is_virtual(field) && has_vtable(types, field.type);
    }
    if (has_plain_primary) return primaries;
    Hierarchy hierarchy;
    hierarchy.add_bases_of(types, id);
    for (const TypeId base : hierarchy.virtual_bases) {
        const bool is_nearly_empty = has_vtable(types, base) && end_as_base(types, base) == sizeof(void*);
        if (is_nearly_empty && primaries.insert(base).second) break;
    }
    return primaries;
}

}  // namespace

bool has_vtable(Types& types, TypeId type, int depth) {
    return depth < deepest_base && std::ranges::any_of(types[type].fields, [&](const Field& field) {
               return is_virtual(field) || field.name.starts_with("_vptr") ||
                      (field.kind == Field::Kind::base && has_vtable(types, field.type, depth + 1));
           });
}

uint64_t end_as_base(Types& types, TypeId type, int depth) {
    if (types[type].kind != Type::Kind::record || depth > deepest_base) return types[type].size;
    uint64_t end = types.has_virtual_base(type) ? sizeof(void*) : 0;
    for (const Field& field : types[type].fields) {
        const uint64_t size = field.bits != 0                     ? (field.first_bit + field.bits + 7) / 8
                              : field.kind == Field::Kind::member ? types[field.type].size
                                                                  : end_as_base(types, field.type, depth + 1);
        if (!is_virtual(field) && size != 0) end = std::max(end, field.offset + size);
    }
    return end;
}

std::vector<Field> placed_virtual_bases(Types& types, TypeId type) {
    if (!types.has_virtual_base(type)) return {};
    Hierarchy hierarchy;
    hierarchy.add_bases_of(types, type);
    const auto is_undescribed = [&](TypeId id) { return types[id].kind == Type::Kind::unknown; };
    if (std::ranges::any_of(hierarchy.classes, is_undescribed)) return {};

    std::map<TypeId, std::set<TypeId>> known;
    const std::set<TypeId>& primaries = primaries_of(types, type, known);
    std::vector<Field> placed;
    uint64_t end = end_as_base(types, type), alignment = alignment_as_base(types, type);
    for (const TypeId base : hierarchy.virtual_bases) {
        const uint64_t size = end_as_base(types, base), own_alignment = alignment_as_base(types, base);
        if (size == 0 || primaries.contains(base)) continue;
        placed.push_back(
            {.name = "", .type = base, .offset = rounded_up(end, own_alignment), .kind = Field::Kind::base});
        end = placed.back().offset + size;
        alignment = std::max(alignment, own_alignment);
    }
    return rounded_up(end, alignment) == types[type].size ? placed : std::vector<Field>();
}

}  // namespace mi
