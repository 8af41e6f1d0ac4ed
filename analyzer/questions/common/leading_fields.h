// For each object, the field through which its immediate dominator points at it. This tells apart objects of
// one type that have different roles, such as a page's `html` string and the string that is its key in a map.
#pragma once

#include "heap/heap.h"

namespace mi {

// 0 means no field: the dominator has no direct reference to the object, or that reference has no name.
using FieldId = uint32_t;

class LeadingFields {
public:
    // If `wanted` is given, fields are found only for those objects.
    explicit LeadingFields(Heap& heap, const Bits* wanted = nullptr);

    FieldId of(Node object) const { return object < of_object_.size() ? of_object_[object] : 0; }
    // Without subscripts at either end: "html", "key" or "settings.tables".
    const std::vector<std::string>& names() const { return names_.names(); }

private:
    NameTable names_;
    std::vector<FieldId> of_object_;
};

// "html: std::string", or just the name if there is no field.
std::string after_field(const std::string& field, const std::string& name);

}  // namespace mi
