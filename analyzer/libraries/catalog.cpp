#include "libraries/catalog.h"

#include "symbols/elf/source_names.h"

namespace mi {
namespace {

using Index = std::multimap<std::string_view, const Entry*>;

std::string_view take_word(std::string_view& words) {
    const std::string_view word = words.substr(0, words.find(' '));
    words.remove_prefix(std::min(word.size() + 1, words.size()));
    return word;
}

Index index_of_entries() {
    Index index;
    for (const auto library : {libstdcxx_entries, libcxx_entries, abseil_entries, boost_entries,
                               protobuf_entries, qt_entries, glib_entries, rust_entries}) {
        for (const Entry& entry : library()) {
            for (std::string_view names = entry.names; !names.empty();)
                index.emplace(take_word(names), &entry);
        }
    }
    return index;
}

// The name to look up in the catalog. Abbreviations are expanded only for a library's types, since the
// program may have a class of its own called String.
std::string qualified_name(const Type& type) {
    if (type.name.ends_with('*') || type.kind == Type::Kind::array) return "";
    if (type.name.starts_with('&')) return "&";  // Rust's references to anything
    const std::string name = without_template_arguments(type.name);
    return type.library ? unabbreviated(name) : name;
}

bool frees(const Type& deleter) {
    const std::string name = qualified_name(deleter);
    return name == "std::default_delete" || name.starts_with("QScopedPointer");
}

bool is_rusts(const Entry& entry) {
    return std::ranges::any_of(rust_entries(), [&](const Entry& each) { return &each == &entry; });
}

// Resolves an entry's member paths in one instance of its template, and builds the LibraryType.
class Fitting {
public:
    Fitting(Types& types, TypeId type) : types_(types), type_(type) {}

    // Returns nothing if a required member is missing.
    std::optional<LibraryType> of(const Entry& entry) {
        for (std::string_view paths = entry.only_with; !paths.empty();) part(take_word(paths));
        if (fits_) std::visit([this](const auto& shape) { add(shape); }, entry.shape);
        const bool has_resource =
            types_[type_].name.find("std::pmr::polymorphic_allocator") != std::string::npos &&
            (std::holds_alternative<Sequence>(entry.shape) || std::holds_alternative<Linked>(entry.shape));
        for (Handle& handle : fitted_.handles) {
            handle.is_pool = entry.is_pool;
            handle.is_outer_level = entry.is_pool || entry.is_outer_level;
            handle.is_moved_by_copy = is_rusts(entry);
            // A pmr container may point at the start of a block that its memory resource owns.
            handle.may_not_own = !entry.is_pool && (handle.may_not_own || has_resource);
        }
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
        return add_handle(reach, pointer(path), element);
    }

    Handle& add_handle(Reach reach, TypePart word, MemberPath element = "") {
        return fitted_.handles.emplace_back(Handle{.part = reach,
                                                   .container = type_,
                                                   .element = element.empty() ? types_[word.type].target
                                                              : element == untyped_element
                                                                  ? no_type
                                                                  : part(element).type,
                                                   .offset = word.offset});
    }

    bool has_array_argument() {
        const auto argument = part_at(types_, type_, "<0>");
        return argument && types_[argument->type].kind == Type::Kind::array;
    }

    // Tells a map from a set of pairs: a set's first template argument is its element, and a map's is the
    // key.
    bool is_map_of(TypeId element) {
        const auto key = part_at(types_, type_, "<0>");
        const std::vector<Field>& fields = types_[element].fields;
        return key && key->type != element && std::ranges::any_of(fields, [](const Field& field) {
                   return field.name == "second" || field.name == "__1";
               });
    }

    Handle::Lookup lookup_in(const Handle& handle) {
        return handle.key != no_type || is_map_of(handle.element) ? Handle::Lookup::key
                                                                  : Handle::Lookup::value;
    }

    std::optional<NumberPlace> number_in(TypeId type, MemberPath path) {
        const auto found = path.empty() ? std::nullopt : part_at(types_, type, path);
        if (!found) return std::nullopt;
        return NumberPlace{static_cast<int64_t>(found->offset),
                           static_cast<uint32_t>(types_[found->type].size)};
    }

    // Returns 0 if the member is missing, as it may be in another version of the library. The container is
    // then followed without its length.
    int64_t distance_to(MemberPath path, const Handle& handle) {
        const auto found = path.empty() ? std::nullopt : part_at(types_, type_, path);
        return found ? static_cast<int64_t>(found->offset - handle.offset) : 0;
    }

