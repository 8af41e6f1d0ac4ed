// Finds the class of a GLib object. Its block holds the private data and then the instance, which starts with
// a pointer to its class structure. The class starts with the GType, which is the address of a TypeNode; see
// GLib's gobject/gtype.c.
#pragma once

#include "scan/modules.h"
#include "scan/objects.h"

namespace mi::scan {

class GObjects {
public:
    struct Class {
        uintptr_t address = 0;
        std::string_view name = {};
    };

    GObjects(const Modules& modules, const Objects& objects);

    // Without an address if it is no instance. Workers may ask at the same time.
    Class class_of(Range block, unwind::StackId stack) const {
        return library_ != nullptr && is_allocated_by_library(stack) ? find_class(block) : Class{};
    }

private:
    bool is_allocated_by_library(unwind::StackId stack) const;
    bool starts_block(uintptr_t address, uint64_t least_size) const;
    bool is_instance_of(uintptr_t its_class, Range block, uint64_t offset) const;
    Class find_class(Range block) const;

    const Objects& objects_;
    const LoadedModule* library_ = nullptr;
    // These two take no lock and allocate nothing.
    const char* (*type_name_)(uintptr_t type) = nullptr;
    uintptr_t (*class_of_type_)(uintptr_t type) = nullptr;
};

}  // namespace mi::scan
