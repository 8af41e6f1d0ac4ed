#include "symbols/types/types.h"

#include <bit>

#include "symbols/elf/plumbing.h"
#include "symbols/types/dwarf_types.h"
#include "symbols/types/frame_locals.h"
#include "symbols/types/release_finder.h"

namespace mi {

using Asked = TypeRequest::Kind;

template <class Key, class Value, class Find>
const Value& Types::remembered(std::map<Key, Value>& answers, const Key& key, TypeRequest request,
                               Find find) {
    if (const auto known = answers.find(key); known != answers.end()) return known->second;
    if (!dwarf_) return answers[key];
    requests_.push_back(request);
    return answers.emplace(key, find()).first->second;
}

Types::Types(const Snapshot& snapshot, Symbolizer& symbolizer)
    : dwarf_(std::make_unique<DwarfTypes>(snapshot, symbolizer, facts_.types)),
      release_finder_(std::make_unique<ReleaseFinder>(*dwarf_, code_answers_)) {
    load_stored(snapshot);
}

Types::Types(TypeFacts facts) : facts_(std::move(facts)) {}

Types::~Types() = default;

const Type& Types::complete(TypeId id) {
    if (dwarf_ && !dwarf_->is_complete(id)) {
        requests_.push_back({Asked::parts, id});
        dwarf_->complete(id);
    }
    if (id >= complete_.size()) complete_.resize(facts_.types.size());
    return *(complete_[id] = &facts_.types[id]);
}

uint64_t Types::alignment_of(TypeId id, int depth) {
    const Type& type = (*this)[id];
    if (type.stated_alignment != 0 || depth > deepest_nesting)
        return std::max<uint64_t>(type.stated_alignment, 1);
    if (type.kind == Type::Kind::array) return alignment_of(type.target, depth + 1);
    uint64_t alignment = type.kind == Type::Kind::scalar || type.kind == Type::Kind::pointer
                             ? std::clamp<uint64_t>(type.size, 1, 16)
                             : 1;
    uint64_t offsets = type.size;
    for (const Field& field : type.fields) {
        const uint64_t own = alignment_of(field, depth + 1);
        alignment = std::max(alignment, own);
        if (field.bits == 0 && field.offset % own != 0) offsets |= field.offset;
    }
    // DWARF does not say that a structure is packed, but its size or a misplaced field shows it.
    return offsets == 0 ? alignment : std::min(alignment, uint64_t{1} << std::countr_zero(offsets));
}

bool Types::has_virtual_base(TypeId id, int depth) {
    return depth < deepest_nesting && std::ranges::any_of((*this)[id].fields, [&](const Field& field) {
               return field.kind == Field::Kind::virtual_base ||
                      (field.kind == Field::Kind::base && has_virtual_base(field.type, depth + 1));
           });
}

TypeId Types::of_variable(Place place, bool thread_local_variable) {
    return remembered(
        facts_.variables, {place.module, place.address, thread_local_variable},
        {thread_local_variable ? Asked::thread_local_variable : Asked::variable, place.module, place.address},
        [&] { return dwarf_->of_variable(place, thread_local_variable); });
}

TypeId Types::of_class(ClassId id) {
    return remembered(facts_.classes, id, {Asked::vtable, id}, [&] { return dwarf_->of_class(id); });
}

uint64_t Types::size_of_class(ClassId id) {
    return remembered(facts_.class_sizes, id, {Asked::class_size, id},
                      [&] { return release_finder_->size_of_class(id); });
}

Allocation Types::allocated_at(Place place) {
    return remembered(facts_.allocations, {place.module, place.address},
                      {Asked::allocation, place.module, place.address},
                      [&] { return dwarf_->allocated_at(place); });
}

const std::vector<Local>& Types::locals_of(ThreadId thread) {
    return remembered(facts_.locals, thread, {Asked::locals, thread},
                      [&] { return find_locals(*dwarf_, thread, facts_.unplaced_locals[thread]); });
}

const std::vector<UnplacedLocal>& Types::unplaced_locals_of(ThreadId thread) {
    locals_of(thread);
    return facts_.unplaced_locals[thread];
}

const std::vector<uint64_t>& Types::extensions_of(TypeId id) {
    return remembered(facts_.extensions, id, {Asked::extensions, id},
                      [&] { return dwarf_->extensions_of(id); });
}

const Releases& Types::releases_of(TypeId id) {
    return remembered(facts_.releases, id, {Asked::releases, id},
                      [&] { return release_finder_->of_type(id); });
}

const Releases& Types::releases_of_method(ClassId id, uint64_t offset, uint32_t slot) {
    return remembered(facts_.releases_of_methods, {id, offset, slot},
                      {Asked::releases_of_method, id, uint64_t{slot} << 32 | static_cast<uint32_t>(offset)},
                      [&] { return release_finder_->of_method(id, offset, slot); });
}

void Types::ask(TypeRequest request) {
    const auto [kind, id, address] = request;
    if (kind == Asked::parts) (*this)[id];
    if (kind == Asked::variable || kind == Asked::thread_local_variable)
        of_variable({id, address}, kind != Asked::variable);
    if (kind == Asked::vtable) of_class(id);
    if (kind == Asked::class_size) size_of_class(id);
    if (kind == Asked::allocation) allocated_at({id, address});
    if (kind == Asked::locals) locals_of(id);
    if (kind == Asked::extensions) extensions_of(id);
    if (kind == Asked::releases) releases_of(id);
    if (kind == Asked::releases_of_method) releases_of_method(id, address & UINT32_MAX, address >> 32);
}

void Types::repeat(const std::vector<TypeRequest>& requests) {
    for (const TypeRequest request : requests) {
        if (request.kind >= Asked::releases) {
            postponed_.push_back(request);
        } else {
            ask(request);
        }
    }
}

std::vector<TypeId> Types::named(const std::string& name) {
    if (dwarf_) dwarf_->read_named(name);
    std::vector<TypeId> found;
    for (TypeId id = 1; id < facts_.types.size(); id++) {
        const Type& type = facts_.types[id];
        if (type.size > 0 && (type.name == name || type.alias == name)) found.push_back(id);
    }
    return found;
}

bool Types::has_debug_info(ModuleId module) {
    return dwarf_ && !is_runtime_module(dwarf_->snapshot().modules[module].path) &&
           dwarf_->symbolizer().has_debug_info(module);
}

}  // namespace mi
