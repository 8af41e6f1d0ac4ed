// For each object, the field through which its dominator points at it. That tells a page's `html` from its
// map's key, although both are strings.
#pragma once

#include "heap/heap.h"

namespace mi {

// 0 stands for none: the object has no such reference, or that has no name.
using FieldId = uint32_t;

class LeadingFields {
public:
    // With `wanted`, the other objects get none.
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
