#pragma once

#include <vector>

#include "snapshot/element.h"
#include "snapshot/snapshot.h"

namespace mi {

// The contents of one <objects> block. Nearly all of a file is such blocks, so their numbers are converted
// on any thread, and only appending them waits for its turn.
class ObjectBlock {
public:
    void parse(pugi::xml_node block);
    void append_to(SnapshotFile& snapshot) const;

private:
    struct Entry {
        enum class Kind : uint8_t { block, declared, mapping, more };
        Kind kind = Kind::block;
        uint16_t birth = 0;
        StackId stack = 0;
        ClassId class_id = 0;
        uint32_t equal_group = 0;
        uint32_t references_end = 0;
        uint64_t address = 0;
        uint64_t size = 0;
        uint64_t allocated = 0;  // 0 if it is the usual size
        uint64_t absent = 0;
        uint64_t string_bytes = 0;
        uint64_t piece_bytes = 0;
        Mapping mapping;
        Declaration declaration;
    };

    void parse_entry(pugi::xml_node node, Entry& entry);
    static void parse_rare_entry(const Element& element, Entry& entry);
    ObjectId last_object() const { return static_cast<ObjectId>(first_ + object_count_ - 1); }
    void parse_numbers(pugi::xml_attribute attribute);
    static void parse_hooked(pugi::xml_attribute attribute, Entry& entry);
    static void check_place(const Entry& entry, const SnapshotFile& snapshot);
    static void append_object(const Entry& entry, SnapshotFile& snapshot);

    uint64_t first_ = 0;
    uint16_t birth_ = 0;  // the last that an `e` has given
    uint64_t object_count_ = 0;
    std::vector<Entry> entries_;
    std::vector<ParsedReference> references_;
    std::vector<NumberBeside> numbers_;
};

// Adds to the last source of `table`.
void append_references(std::span<const ParsedReference> references, References& table);

}  // namespace mi
