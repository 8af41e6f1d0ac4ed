// The copy's view of everything that the hooks have declared or described, sorted by key.
#pragma once

#include "declared/misuse.h"
#include "declared/objects.h"
#include "format/records.h"
#include "system/scratch.h"

namespace mi::scan {

using system::Range;
using system::ScratchVector;

struct Declared {
    static constexpr format::ObjectId none = UINT32_MAX, whole_block = none - 1;

    declared::Key key;
    uint64_t size, used;
    uint32_t tag;
    uint32_t record;               // 0 if it was only described
    format::ObjectId id = none;    // stays `none` if it is outside the program's memory
    format::ObjectId host = none;  // the block or mapping around it, or whole_block

    Range range() const { return {key, key + size}; }
    bool is_piece() const { return id != none && host != whole_block && declared::is_address(key); }
    const declared::Object* object() const { return record != 0 ? &declared::object_table[record] : nullptr; }
    bool is_scanned() const {
        return record != 0 && object()->form == declared::Form::scanned && declared::is_address(key);
    }
    unwind::StackId stack() const { return record != 0 ? object()->stack : unwind::no_stack; }
    format::DeclarationRecord as_record() const;
};

// Declarations sorted by key, with an index that narrows down where to search.
class Series {
public:
    Series() = default;
    explicit Series(std::span<Declared> items);

    std::span<Declared> items() const { return items_; }
    // The last one whose key is not above `key`, or null.
    Declared* at_or_before(declared::Key key) const;

private:
    std::span<Declared> items_;
    uint32_t* starts_ = nullptr;
    int shift_ = 0;
    bool is_dense_ = false;
};

class Declarations {
public:
    Declarations();

    std::span<Declared> all() const { return all_; }
    const Series& by_address() const { return by_address_; }
    const Series& by_id() const { return by_id_; }
    // Null unless an object of the snapshot has that key.
    const Declared* find(declared::Key key) const;

    // Both are sorted and disjoint. The runtimes' heaps are among the skipped ranges.
    std::span<const Range> skipped() const { return skipped_; }
    std::span<const Range> heaps() const { return heaps_; }

private:
    void gather();

    ScratchVector<Declared> all_;
    Series by_address_, by_id_;
    ScratchVector<Range> skipped_, heaps_;
};

}  // namespace mi::scan
