// Reads values as a debugger does, with the catalog's help. Anything may be missing from the snapshot, or in
// the middle of a change, so every answer may be empty.
#pragma once

#include <functional>

#include "heap/heap.h"
#include "heap/values/value.h"
#include "libraries/described.h"

namespace mi {

class Values {
public:
    // The heap must have contents.
    explicit Values(Heap& heap);

    Heap& heap() { return heap_; }
    const Type& type_of(Value value) { return types_[value.type]; }
    const LibraryType& library_type(TypeId type) { return slots_.library_type(type); }

    // Bytes of constant data are read from their module's file.
    std::string bytes_at(uint64_t address, uint64_t most);
    std::optional<uint64_t> number_at(uint64_t address, uint64_t width);
    // Reads a pointer, and translates it to the joined snapshot's addresses. A null pointer gives 0.
    std::optional<uint64_t> pointer_at(uint64_t address);

    // The variable or function that starts there, or nothing.
    std::string symbol_at(uint64_t address);

    // The value in a block that holds one object, or one element of a container.
    std::optional<Item> item_in(Node block);
    // The value inside a library's wrappers, such as an optional or an atomic. Its type is no_type if the
    // wrapper is empty.
    std::optional<Value> unwrapped(Value value);
    // Includes the members of base classes. For a Rust enum, returns only the active variant.
    std::vector<NamedValue> members_of(Value value);
    // Where a raw or smart pointer points. Empty for any other value.
    std::optional<uint64_t> address_in(Value value);
    std::optional<Value> target_of(Value pointer);
    // The references that lie in it.
    std::vector<Edge> edges_in(Value value);

    // In elements.cpp:
    std::optional<Elements> elements_of(Value value);
    std::optional<Elements> elements_in(Node block);
    // Of a pointer to the start of an array.
    std::optional<Elements> elements_at(uint64_t address);
    Item item_at(const Elements& elements, const Elements::Run& run, uint64_t slot);
    // From the position `first` on, until `visit` returns false.
    void for_items(const Elements& elements, const std::function<bool(const Item&)>& visit,
                   uint64_t first = 0);

    // In keys.cpp: the path of `edge`, with indexes and a key in place of its "[…]". If it leads into a
    // container, `part` is the block with the element, which lies around `offset`.
    std::string path_with_keys(Node source, Edge edge, Node part, std::optional<uint64_t> offset);

private:
    const Handle* smart_pointer_in(TypeId type);
    void add_members(Value value, int depth, std::vector<NamedValue>& members);
    std::vector<Edge> edges_of_root(Node root, uint64_t begin, uint64_t end);

    std::optional<Elements> elements_of_span(Value value, const Span& span);
    std::optional<Elements> elements_of_container(Value value, const Handle& handle);
    std::optional<Elements> elements_without_block(Value value, const Handle& handle);
    std::optional<Elements> elements_behind(Edge first);
    bool put_in_order(std::vector<Node>& nodes, NodeOrder order);

    std::vector<std::string> indexes_at(Node source, Edge edge);
    std::optional<std::string> subscript_in(Edge edge, Node part, std::optional<uint64_t> offset);

    Heap& heap_;
    Types& types_;
    const MemoryImage& image_;
    std::optional<Described> described_;
    NameTable paths_;
    Slots slots_;
    std::unordered_map<Node, std::vector<std::pair<uint64_t, Edge>>> words_of_root_;  // by rising address
};

}  // namespace mi
