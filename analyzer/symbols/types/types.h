#pragma once

#include <deque>
#include <map>
#include <memory>

#include "symbols/elf/symbolizer.h"
#include "symbols/types/code_answers.h"
#include "symbols/types/type.h"

namespace mi {

class DwarfTypes;
class ReleaseFinder;

// A variable of a live frame that could be a smart pointer, and for which the compiler gives no location.
struct UnplacedLocal {
    std::string name;  // function::variable
    TypeId type = no_type;
    uint32_t frame = 0;  // the index in its thread's frames
    uint32_t level = 0;  // how many calls deep its function is inlined into that frame's
    uint32_t line = 0;   // the first source line at which it may have got its value
    std::vector<Local::Piece> frame_words = {};  // where that frame keeps its values
};

// Every answer that has been read so far.
struct TypeFacts {
    std::deque<Type> types{1};
    std::map<std::tuple<ModuleId, uint64_t, bool>, TypeId> variables;  // by address, and whether thread-local
    std::map<ClassId, TypeId> classes;
    std::map<ClassId, uint64_t> class_sizes;
    std::map<std::pair<ModuleId, uint64_t>, Allocation> allocations;
    std::map<ThreadId, std::vector<Local>> locals;
    std::map<ThreadId, std::vector<UnplacedLocal>> unplaced_locals;
    std::map<TypeId, std::vector<uint64_t>> extensions;
    std::map<TypeId, Releases> releases;
    std::map<std::tuple<ClassId, uint64_t, uint32_t>, Releases> releases_of_methods;
};

// A lookup that made Types read DWARF. The cache stores these: replaying them in the same order gives each
// type the same id again.
struct TypeRequest {
    enum class Kind : uint8_t {
        parts,
        variable,
        thread_local_variable,
        vtable,
        allocation,
        locals,
        extensions,
        releases,            // from here on, they read machine code
        releases_of_method,  // `address` has the offset, with the vtable slot in its upper bits
        class_size,
    };
    Kind kind = Kind::parts;
    uint32_t id = 0;  // of a type, module, class or thread
    uint64_t address = 0;
};

// The types of a snapshot's program. DWARF is read on first use, and never that of the run-time libraries.
class Types {
public:
    // Both must outlive this.
    Types(const Snapshot& snapshot, Symbolizer& symbolizer);
    // Without DWARF: whatever `facts` lacks is unknown.
    explicit Types(TypeFacts facts);
    ~Types();

    // The reference stays valid.
    const Type& operator[](TypeId id) {
        return id < complete_.size() && complete_[id] != nullptr ? *complete_[id] : complete(id);
    }
    uint64_t alignment_of(TypeId id, int depth = 0);
    uint64_t alignment_of(const Field& field, int depth = 0) {
        return std::max(field.stated_alignment, alignment_of(field.type, depth));
    }
    // Whether it has a virtual base, directly or through another base. The offset of such a base depends on
    // the most derived class.
    bool has_virtual_base(TypeId id, int depth = 0);

    TypeId of_variable(Place place, bool thread_local_variable);
    TypeId of_class(ClassId id);
    // For a class without a type, from the code of its destructor. 0 if that does not tell.
    uint64_t size_of_class(ClassId id);
    Allocation allocated_at(Place place);
    // Outer frames first.
    const std::vector<Local>& locals_of(ThreadId thread);
    const std::vector<UnplacedLocal>& unplaced_locals_of(ThreadId thread);
    // The sizes of the other structures that start with this one, as derived classes do.
    const std::vector<uint64_t>& extensions_of(TypeId id);
    // What destroying an object frees, according to its destructor or to the C functions that free it.
    const Releases& releases_of(TypeId id);
    // The function in `slot` of the vtable that lies `offset` bytes into an object of this class. Its
    // argument points at that place.
    const Releases& releases_of_method(ClassId id, uint64_t offset, uint32_t slot);
    // The structures of exactly this name.
    std::vector<TypeId> named(const std::string& name);

    bool has_debug_info(ModuleId module);

    CodeAnswers& code_answers() { return code_answers_; }
    const std::vector<TypeRequest>& requests() const { return requests_; }
    void repeat(const std::vector<TypeRequest>& requests);

    // Appends the facts, for a symbolized snapshot.
    void store(std::vector<Record>& records);

private:
    const Type& complete(TypeId id);
    void ask(TypeRequest request);
    void load_stored(const Snapshot& snapshot);

    template <class Key, class Value, class Find>
    const Value& remembered(std::map<Key, Value>& answers, const Key& key, TypeRequest request, Find find);

    TypeFacts facts_;
    CodeAnswers code_answers_;
    std::vector<const Type*> complete_;  // by id; null until asked for
    std::vector<TypeRequest> requests_;
    std::unique_ptr<DwarfTypes> dwarf_;              // may be null
    std::unique_ptr<ReleaseFinder> release_finder_;  // null if that is
    // Reading machine code assigns no type ids, so repeat() postpones those requests until store() needs
    // their answers.
    std::vector<TypeRequest> postponed_;
};

}  // namespace mi
