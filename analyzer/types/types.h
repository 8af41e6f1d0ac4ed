#pragma once

#include <deque>
#include <map>
#include <memory>

#include "symbols/symbolizer.h"
#include "types/type.h"

namespace mi {

class DwarfTypes;

// Every answer that has been read so far.
struct TypeFacts {
    std::deque<Type> types{1};
    std::map<std::tuple<ModuleId, uint64_t, bool>, TypeId> variables;  // by address, and whether thread-local
    std::map<ClassId, TypeId> classes;
    std::map<std::pair<ModuleId, uint64_t>, Allocation> allocations;
    std::map<ThreadId, std::vector<Local>> locals;
    std::map<TypeId, std::vector<uint64_t>> extensions;
};

// The types of a snapshot's program. DWARF is read on first use, and never that of the run-time libraries.
class Types {
public:
    // Both must outlive this.
    Types(const Snapshot& snapshot, Symbolizer& symbolizer);
    ~Types();

    // The reference stays valid.
    const Type& operator[](TypeId id);
    uint64_t alignment_of(TypeId id, int depth = 0);
    uint64_t alignment_of(const Field& field, int depth = 0) {
        return std::max(field.stated_alignment, alignment_of(field.type, depth));
    }
    // Directly or through a base. Where those lie depends on the most derived class.
    bool has_virtual_base(TypeId id, int depth = 0);

    TypeId of_variable(Place place, bool thread_local_variable);
    TypeId of_class(ClassId id);
    Allocation allocated_at(Place place);
    // Outer frames first.
    const std::vector<Local>& locals_of(ThreadId thread);
    // The sizes of the other structures that start with this one, as derived classes do.
    const std::vector<uint64_t>& extensions_of(TypeId id);
    // The structures of exactly this name.
    std::vector<TypeId> named(const std::string& name);

    bool has_debug_info(ModuleId module);

    // Appends the facts, for a symbolized snapshot.
    void store(std::vector<Record>& records);

private:
    void load_stored(const Snapshot& snapshot);

    TypeFacts facts_;
    std::unique_ptr<DwarfTypes> dwarf_;
};

}  // namespace mi
