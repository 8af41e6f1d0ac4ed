// Class names from vtables, by the Itanium C++ ABI. They are in the binary's read-only data, so they
// survive stripping, and reading them reveals none of the program's data. A class without RTTI is recorded
// without a name, which the analyzer takes from the vtable's symbol.
#pragma once

#include "scan/modules.h"
#include "system/lock.h"

namespace mi::scan {

class Classes {
public:
    explicit Classes(Modules& modules);

    // The id of the class whose objects start with `word`, or 0. Workers may ask at the same time.
    uint32_t id_for(uintptr_t word) { return in_modules_.contains(word) ? id_for_vtable(word) : 0; }

    void write(format::SnapshotWriter& writer) const;

private:
    struct Class {
        uintptr_t vtable;
        std::string_view name;
    };
    static constexpr size_t slot_count = 1 << 20, most_classes = slot_count / 2;

    uint32_t id_for_vtable(uintptr_t vtable);
    // The slot that has the vtable's id, or else the empty one that would get it, and what was in it.
    std::pair<size_t, uint32_t> look_up(uintptr_t vtable) const;
    uint32_t add(const Class& found);
    bool is_module_word(uintptr_t address) const;
    bool is_constant(uintptr_t address) const;
    bool looks_like_vtable_without_rtti(uintptr_t vtable) const;
    uintptr_t type_info_of(uintptr_t vtable) const;
    std::string_view name_in(uintptr_t type_info) const;

    Modules& modules_;
    Range in_modules_;
    system::Lock adding_;
    uint32_t count_ = 0;
    Class* classes_ = system::scratch_array<Class>(most_classes);
    // A hash table, by vtable.
    std::atomic<uint32_t>* ids_ = system::scratch_array<std::atomic<uint32_t>>(slot_count);
};

}  // namespace mi::scan