    void add(const Sequence& shape) {
        Handle& handle = add_handle(shape.reach, shape.data, shape.element);
        for (size_t index = 0; index < shape.bounds.size() && !shape.bounds[index].empty(); index++)
            handle.others[index] = static_cast<int64_t>(pointer(shape.bounds[index]).offset - handle.offset);
        const uint64_t alignment = shape.reach == Reach::boxes ? 1 : types_.alignment_of(handle.element);
        handle.pointer_offset = shape.header_bytes;
        handle.element_offset = shape.header_bytes + rounded_up(shape.skipped_bytes, alignment);
        const Counted& counted = shape.counted;
        handle.numbers = counted.length.empty()
                             ? counted.hidden
                             : Numbers{distance_to(counted.length, handle),
                                       distance_to(counted.start, handle), counted.meaning};
        if (const auto length =
                counted.length.empty() ? std::nullopt : part_at(types_, type_, counted.length))
            handle.numbers.width = types_[length->type].size;
        if (counted.has_pointers) handle.numbers.stride = sizeof(void*);
        handle.unboxes_words = shape.unboxes_words;
        if (shape.reach == Reach::boxes)
            handle.box = std::make_shared<Handle>(Handle{.part = Reach::unique, .element = handle.element});
        handle.may_be_stale = shape.may_be_stale;
        handle.is_map = shape.reach == Reach::buffer && !shape.is_shared && is_map_of(handle.element);
        if (handle.is_map) handle.lookup = Handle::Lookup::key;
        handle.clears_slots = shape.clears_slots;
        handle.has_bits = shape.has_bits;
        handle.is_shared = shape.is_shared;
        handle.may_be_pooled = shape.may_be_pooled;
        if (!shape.inline_elements.empty())
            fitted_.wrapping = {Wrapping::Kind::elements, handle.element, part(shape.inline_elements).offset};
        for (const MemberPath array : shape.other_arrays) {
            if (!array.empty()) add_handle(shape.reach, array).clears_slots = shape.clears_slots;
        }
    }

    void place_in_arrays(Handle& handle, TypeId node, const Linked& shape) {
        const TypePart keys = required(part_at(types_, node, shape.arrays[0]));
        handle.key_offset = keys.offset;
        handle.element_offset = required(part_at(types_, node, shape.arrays[1])).offset;
        handle.per_node = types_[keys.type].size / std::max<uint64_t>(types_[handle.key].size, 1);
        handle.node_size = types_[node].size;
    }

    void place_in_a_row(Handle& handle, TypeId node, const Linked& shape) {
        const uint64_t key_alignment = types_.alignment_of(handle.key),
                       alignment = types_.alignment_of(handle.element);
        handle.key_offset = rounded_up(shape.link_bytes, key_alignment);
        handle.element_offset = rounded_up(handle.key_offset + types_[handle.key].size, alignment);
        if (shape.header_is_node || shape.reach == Reach::records) {
            handle.node_size = types_[node].size;
        } else if (shape.tables != 0) {
            const uint64_t end =
                rounded_up(handle.element_offset + types_[handle.element].size, sizeof(void*));
            handle.node_size = rounded_up(end + shape.trailing_bytes, std::max(key_alignment, alignment));
        }
    }

    void add(const Linked& shape) {
        if (!shape.default_allocator.empty() &&
            qualified_name(types_[part(shape.default_allocator).type]) != "std::allocator")
            fits_ = false;
        const TypeId node = types_[pointer(shape.first).type].target;
        Handle& handle = add_handle(shape.reach, shape.first, shape.element);
        if (!shape.key.empty()) handle.key = part(shape.key).type;
        shape.arrays[0].empty() ? place_in_a_row(handle, node, shape) : place_in_arrays(handle, node, shape);
        // A map whose values take no room is a set.
        if (handle.key != no_type && types_[handle.element].kind != Type::Kind::unknown &&
            types_[handle.element].size == 0) {
            handle.element = std::exchange(handle.key, no_type);
            handle.element_offset = handle.key_offset;
        }
        handle.is_map = shape.reach == Reach::tree && shape.key.empty() && is_map_of(handle.element);
        for (size_t index = 0; index < shape.links.size(); index++) {
            if (!shape.links[index].empty())
                handle.others[index] = required(pointer_at(types_, node, shape.links[index])).offset;
        }
        if (shape.order.kind == NodeOrder::Kind::tree || shape.reach == Reach::tree || shape.tables != 0 ||
            !shape.buckets.empty())
            handle.lookup = lookup_in(handle);
        handle.order = shape.order;
        if (shape.reach == Reach::records) handle.order.next = handle.others[0].value_or(0);
        handle.node_length = number_in(node, shape.node_length).value_or(shape.hidden_node_length);
        handle.tables = shape.tables;
        handle.header_is_node = shape.header_is_node;
        handle.has_power_of_two_buckets = shape.has_power_of_two_buckets;
        handle.is_shared = shape.reach == Reach::shared_nodes;
        // An arena's first block may have been supplied by its user.
        handle.may_not_own = shape.reach == Reach::arenas;
        if (shape.buckets.empty()) return;
        const std::vector<TypePart> tables = pointers_at(types_, type_, shape.buckets);
        fits_ = fits_ && (!tables.empty() || shape.header_is_node);
        for (const TypePart table : tables) add_handle(Reach::buckets, table);
    }

