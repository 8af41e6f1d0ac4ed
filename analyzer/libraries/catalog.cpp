#include "libraries/catalog.h"

#include "symbols/source_names.h"

namespace mi {
namespace {

using Index = std::multimap<std::string_view, const Entry*>;

Index index_of_entries() {
    Index index;
    for (const auto library :
         {libstdcxx_entries, libcxx_entries, abseil_entries, boost_entries, protobuf_entries, rust_entries}) {
        for (const Entry& entry : library()) {
            for (std::string_view names = entry.names; !names.empty();) {
                const std::string_view name = names.substr(0, names.find(' '));
                index.emplace(name, &entry);
                names.remove_prefix(std::min(name.size() + 1, names.size()));
            }
        }
    }
    return index;
}

// A class of the program's may well be called String.
std::string qualified_name(const Type& type) {
    if (type.name.ends_with('*') || type.kind == Type::Kind::array) return "";
    const std::string name = without_template_arguments(type.name);
    return type.library ? unabbreviated(name) : name;
}

// Lays a shape over one instance of its template.
class Fitting {
public:
    Fitting(Types& types, TypeId type) : types_(types), type_(type) {}

    // Nothing if a member is missing.
    std::optional<LibraryType> of(const Entry& entry) {
        part(entry.only_with);
        if (fits_) std::visit([this](const auto& shape) { add(shape); }, entry.shape);
        return fits_ ? std::optional(std::move(fitted_)) : std::nullopt;
    }

private:
    TypePart required(std::optional<TypePart> found) {
        fits_ = fits_ && found;
        return found.value_or(TypePart{});
    }
    TypePart part(MemberPath path) { return required(part_at(types_, type_, path)); }
    TypePart pointer(MemberPath path) { return required(pointer_at(types_, type_, path)); }

    Handle& add_handle(Reach reach, MemberPath path, MemberPath element = "") {
        const TypePart word = pointer(path);
        return fitted_.handles.emplace_back(
            Handle{.part = reach,
                   .container = type_,
                   .element = element.empty() ? types_[word.type].target : part(element).type,
                   .offset = word.offset});
    }

    bool has_array_argument() {
        const auto argument = part_at(types_, type_, "<0>");
        return argument && types_[argument->type].kind == Type::Kind::array;
    }

    // A set of pairs has its element as its first argument, and a map has the key there.
    bool is_map_of(TypeId element) {
        const auto key = part_at(types_, type_, "<0>");
        const std::vector<Field>& fields = types_[element].fields;
        return key && key->type != element && std::ranges::count(fields, "second", &Field::name) == 1;
    }

    void add(const Sequence& shape) {
        Handle& handle = add_handle(shape.reach, shape.data, shape.element);
        for (size_t index = 0; index < shape.bounds.size() && !shape.bounds[index].empty(); index++)
            handle.others[index] = static_cast<int64_t>(pointer(shape.bounds[index]).offset - handle.offset);
        handle.element_offset = shape.header_bytes;
        handle.may_be_stale = shape.may_be_stale;
        handle.is_map = shape.reach == Reach::buffer && is_map_of(handle.element);
        handle.has_bits = shape.has_bits;
        handle.is_shared = shape.is_shared;
        handle.may_be_pooled = shape.may_be_pooled;
        if (!shape.inline_elements.empty())
            fitted_.wrapping = {Wrapping::Kind::elements, handle.element, part(shape.inline_elements).offset};
    }

    void add(const Linked& shape) {
        Handle& handle = add_handle(shape.reach, shape.first, shape.element);
        handle.element_offset = rounded_up(shape.link_bytes, types_.alignment_of(handle.element));
        handle.is_map = shape.reach == Reach::tree && is_map_of(handle.element);
        for (size_t index = 0; index < shape.links.size() && !shape.links[index].empty(); index++)
            handle.others[index] = required(pointer_at(types_, handle.element, shape.links[index])).offset;
        // Its first block may be the caller's.
        handle.may_not_own = shape.reach == Reach::arenas;
        if (!shape.buckets.empty()) add_handle(Reach::buckets, shape.buckets);
    }

    void add(const FlatTable& shape) {
        Handle& handle = add_handle(shape.reach, shape.data, shape.element);
        handle.is_map = shape.reach == Reach::slots && is_map_of(handle.element);
        // An erased slot still points at its node.
        handle.may_be_stale = shape.reach == Reach::boxed_slots;
    }

    void add(const Unique& shape) {
        Handle& handle = add_handle(shape.reach, shape.pointer);
        handle.is_array = shape.is_array || (!shape.deleter.empty() && has_array_argument());
        const auto deleter = shape.deleter.empty() ? std::nullopt : part_at(types_, type_, shape.deleter);
        handle.may_not_own = deleter && qualified_name(types_[deleter->type]) != "std::default_delete";
    }

    void add(const Shared& shape) {
        if (!shape.pointer.empty())
            add_handle(Reach::shared, shape.pointer).is_array = shape.is_array || has_array_argument();
        if (!shape.counts.empty())
            add_handle(shape.pointer.empty() ? Reach::counted : Reach::counts, shape.counts);
    }

    void add(const Weak& shape) {
        if (!shape.pointer.empty()) add_handle(Reach::weak, shape.pointer);
        add_handle(shape.pointer.empty() ? Reach::weakly_counted : Reach::weak_counts, shape.counts);
    }

    void add(const Wrapper& shape) {
        const TypePart member = part(shape.member);
        const TypeId inner = shape.inner.empty() ? member.type : part(shape.inner).type;
        fitted_.wrapping = {shape.kind, inner, member.offset};
        // Larger storage holds more than the object, such as an allocator.
        fits_ = fits_ && inner != no_type && types_[inner].size == types_[member.type].size;
    }

    Types& types_;
    const TypeId type_;
    LibraryType fitted_;
    bool fits_ = true;
};

}  // namespace

std::optional<LibraryType> fit_entry(Types& types, TypeId type, const Entry& entry) {
    return Fitting(types, type).of(entry);
}

LibraryType look_up_in_catalog(Types& types, TypeId type) {
    static const Index index = index_of_entries();
    for (auto [at, end] = index.equal_range(qualified_name(types[type])); at != end; ++at) {
        if (auto fitted = fit_entry(types, type, *at->second)) return std::move(*fitted);
    }
    return {};
}

}  // namespace mi
