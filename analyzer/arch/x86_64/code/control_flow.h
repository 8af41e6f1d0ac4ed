// Where control can go in machine code: a function's instructions, the function that a call really reaches,
// whether it comes back, and the targets of a switch. None of this depends on what the registers hold.
#pragma once

#include <map>
#include <set>

#include "arch/code/instruction.h"
#include "symbols/code/budget.h"
#include "symbols/code/free_hooks.h"
#include "symbols/code/known_functions.h"
#include "symbols/code/program.h"

namespace mi::code {

// The instructions of one Extent, in order.
struct Body {
    Extent extent;
    std::vector<Instruction> instructions;
    std::vector<bool> is_jumped_to;

    std::optional<size_t> index_of(uint64_t address) const;
};

struct Callee {
    Behaviour behaviour = Behaviour::missing;
    Place place;  // if it has code
    // Within a module, GCC keeps values in the registers that it knows a callee to leave alone.
    RegisterSet overwrites = caller_saved;
    bool is_sized_delete = false;
};

class ControlFlow {
public:
    // `program` must outlive this.
    ControlFlow(Program& program, FreeHooks::IsDeclared declares_free_hook)
        : program_(program), free_hooks_(program, std::move(declares_free_hook)) {}

    Program& program() { return program_; }
    FreeHooks& free_hooks() { return free_hooks_; }
    Budget& budget() { return budget_; }
    // Null if there is no code, or too much.
    std::shared_ptr<const Body> body_around(Place place);
    // Looks through the linker's stubs.
    Callee callee_at(Place place, int depth = 0);
    // The function whose address a word of data holds.
    Callee callee_in(Place slot, int depth = 0);
    // Where a call or a jump leads, if the instruction alone tells.
    Callee callee_of(ModuleId module, const Instruction& instruction);
    // Whether a jump to `place` is a tail call, as opposed to a jump to another part of the same function.
    bool starts_function(Place place);

    // The targets of the indirect jump at `jump`, through a jump table of addresses or of offsets from the
    // table. Empty if there is no such table.
    std::vector<uint64_t> switch_targets(ModuleId module, const Body& body, size_t jump, uint64_t table,
                                         bool holds_addresses);

    // Whether the function and its callees are known to write nothing outside their stack frames.
    bool only_reads(const Callee& function, int depth = 0);

    // Whether every path through the function that calls any of the program's code calls one of `entries`.
    bool serves_only_to_call(Place function, const std::set<uint64_t>& entries);

private:
    Instruction instruction_at(Place place);
    std::optional<Place> slot_of_stub(Place place);
    Callee outline(Place place, int depth);
    bool is_cold_part(Place place);

    using Key = std::pair<ModuleId, uint64_t>;
    Program& program_;
    FreeHooks free_hooks_;
    std::map<Key, Callee> callees_;
    std::map<Key, Callee> callees_by_slot_;
    std::map<Key, bool> only_reads_;
    std::map<Key, std::shared_ptr<const Body>> bodies_;
    uint64_t kept_count_ = 0;
    Budget budget_;
};

// Recognises speculative devirtualisation: GCC guesses the target of a virtual call, compares the vtable slot
// with the guess, and inlines the guess. The inlined code is wrong for any other class, while the real call
// on the other side covers all classes. If the branch at `branch` is such a test, returns the address of the
// side with the call.
std::optional<uint64_t> side_without_guess(const Body& body, size_t branch);

}  // namespace mi::code
