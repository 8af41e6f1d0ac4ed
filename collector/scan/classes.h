// Class names from vtables, by the Itanium C++ ABI. They are in the binary's read-only data, so they
// survive stripping, and reading them reveals none of the program's data. A class without RTTI is recorded
// without a name, which the analyzer takes from the vtable's symbol. GLib's classes have their names
// from its type system.
#pragma once

#include "scan/gobjects.h"
#include "scan/use_counts.h"
#include "system/lock.h"

namespace mi::scan {

class Classes {
public:
    Classes(Modules& modules, const Objects& objects);

    // The id of the class of a block that has a word or more, or 0. Workers may ask at the same time.
    uint32_t id_for(Range block, unwind::StackId stack) {
        if (const GObjects::Class found = gobjects_.class_of(block, stack); found.address != 0) [[unlikely]]
            return id_for_gobject(found);
        const uintptr_t first = system::word_at(block.begin);
        return in_modules_.contains(first) ? id_for_vtable(first) : 0;
    }

    // The counts in a block of the class `id`, if that is a control block's and the snapshot needs them.
    std::optional<format::UseCounts> counts_in(Range block, uint32_t id) const {
        return id != 0 ? read_use_counts(block, classes_[id - 1].counts) : std::nullopt;
    }

    void write(format::SnapshotWriter& writer) const;

private:
    struct Class {
        uintptr_t vtable;
        std::string_view name;
        bool is_glibs = false;  // `vtable` is then its structure on the heap
        CountsLayout counts = CountsLayout::none;
    };
    static constexpr size_t slot_count = 1 << 20, most_classes = slot_count / 2;

    uint32_t id_for_vtable(uintptr_t vtable);
    uint32_t id_for_gobject(GObjects::Class found);
    // The slot that has the vtable's id, or else the empty one that would get it, and what was in it.
    std::pair<size_t, uint32_t> look_up(uintptr_t vtable) const;
    uint32_t add(const Class& found);
    bool is_module_word(uintptr_t address) const;
    bool is_constant(uintptr_t address) const;
    bool looks_like_vtable_without_rtti(uintptr_t vtable) const;
    uintptr_t type_info_of(uintptr_t vtable) const;
    std::string_view name_in(uintptr_t type_info) const;

    Modules& modules_;
    GObjects gobjects_;
    const bool needs_counts_;
    Range in_modules_;
    system::Lock adding_;
    uint32_t count_ = 0;
    Class* classes_ = system::scratch_array<Class>(most_classes);
    // A hash table, by vtable.
    std::atomic<uint32_t>* ids_ = system::scratch_array<std::atomic<uint32_t>>(slot_count);
};

}  // namespace mi::scan