    void add(const FlatTable& shape) {
        Handle& handle = add_handle(shape.reach, shape.data, shape.element);
        handle.is_map = shape.reach != Reach::boxed_slots && is_map_of(handle.element);
        handle.lookup = lookup_in(handle);
        // An erased slot still points at its node.
        handle.may_be_stale = shape.reach == Reach::boxed_slots;
    }

    void add(const Unique& shape) {
        Handle& handle = add_handle(shape.reach, shape.pointer);
        handle.is_array = shape.is_array || (!shape.deleter.empty() && has_array_argument());
        const auto deleter = shape.deleter.empty() ? std::nullopt : part_at(types_, type_, shape.deleter);
        handle.may_not_own = deleter && !frees(types_[deleter->type]);
        handle.pointer_offset = shape.tag;
        // A short rope stores its characters inline, over the pointer.
        handle.may_be_stale = shape.reach == Reach::rope;
        if (!shape.back_link.empty()) add_handle(Reach::link, shape.back_link);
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
        fitted_.wrapping = {shape.kind, inner, member.offset, shape.shared_pointer};
        // Storage that is larger than the object holds something else too, such as an allocator.
        fits_ = fits_ && inner != no_type && types_[inner].size == types_[member.type].size;
    }

    void add(const Spanning& shape) {
        Span& span = fitted_.span.emplace(shape.rest);
        const TypePart data = pointer(shape.data);
        span.pointer = data.offset;
        span.element = shape.element.empty() ? types_[data.type].target : part(shape.element).type;
        if (!shape.is_text)
            span.skipped_bytes = rounded_up(span.skipped_bytes, types_.alignment_of(span.element));
        if (!span.is_length_in_block) span.length.offset += static_cast<int64_t>(data.offset);
        if (!shape.length.empty()) span.length = number_in(type_, shape.length).value_or(NumberPlace{});
        if (shape.is_text && span.character_size == 0) span.character_size = types_[span.element].size;
        fits_ = fits_ && span.length.width != 0;
    }

    void add(const Tagging& shape) {
        constexpr size_t most_alternatives = 1000;
        Tagged& tagged = fitted_.tagged.emplace(Tagged{number_in(type_, shape.tag).value_or(NumberPlace{})});
        if (shape.rest.empty()) {
            const TypePart storage = part(shape.first);
            tagged.first_tag = 1;
            tagged.alternatives = {
                {shape.inner.empty() ? storage.type : part(shape.inner).type, storage.offset}};
        }
        for (TypePart level{type_, 0};
             !shape.rest.empty() && tagged.alternatives.size() < most_alternatives;) {
            const auto first = part_at(types_, level.type, shape.first),
                       rest = part_at(types_, level.type, shape.rest);
            if (!first || !rest) break;
            tagged.alternatives.push_back({first->type, level.offset + first->offset});
            level = {rest->type, level.offset + rest->offset};
        }
        fits_ = fits_ && tagged.tag.width != 0 && !tagged.alternatives.empty();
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

bool is_container_code(std::string_view function) {
    constexpr std::string_view scopes[] = {"std::vector<",
                                           "std::_Vector_base<",
                                           "std::deque<",
                                           "std::_Deque_base<",
                                           "std::__split_buffer<",
                                           "absl::container_internal::",
                                           "absl::inlined_vector_internal::",
                                           "absl::InlinedVector<",
                                           "boost::container::",
                                           "alloc::vec::",
                                           "alloc::collections::",
                                           "hashbrown::",
                                           "g_ptr_array_",
                                           "g_array_",
                                           "QVector<",
                                           "QList<",
                                           "QListData::",
                                           "QArrayData",
                                           "QtPrivate::Q"};
    // Rust names a trait's method <Type as Trait>::method.
    if (function.starts_with('<')) function.remove_prefix(1);
    return std::ranges::any_of(scopes, [function](auto scope) { return function.starts_with(scope); });
}

LibraryType look_up_in_catalog(Types& types, TypeId type) {
    static const Index index = index_of_entries();
    LibraryType known;
    for (auto [at, end] = index.equal_range(qualified_name(types[type])); at != end; ++at) {
        const Entry& entry = *at->second;
        const bool is_span = std::holds_alternative<Spanning>(entry.shape);
        const bool is_tagged = std::holds_alternative<Tagging>(entry.shape);
        if (is_span     ? known.span.has_value()
            : is_tagged ? known.tagged.has_value()
                        : !known.handles.empty() || known.wrapping)
            continue;
        auto fitted = fit_entry(types, type, entry);
        if (!fitted) continue;
        if (is_span) {
            known.span = fitted->span;
        } else if (is_tagged) {
            known.tagged = std::move(fitted->tagged);
        } else {
            known.handles = std::move(fitted->handles);
            known.wrapping = fitted->wrapping;
        }
    }
    return known;
}

}  // namespace mi
