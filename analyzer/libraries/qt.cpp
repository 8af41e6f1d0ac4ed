// Qt's containers and smart pointers. Copies of a container share its data until one of them writes to it.
#include "libraries/entry.h"

namespace mi {
namespace {

using Kind = Wrapping::Kind;

constexpr uint64_t qt5_array_header = 24, qt6_array_header = 16, list_header = 16, array_count = 8;
constexpr uint64_t parent_and_children = 24, next_and_hash = 12;

constexpr Counted qt6_length{"d.size", "d.ptr", Numbers::Meaning::after_pointer};
constexpr Counted vector_length{.hidden = {.length = 4, .is_in_block = true}};
constexpr Counted list_bounds{
    .hidden = {.length = 12, .start = 8, .meaning = Numbers::Meaning::end, .is_in_block = true},
    .has_pointers = true};

constexpr Sequence shared_array_of(MemberPath element, uint64_t header, Counted counted = {}) {
    return {.reach = Reach::buffer,
            .data = "d*",
            .element = element,
            .is_shared = true,
            .skipped_bytes = header,
            .counted = counted};
}

constexpr Linked shared_nodes_of(MemberPath key, MemberPath element, uint64_t link_bytes, uint32_t tables) {
    return {.reach = Reach::shared_nodes,
            .first = "d*",
            .element = element,
            .link_bytes = link_bytes,
            .key = key,
            .tables = tables};
}

constexpr Spanning qt5_text(uint32_t character_size) {
    return {.data = "d*",
            .rest = {.length = {4, 4},
                     .is_length_in_block = true,
                     .skipped_bytes = qt5_array_header,
                     .character_size = character_size}};
}

constexpr Entry qt_table[] = {
    // Qt 6
    {"QString QByteArray", shared_array_of(untyped_element, qt6_array_header), "d.ptr"},
    {"QString QByteArray", Spanning{"d.ptr", "d.size"}},
    {"QList", shared_array_of("<0>", qt6_array_header, qt6_length), "d.ptr"},
    {.names = "QMap QMultiMap",
     .shape = Sequence{.reach = Reach::buffer, .data = "d.d*", .is_shared = true},
     .is_outer_level = true},
    {.names = "QHashPrivate::Data",
     .shape = Sequence{.reach = Reach::buffer, .data = "spans", .header_bytes = array_count},
     .is_outer_level = true},
    {"QHashPrivate::Span", Sequence{.reach = Reach::buffer, .data = "entries", .element = "<0>"}},

    // Qt 5
    {"QString QByteArray", shared_array_of(untyped_element, qt5_array_header)},
    {"QString", qt5_text(2)},
    {"QByteArray", qt5_text(1)},
    {"QVector", shared_array_of("<0>", qt5_array_header, vector_length)},
    {"QList", Sequence{.reach = Reach::boxes,
                       .data = "d*",
                       .element = "<0>",
                       .is_shared = true,
                       .skipped_bytes = list_header,
                       .unboxes_words = true,
                       .counted = list_bounds}},
    {"QMap QMultiMap", shared_nodes_of("<0>", "<1>", parent_and_children, 1)},
    {"QHash", shared_nodes_of("<0>", "<1>", next_and_hash, 2), "e"},
    {"QSet", shared_nodes_of("", "<0>", next_and_hash, 2), "e"},
    // A QHash or QSet without the member `e` is Qt 6's.
    {.names = "QHash QSet",
     .shape = Sequence{.reach = Reach::buffer, .data = "d*", .is_shared = true},
     .is_outer_level = true},

    {"QScopedArrayPointer", Unique{.pointer = "d", .deleter = "<1>", .is_array = true}},
    {"QScopedPointer", Unique{.pointer = "d", .deleter = "<1>"}},
    {"QSharedDataPointer QExplicitlySharedDataPointer", Shared{.pointer = "d"}},
    {"QSharedPointer", Shared{.pointer = "value", .counts = "d"}},
    {"QWeakPointer", Weak{.pointer = "value", .counts = "d"}},
    {"QtSharedPointer::ExternalRefCountWithContiguousData", Wrapper{Kind::counted_object, "data"}},
    {"QtSharedPointer::ExternalRefCountWithCustomDeleter",
     Wrapper{Kind::counts, "extra.ptr", "", "QSharedPointer"}},
};

}  // namespace

std::span<const Entry> qt_entries() { return qt_table; }

}  // namespace mi
