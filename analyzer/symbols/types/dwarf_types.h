#pragma once

#include <deque>

#include "symbols/elf/symbolizer.h"
#include "symbols/types/class_finder.h"
#include "symbols/types/type.h"

namespace mi {

struct HiddenLayout;
struct StringAbi;

// Turns DWARF into Types. A type gets its name and size when it is first met, and its fields only when they
// are needed, so that following one pointer does not read every type that it could lead to.
class DwarfTypes {
public:
    DwarfTypes(const Snapshot& snapshot, Symbolizer& symbolizer, std::deque<Type>& types);

    bool is_complete(TypeId id) const { return id >= origins_.size() || origins_[id].is_read; }
    void complete(TypeId id) {
        if (!is_complete(id)) read_parts(id);
    }

    TypeId of_variable(Place place, bool thread_local_variable);
    TypeId of_class(ClassId id);
    Allocation allocated_at(Place place);
    std::vector<uint64_t> extensions_of(TypeId id);
    void read_named(const std::string& name);

    // An array's entry describes all of its dimensions.
    TypeId intern(ModuleId module, std::optional<Dwarf_Die> die, uint32_t dimension = 0);

    // Its name and size; the rest may not have been read.
    const Type& operator[](TypeId id) const { return types_[id]; }
    const Snapshot& snapshot() const { return snapshot_; }
    Symbolizer& symbolizer() { return symbolizer_; }
    DebugInfo* debug_info(ModuleId module);

    struct Origin {
        ModuleId module = 0;
        Dwarf_Die die{};
        bool is_read = true;
    };

    ModuleIndex* index_of(ModuleId module);
    // Its entry is null for a type that DWARF does not describe.
    Origin origin_of(TypeId id) const { return id < origins_.size() ? origins_[id] : Origin(); }

private:
    std::vector<ModuleId> modules_from(ModuleId first) const;
    TypeId define(ModuleId module, Dwarf_Die declaration);
    TypeId only_one(ModuleId module, const std::vector<Dwarf_Die>& candidates);
    TypeId add(ModuleId module, Dwarf_Die die, uint32_t dimension);
    TypeId add_undescribed(Type::Kind kind, const std::string& name, uint64_t size, TypeId target = no_type);
    const HiddenLayout* hidden_layout(ModuleId module, Dwarf_Die record);
    TypeId add_hidden(const HiddenLayout& layout);
    TypeId add_string(const std::string& string_name, const StringAbi& abi);
    std::string spelled(ModuleId module, std::optional<Dwarf_Die> die, std::string& identity, int depth = 0);
    void read_parts(TypeId id);
    void read_fields(ModuleId module, Dwarf_Die parent, Type& type, int depth);

    const Snapshot& snapshot_;
    Symbolizer& symbolizer_;
    std::deque<Type>& types_;
    std::vector<Origin> origins_{1};
    std::vector<std::unique_ptr<ModuleIndex>> indexes_;
    std::map<ModuleId, ClassFinder> class_finders_;
    std::unordered_map<const void*, TypeId> by_entry_;
    std::unordered_map<std::string, TypeId> by_identity_;
    int nesting_ = 0;
};

}  // namespace mi
