#pragma once

#include <functional>

#include "heap/names.h"
#include "questions/common/answer.h"

namespace mi {

struct LayoutRow {
    uint64_t offset = 0;
    uint64_t size = 0;
    uint32_t bits = 0;  // of a bit field
    std::string name;   // empty for a hole
    std::string type;
};

// The same fields, by falling alignment.
struct Reordering {
    uint64_t size = 0;
    std::vector<std::string> fields;
};

// The sizes of a runtime's objects, if it laid them out in another way.
struct LayoutEstimate {
    std::string name;
    bool is_current = false;
    uint64_t size = 0;       // of the smallest instance
    uint64_t instances = 0;  // bytes of all
    uint64_t heap = 0;       // bytes of all live objects whose layout is described
};

struct Layout {
    std::string name;
    uint64_t size = 0;
    uint64_t alignment = 0;
    uint64_t holes = 0;  // bytes, those at the end included
    std::vector<LayoutRow> rows;
    std::optional<Reordering> better;
    uint64_t instances = 0;   // in the live heap, those within containers and other objects too
    uint64_t blocks = 0;      // that are one instance each
    uint64_t rounding = 0;    // what the allocator adds to those
    uint64_t namesakes = 0;   // other types of this name, with fewer instances
    bool sizes_vary = false;  // `size` is then the least
    std::vector<LayoutEstimate> estimates;
};

// `wanted` is a type's name, with or without "type:".
Layout layout_of(Heap& heap, Names& names, const std::string& wanted);

// Its fields and holes, by rising offset.
std::vector<LayoutRow> layout_rows(Types& types, TypeId id);

// Empty unless that makes the type smaller.
std::optional<Reordering> reordered(Types& types, TypeId type);

// Counts the instances of each type within one `whole`, including the whole itself. With `saving`, an
// instance counts only if shrinking it by that many bytes would also shrink the object around it.
std::map<TypeId, uint64_t> instances_within(Types& types, TypeId whole,
                                            const std::function<uint64_t(TypeId)>& saving);

// By type, its instances in the live heap.
std::map<TypeId, uint64_t> count_instances(Heap& heap);

void write_text(const Layout& layout, const Context& context, Screen& screen);
Json json_of(const Layout& layout);

}  // namespace mi
