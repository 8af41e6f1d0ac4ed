// What a function does with its arguments, in a form that its callers can use in place of its code.
//
// It is a graph. An edge is a load, so a path from an argument is an expression such as `this->first->next`,
// and the node at its end lists what may happen to that pointer.
#pragma once

#include <array>

#include "symbols/code/condition.h"
#include "symbols/code/value.h"

namespace mi::code {

// A function, together with the arguments that are followed.
using SummaryId = uint32_t;

// A flag in the vtable slot number of a virtual function that returns a structure. Its first argument is the
// address for the result, and `this` comes second.
inline constexpr uint32_t this_comes_second = 1 << 16;

struct Use {
    enum class Kind : uint8_t {
        freed,
        lost,          // the analysis has lost track of it, so anything may happen to it
        callback,      // it is an argument of a call whose target is not known
        stored,        // in memory that the walk does not keep track of
        succeeds,      // it takes the place in a list of the node that it was loaded from
        virtual_call,  // `detail` is the slot
        output,        // `detail` is an index into Summary::outputs
        recursion,     // it is an argument of a function that was still being read: see recursion_detail()
    };
    Kind kind = Kind::lost;
    uint32_t detail = 0;
    Pointer pointer = {};  // relative to the node that has this use, so its own `node` is 0
    Condition condition = {};

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const Use&) const = default;
    bool may_release() const {
        return kind == Kind::freed || kind == Kind::virtual_call || kind == Kind::recursion;
    }
    // The same use, made by a callee that is given `argument`.
    Use through(Pointer argument) const;
};

constexpr uint32_t recursion_detail(SummaryId callee, int argument) {
    return callee * argument_count + argument;
}

struct Link {
    int32_t offset = 0;
    uint32_t stride = 0;
    NodeId node = 0;

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const Link&) const = default;
};

struct PathNode {
    std::vector<Link> loads;
    std::vector<Use> uses;

    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const PathNode&) const = default;
    bool has(Use::Kind kind) const;
    // Ignores a free of an address after the pointer, since a block cannot start after a pointer into it.
    // Code that seems to do that has first compared the address with a list's head or a string's inline
    // buffer.
    bool is_freed() const;
};

// Where a function leaves a value for its caller: in a register, or in a word behind an argument.
struct Output {
    bool is_register = false;
    uint8_t number = 0;  // of the register or the argument
    int32_t offset = 0;
    bool may_be_other = true;
    bool may_be_unwritten = false;
};

struct Summary {
    std::vector<PathNode> nodes;
    std::array<NodeId, argument_count> arguments{};
    std::vector<Output> outputs;

    // Every argument is lost.
    static Summary of_unread_code();
    // Adds the other's nodes, without its outputs, and returns the id that its first has here.
    NodeId append(const Summary& other);
};

// A node that also has all the loads and uses of `to`, counted from `pointer`. This is how recursion becomes
// a cycle.
struct Alias {
    Pointer pointer;
    NodeId to = 0;
    Condition condition = {};
};

// The smallest graph with the same paths and uses, in which a node has one edge for each word. If that is too
// large, what lies farthest from the arguments is lost.
Summary simplified(Summary summary, const std::vector<Alias>& aliases);

}  // namespace mi::code
