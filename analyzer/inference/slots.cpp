#include "inference/slots.h"

#include "inference/alternatives.h"
#include "inference/virtual_bases.h"
#include "libraries/catalog.h"
#include "libraries/described.h"

namespace mi {
namespace {

constexpr int deepest_field = 64;
constexpr uint64_t address_bytes = 6;  // a word's other two bytes may be a tag, above or below them

bool holds_references(const Slot& slot) {
    return slot.kind == Slot::Kind::unknown || slot.kind >= Slot::Kind::pointer;
}

// Whether the word at `offset` doubles as a Rust enum's tag. Rust tells variants apart by values that a
// pointer cannot have, such as null for None. An address in such a word is therefore never stale.
bool has_tag_at(Types& types, const Type& type, uint64_t offset) {
    return std::ranges::any_of(type.fields, [&](const Field& field) {
        const Type& tag = types[field.type];
        return field.name.empty() && field.offset == offset && tag.kind == Type::Kind::scalar &&
               tag.size == sizeof(void*);
    });
}

}  // namespace

std::string_view visible_name(const Type& owner, const Field& field) {
    std::string_view name = field.name;
    if (field.kind != Field::Kind::member ||
        (owner.library && name != "first" && name != "second" && name != "key"))
        return "";
    if (name == "_impl_") return "";  // protoc puts a message's fields in it
    // A lambda's captures, and the fields of Rust's tuples.
    const bool is_made_up =
        owner.name.ends_with("{unnamed}") || name.find_first_not_of("_0123456789") == std::string_view::npos;
    if (is_made_up && name.starts_with("__")) name.remove_prefix(2);
    return name;
}

bool hides(const Type& derived, std::string_view name) {
    return !name.empty() && !derived.library && std::ranges::any_of(derived.fields, [&](const Field& field) {
        return visible_name(derived, field) == name;
    });
}

std::string joined_path(std::string_view outer, std::string_view inner) {
    if (outer.ends_with("[]") && inner.starts_with('[')) outer.remove_suffix(2);
    const bool needs_dot = !outer.empty() && !inner.empty() && !inner.starts_with('[');
    return std::string(outer).append(needs_dot ? "." : "").append(inner);
}

std::string within_entry(const std::string& path) {
    for (const auto& [member, shown] : {std::pair<std::string_view, std::string_view>{"second", ""},
                                        {"first", "key"},
                                        {"1", ""},
                                        {"0", "key"}}) {
        if (path == member) return std::string(shown);
        if (path.starts_with(std::string(member) + "."))
            return joined_path(shown, path.substr(member.size() + 1));
        if (path.starts_with(std::string(member) + "["))
            return joined_path(shown, path.substr(member.size()));
    }
    return path;
}

Slots::Slots(Types& types, NameTable& paths, Described* described)
    : types_(types), paths_(paths), described_(described) {
    path("");
}

PathId Slots::joined(PathId outer, PathId inner) {
    if (outer == 0 || inner == 0) return outer + inner;
    const auto [entry, is_new] = joins_.try_emplace(uint64_t{outer} << 32 | inner);
    if (is_new) entry->second = path(joined_path(paths_.names()[outer], paths_.names()[inner]));
    return entry->second;
}

PathId Slots::within_entry(PathId in_pair) {
    const auto [entry, is_new] = entry_paths_.try_emplace(in_pair);
    if (is_new) entry->second = path(mi::within_entry(paths_.names()[in_pair]));
    return entry->second;
}

const LibraryType& Slots::library_type(TypeId type) {
    const auto [entry, is_new] = library_types_.try_emplace(type);
    if (is_new) {
        const auto described = described_ != nullptr ? described_->library_type(type) : std::nullopt;
        entry->second = described ? *described : look_up_in_catalog(types_, type);
    }
    return entry->second;
}

const Handle& Slots::as_level_of(TypeId container, const Handle& handle) {
    Handle& level = levels_.try_emplace({container, &handle}, handle).first->second;
    level.container = container;
    return level;
}

Slot Slots::find_and_remember(TypeId type, uint64_t offset) {
    // A large array's offsets are many, and each is asked for once.
    constexpr uint64_t remembered_offsets = 1 << 16;
    if (offset >= remembered_offsets || offset % word_size != 0) return find_by_type(type, offset);
    if (type >= slots_.size()) slots_.resize(type + 1);
    std::vector<std::optional<Slot>>& known = slots_[type];
    if (offset / word_size >= known.size()) known.resize(offset / word_size + 1);
    return *(known[offset / word_size] = find_by_type(type, offset));
}

Slot Slots::find_by_type(TypeId type, uint64_t offset) {
    asked_ = {};
    Slot slot = find(type, offset, 0);
    slot.is_under_tag = asked_.has_passed_tag;
    return slot;
}

Slot Slots::at(TypeId type, uint64_t offset, const MemoryImage& image, uint64_t address,
               std::vector<uint64_t>* indexes) {
    if (const Slot slot = at(type, offset); !slot.is_under_tag && indexes == nullptr) return slot;
    asked_ = {&image, address, indexes};
    const Slot slot = find(type, offset, 0);
    asked_ = {};
    return slot;
}

std::optional<Slot> Slots::find_by_tag(TypeId type, uint64_t offset, int depth) {
    asked_.has_passed_tag = true;
    const auto active = asked_.image != nullptr ? active_alternative(types_, types_[type], library_type(type),
                                                                     *asked_.image, asked_.address - offset)
                                                : std::nullopt;
    if (!active) return std::nullopt;
    const Type& alternative = types_[active->part.type];
    if (active->part.type != no_type && alternative.kind == Type::Kind::unknown) return std::nullopt;
    const uint64_t inside = offset - active->part.offset;
    if (inside >= alternative.size || inside + address_bytes > alternative.size ||
        (alternative.kind == Type::Kind::record && alternative.fields.empty()))
        return Slot{Slot::Kind::padding};
    return active->field != nullptr ? find_in_field(type, *active->field, inside, depth + 1)
                                    : find(active->part.type, inside, depth + 1);
}

Slot Slots::find_in_elements(TypeId element, uint64_t offset, int depth) {
    const uint64_t stride = types_[element].size;
    if (stride != 0 && asked_.indexes != nullptr) asked_.indexes->push_back(offset / stride);
    return inside(any_element, stride == 0 ? Slot{} : find(element, offset % stride, depth + 1));
}

Slot Slots::inside(std::string_view name, Slot slot) {
    slot.path = joined(path(name), slot.path);
    return slot;
}

Slot Slots::find(TypeId id, uint64_t offset, int depth, bool is_base) {
    if (depth > deepest_field) return {};
    const Type& type = types_[id];
    const LibraryType& known = library_type(id);
    for (const Handle& handle : known.handles) {
        if (handle.offset == offset)
            return {.kind = Slot::Kind::handle,
                    .doubtful = handle.may_not_own || handle.may_be_stale,
                    .handle = &handle};
    }
    if (const auto slot = has_tag(type, known) ? find_by_tag(id, offset, depth) : std::nullopt) return *slot;
    if (known.wrapping && !known.wrapping->is_heap_block())
        return find_in_wrapper(*known.wrapping, offset, depth);
    switch (type.kind) {
        case Type::Kind::unknown:
            return {};
        case Type::Kind::scalar:
            return {.kind = type.size == 1 ? Slot::Kind::bytes : Slot::Kind::number,
                    .is_narrow = offset + address_bytes > type.size};
        case Type::Kind::pointer:
            if (offset != 0)
                return {offset + address_bytes == type.size ? Slot::Kind::number : Slot::Kind::bytes};
            return {.kind = Slot::Kind::pointer, .target = type.target};
        case Type::Kind::array:
            return find_in_elements(type.target, offset, depth);
        default: {
            // A class without members that is at least as large as a pointer is raw storage, so it may hold
            // anything.
            if (type.fields.empty() && type.size >= sizeof(void*)) return {};
            if (const auto slot = is_base ? std::nullopt : find_in_virtual_bases(id, offset, depth))
                return *slot;
            const Slot slot = find_in_fields(id, offset, depth);
            // The union in a string holds the characters of a short string.
            const bool is_string = !known.handles.empty() && (known.handles[0].part == Reach::string ||
                                                              known.handles[0].part == Reach::text);
            return is_string && slot.kind == Slot::Kind::unknown ? Slot{Slot::Kind::bytes} : slot;
        }
    }
}

std::optional<Slot> Slots::find_in_virtual_bases(TypeId type, uint64_t offset, int depth) {
    const auto [entry, is_new] = virtual_bases_.try_emplace(type);
    std::vector<Field>& bases = entry->second;
    if (is_new) bases = placed_virtual_bases(types_, type);
    const auto after = std::ranges::upper_bound(bases, offset, {}, &Field::offset);
    if (after == bases.begin()) return std::nullopt;
    return find(after[-1].type, offset - after[-1].offset, depth + 1, true);
}

Slot Slots::find_in_wrapper(const Wrapping& wrapping, uint64_t offset, int depth) {
    const uint64_t size = types_[wrapping.inner].size;
    const bool repeats = wrapping.kind == Wrapping::Kind::elements;
    if (size == 0 || (repeats && offset < wrapping.offset)) return {};
    if (offset < wrapping.offset || (!repeats && offset - wrapping.offset >= size))
        return {Slot::Kind::bytes};
    Slot slot = repeats ? find_in_elements(wrapping.inner, offset - wrapping.offset, depth)
                        : find(wrapping.inner, offset - wrapping.offset, depth + 1);
    slot.doubtful |= wrapping.kind != Wrapping::Kind::storage;
    return slot;
}

// Whether the field is a byte array in which any object may have been constructed, and so is not text. The
// usual sign is that it is aligned for a pointer, by a declaration or by another member of its union.
bool Slots::is_raw_storage(TypeId owner_id, const Field& field) {
    const Type &owner = types_[owner_id], &array = types_[field.type];
    if (array.kind != Type::Kind::array || types_[array.target].size != 1) return false;
    if (types_[array.target].name == "std::byte") return true;
    // Nothing else tells in a variable, since a snapshot has no pointers to one; see find_storage_in.
    for (const char* name : {"memory", "storage", "arena"}) {
        if (field.offset % word_size == 0 &&
            (('_' + field.name).ends_with(std::string("_") + name) || field.name == std::string(name) + '_'))
            return true;
    }
    // C keeps structures of varying layout in an open array, as a radix tree does its children.
    if (&field == &owner.fields.back() && open_array_of(owner_id)) return true;
    const bool fills_owner = owner.kind == Type::Kind::alternatives || owner.fields.size() == 1;
    return types_.alignment_of(field) >= word_size ||
           (fills_owner && types_.alignment_of(owner_id) >= word_size);
}

Slot Slots::find_in_field(TypeId owner, const Field& field, uint64_t offset, int depth) {
    // A Rust enum variant with a single value is named without the ".0".
    if (const std::vector<Field>& values = types_[field.type].fields;
        types_[owner].kind == Type::Kind::alternatives && values.size() == 1 && values[0].name == "__0" &&
        offset - values[0].offset < types_[values[0].type].size)
        return inside(visible_name(types_[owner], field),
                      find(values[0].type, offset - values[0].offset, depth));
    Slot slot = find(field.type, offset, depth, field.kind == Field::Kind::base);
    const DescribedField* stated = described_ != nullptr ? described_->field(owner, field) : nullptr;
    if (stated != nullptr && !stated->points_to.empty() && slot.kind != Slot::Kind::handle) {
        slot.kind = Slot::Kind::pointer;
        slot.target = described_->target_of(*stated);
    }
    if (const std::string& inner = paths_.names()[slot.path];
        field.kind == Field::Kind::base &&
        hides(types_[owner], std::string_view(inner).substr(0, inner.find_first_of(".["))))
        slot.path = path(types_[field.type].name + "::" + inner);
    return inside(visible_name(types_[owner], field), slot);
}

// Merges the slots that overlapping fields have for one word. Each of `slots` can hold a reference.
Slot Slots::one_of(TypeId type, uint64_t offset, const std::vector<Slot>& slots) {
    if (slots.size() == 1) return slots[0];
    std::vector<Slot> options;
    const auto add = [&](const Slot& slot) {
        const auto same = std::ranges::find_if(options, [&](const Slot& known) {
            return known.kind == slot.kind && known.target == slot.target && known.handle == slot.handle;
        });
        if (same == options.end()) return options.push_back(slot);
        if (same->path != slot.path) same->path = 0;
    };
    for (const Slot& slot : slots) {
        if (slot.kind != Slot::Kind::choice) add(slot);
        for (Slot option : slot.kind == Slot::Kind::choice ? *slot.options : std::vector<Slot>()) {
            option.path = joined(slot.path, option.path);
            add(option);
        }
    }
    if (options.size() == 1) return options[0];
    if (std::ranges::count(options, Slot::Kind::unknown, &Slot::kind) > 0) return {};
    return {.kind = Slot::Kind::choice,
            .doubtful = true,
            .options = &options_.try_emplace({type, offset}, std::move(options)).first->second};
}

// Fields overlap in a union, and where an empty base or a base's padding is used for a member.
Slot Slots::find_in_fields(TypeId id, uint64_t offset, int depth) {
    const Type& type = types_[id];
    // The union's active member is unknown, so what looks like a tag in one member may be another's data.
    const MemoryImage* const image = asked_.image;
    if (type.kind == Type::Kind::alternatives) asked_.image = nullptr;
    const bool is_open = open_array_of(id).has_value();
    Slot found{Slot::Kind::padding};
    std::vector<Slot> with_references;
    bool has_unplaced_part = false;
    const Field* raw = nullptr;
    for (const Field& field : type.fields) {
        const Type& part = types_[field.type];
        const uint64_t size = is_open && &field == &type.fields.back() ? UINT64_MAX
                              : field.bits != 0 ? (field.first_bit + field.bits + 7) / 8
                                                : part.size;
        has_unplaced_part |= field.kind == Field::Kind::virtual_base ||
                             (part.kind == Type::Kind::unknown && field.offset <= offset);
        if (field.kind == Field::Kind::virtual_base || offset < field.offset || offset - field.offset >= size)
            continue;

        if (is_raw_storage(id, field)) {
            raw = &field;
            continue;
        }
        // Rust gives a variant without data the size of its enum.
        if (type.kind == Type::Kind::alternatives && part.kind == Type::Kind::record && part.fields.empty())
            continue;
        // A base's size includes its virtual bases, which lie elsewhere: a member may be there instead.
        const bool may_be_elsewhere = field.kind == Field::Kind::base && types_.has_virtual_base(field.type);
        const Slot slot = find_in_field(id, field, offset - field.offset, depth + 1);
        has_unplaced_part |= may_be_elsewhere;
        if (may_be_elsewhere && slot.kind == Slot::Kind::unknown) continue;
        if (holds_references(slot)) with_references.push_back(slot);
        if (found.kind == Slot::Kind::padding) found = slot;
    }
    asked_.image = image;
    if (!with_references.empty()) found = one_of(id, offset, with_references);
    if (found.kind == Slot::Kind::padding && (has_unplaced_part || offset >= type.size)) return {};
    if (raw != nullptr && !holds_references(found)) return inside(visible_name(type, *raw), {});
    found.doubtful |=
        type.kind == Type::Kind::alternatives && type.fields.size() > 1 && !has_tag_at(types_, type, offset);
    return found;
}

// C code declares an open array with no bound, or with a bound of 0 or 1.
std::optional<uint64_t> Slots::open_array_of(TypeId id) {
    const Type& type = types_[id];
    if (type.kind != Type::Kind::record || type.library || type.fields.size() < 2) return std::nullopt;
    const Type& last = types_[type.fields.back().type];
    return last.kind == Type::Kind::array && last.size <= types_[last.target].size
               ? std::optional(type.fields.back().offset)
               : std::nullopt;
}

bool Slots::starts_with(TypeId whole, TypeId part, int depth) {
    if (whole == part) return true;
    const Type& type = types_[whole];
    if (depth > deepest_field) return false;
    if (type.kind == Type::Kind::array) return starts_with(type.target, part, depth + 1);
    // The same class, as two modules describe it.
    if (type.size == types_[part].size && type.name == types_[part].name) return true;
    return std::ranges::any_of(type.fields, [&](const Field& field) {
        return field.offset == 0 && starts_with(field.type, part, depth + 1);
    });
}

}  // namespace mi
