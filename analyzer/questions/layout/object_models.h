// Estimates the sizes of a runtime's objects with a different header, reference size or set of fields.
//
// Fields are placed as a runtime that packs its objects places them: class by class from the topmost base,
// numbers by falling size and then references, each into the smallest gap that it fits. An object may also
// have bytes that its layout does not show, so an estimate is its true size plus the difference between the
// two placements.
#pragma once

#include "heap/names.h"

namespace mi {

struct ObjectModel {
    const char* name;
    uint32_t reference;
    bool is_32_bit;
};

inline constexpr ObjectModel object_models[] = {
    {"64-bit, compressed references", 4, false}, {"64-bit, full references", 8, false}, {"32-bit", 4, true}};

// Null unless the runtime has described one for the object's type.
const DescribedLayout* described_layout(const Heap& heap, Node object);

DescribedLayout under(const ObjectModel& model, DescribedLayout layout);

// Of an object that is no array.
uint64_t placed_size(const DescribedLayout& layout);

// Of an array: how many elements its used bytes hold, and the size that so many take.
uint64_t array_length(const DescribedLayout& layout, uint64_t used);
uint64_t array_size(const DescribedLayout& layout, uint64_t length);

// Turns the sizes of objects with one layout into those with another.
class Resizing {
public:
    Resizing(const DescribedLayout& from, DescribedLayout to);

    uint64_t size_of(const Heap& heap, Node object) const;

private:
    const DescribedLayout& from_;
    DescribedLayout to_;
    uint64_t placed_before_, placed_after_;
};

}  // namespace mi
