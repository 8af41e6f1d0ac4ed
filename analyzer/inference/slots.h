#pragma once

#include <unordered_map>

#include "libraries/handles.h"
#include "support/name_table.h"

namespace mi {

// The id of an interned path to a place inside an object, such as "orders[…].customer". 0 is the empty path.
using PathId = uint32_t;

inline constexpr std::string_view any_element = "[…]";

// Strips trailing subscripts, which leaves the path of the array or container: "grid" for "grid[…][…]".
inline std::string_view without_elements(std::string_view path) {
    while (path.ends_with(any_element)) path.remove_suffix(any_element.size());
    return path;
}

// Joins two paths, with a dot where one is due.
std::string joined_path(std::string_view outer, std::string_view inner);

// Rewrites a path inside a map's key-value pair so that it can follow "map[…]", which means the value as in
// source code: "second.name" becomes "name", and "first" becomes "key".
std::string within_entry(const std::string& path);

// Whether `derived` declares a member of that name itself. A base's hidden member is written "Base::name".
bool hides(const Type& derived, std::string_view name);

// The field's name as the user would write it. Empty for a base, and for the library's or compiler's
// internals.
std::string_view visible_name(const Type& owner, const Field& field);

// What a type has at a given offset: a pointer, a number, padding, a handle (see libraries/handles.h) and so
// on.
struct Slot {
    enum class Kind : uint8_t { unknown, padding, number, bytes, pointer, handle, choice };
    Kind kind = Kind::unknown;
    bool doubtful = false;   // in a union or an optional, so perhaps left over from an earlier value
    bool is_narrow = false;  // for a number: it is too small to hold the whole address
    PathId path = 0;
    TypeId target = no_type;  // of a pointer
    const Handle* handle = nullptr;
    // A choice is a word where the alternatives of a union have different pointers or handles. These are its
    // candidates, with paths relative to `path`.
    const std::vector<Slot>* options = nullptr;
    bool is_under_tag = false;  // it lies in a tagged value, so reading the tag would give a better answer
};

class Described;
class MemoryImage;

// Finds the Slot at an offset in a type, and remembers the answers.
class Slots {
public:
    Slots(Types& types, NameTable& paths, Described* described = nullptr);

    // `offset` may lie past the end of a structure that ends in an open array (a flexible array member).
    [[gnu::always_inline]] Slot at(TypeId type, uint64_t offset) {
        const bool may_be_known =
            type < slots_.size() && offset % word_size == 0 && offset / word_size < slots_[type].size();
        if (may_be_known && slots_[type][offset / word_size]) [[likely]]
            return *slots_[type][offset / word_size];
        return find_and_remember(type, offset);
    }

    // The same for the word at `address`, but reads the tags of the variants and optionals around it from
    // `image`. The word's index in each enclosing array is appended to `indexes`, outermost first.
    Slot at(TypeId type, uint64_t offset, const MemoryImage& image, uint64_t address,
            std::vector<uint64_t>* indexes = nullptr);

    // The same for a type that is only a base class of the object, so that its virtual bases lie elsewhere.
    Slot in_base(TypeId type, uint64_t offset) { return find(type, offset, 0, true); }

    // The returned reference stays valid as long as this object.
    const LibraryType& library_type(TypeId type);

    // A copy of `handle` whose parts are named after `container`; see Handle::is_outer_level.
    const Handle& as_level_of(TypeId container, const Handle& handle);

    // The offset of the open array that the type ends in, if it has one.
    std::optional<uint64_t> open_array_of(TypeId type);
    // Whether a pointer to `whole` is also one to `part`: its first member, base or element, at any depth.
    bool starts_with(TypeId whole, TypeId part, int depth = 0);

    PathId joined(PathId outer, PathId inner);
    PathId within_entry(PathId in_pair);
    PathId path(std::string_view text) { return paths_.id_of(std::string(text)); }

private:
    // The state of the lookup in progress.
    struct Asked {
        const MemoryImage* image = nullptr;
        uint64_t address = 0;
        std::vector<uint64_t>* indexes = nullptr;
        bool has_passed_tag = false;
    };

    Slot find(TypeId type, uint64_t offset, int depth, bool is_base = false);
    Slot find_and_remember(TypeId type, uint64_t offset);
    Slot find_by_type(TypeId type, uint64_t offset);
    std::optional<Slot> find_by_tag(TypeId type, uint64_t offset, int depth);
    Slot find_in_elements(TypeId element, uint64_t offset, int depth);
    std::optional<Slot> find_in_virtual_bases(TypeId type, uint64_t offset, int depth);
    Slot one_of(TypeId type, uint64_t offset, const std::vector<Slot>& slots);
    Slot find_in_wrapper(const Wrapping& wrapping, uint64_t offset, int depth);
    Slot find_in_fields(TypeId type, uint64_t offset, int depth);
    bool is_raw_storage(TypeId owner, const Field& field);
    Slot find_in_field(TypeId owner, const Field& field, uint64_t offset, int depth);
    Slot inside(std::string_view name, Slot slot);

    Types& types_;
    NameTable& paths_;
    Described* described_;
    Asked asked_;
    std::unordered_map<TypeId, LibraryType> library_types_;
    std::vector<std::vector<std::optional<Slot>>> slots_;  // by type and word
    std::map<std::pair<TypeId, uint64_t>, std::vector<Slot>> options_;
    std::map<std::pair<TypeId, const Handle*>, Handle> levels_;
    std::unordered_map<TypeId, std::vector<Field>> virtual_bases_;
    std::unordered_map<uint64_t, PathId> joins_;
    std::unordered_map<PathId, PathId> entry_paths_;
};

}  // namespace mi
