// The program's types, and the facts that tie them to memory, as plain values. Typedefs and qualifiers are
// looked through.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mi {

using TypeId = uint32_t;
inline constexpr TypeId no_type = 0;  // void, a function, or not described

struct Field {
    enum class Kind : uint8_t { member, base, virtual_base };  // a virtual base has no fixed offset
    std::string name;
    TypeId type = no_type;
    uint64_t offset = 0;
    uint32_t bits = 0;  // of a bit field, which starts within the byte at `offset`
    uint32_t first_bit = 0;
    Kind kind = Kind::member;
    uint64_t stated_alignment = 0;

    // A field's role in a Rust enum: the tag itself, the variant for the value `tag`, or the variant for all
    // other values.
    enum class Choice : uint8_t { plain, is_tag, with_tag, otherwise };
    Choice choice = Choice::plain;
    uint64_t tag = 0;
};

// A marker for a structure's first field. It says that the gaps between the other fields are undescribed
// data, not padding.
inline Field undescribed_rest() { return {}; }

struct Type {
    // The fields of `alternatives` may overlap, and not all are in use: it is a union, one of Rust's enums,
    // or a coroutine's frame.
    enum class Kind : uint8_t { unknown, scalar, pointer, array, record, alternatives };
    Kind kind = Kind::unknown;
    std::string name;   // as people write it
    std::string alias;  // a C structure's other name: its tag or its typedef
    uint64_t size = 0;  // 0 if unknown, and for an array without a bound
    uint64_t stated_alignment = 0;
    bool library = false;  // a library's type, whose fields are implementation details

    TypeId target = no_type;  // of a pointer or array
    std::vector<Field> fields;
    std::vector<TypeId> arguments;  // a template's type arguments

    // Of a scalar. `byte` is an unsigned char, which may be a number or text.
    enum class Encoding : uint8_t { other, natural, integer, boolean, character, byte, floating };
    struct Enumerator {
        std::string name;
        uint64_t value = 0;
    };
    Encoding encoding = Encoding::other;
    std::vector<Enumerator> enumerators = {};
};

// What the call at a place in an allocation stack is known to allocate.
struct Allocation {
    enum class Kind : uint8_t {
        unknown,
        object,
        functor,
        storage,   // a container's storage, perhaps partly unused
        received,  // the result is stored in a `type*`, which is no better evidence than any raw pointer
        text,      // a string's bytes, whose type is not described
    };
    enum class Callee : uint8_t { other, scalar_new, array_new };
    Kind kind = Kind::unknown;
    TypeId type = no_type;
    bool passes_on = false;  // the function returns the block, so its caller may know better
    Callee callee = Callee::other;
    uint32_t constant_size = 0;  // a number that the code passes to the call, such as a sizeof
};

// A variable of a live frame.
struct Local {
    struct Piece {
        uint64_t offset = 0;  // in the variable
        uint64_t size = 0;
        bool in_register = false;
        uint64_t from = 0;  // its start, in the terms of the offsets of stack or register references
    };
    std::string name;  // function::variable
    TypeId type = no_type;
    std::vector<Piece> pieces;
};

}  // namespace mi
