// Class names from vtables, by the Itanium C++ ABI. They are in the binary's read-only data, so they
// survive stripping, and reading them reveals none of the program's data.
#pragma once

#include "scan/modules.h"

namespace mi::scan {

class Classes {
public:
    explicit Classes(Modules& modules) : modules_(modules) {}

    // The id of the class whose objects start with `word`, or 0.
    uint32_t id_for(uintptr_t word);

    void write(format::SnapshotWriter& writer) const;

private:
    struct Class {
        uintptr_t vtable;
        std::string_view name;
    };
    static constexpr size_t slot_count = 1 << 20;

    bool is_module_word(uintptr_t address) const;
    uintptr_t type_info_of(uintptr_t vtable) const;
    std::string_view name_in(uintptr_t type_info) const;

    Modules& modules_;
    ScratchVector<Class> classes_;
    uint32_t* ids_ = system::scratch_array<uint32_t>(slot_count);  // a hash table, by vtable
};

}  // namespace mi::scan
