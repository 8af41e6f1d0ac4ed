// Follows a function's arguments through its machine code by abstract interpretation, along every path, until
// it reaches a fixed point. A node stands for an argument, or for the pointers that one instruction loads:
//
//     mov  8(%rdi),%rbx      rbx is node A, which the argument leads to at 8
//  1: mov  %rbx,%rdi         rdi is A, and in the next round A or B
//     mov  (%rbx),%rbx       rbx is node B, which A leads to at 0; in the next round, B leads to it too
//     call free              A is freed, and in the next round B
//     test %rbx,%rbx
//     jne  1b
//
// Each instruction that loads has one node, so the walk ends. Both sides of each branch are taken, and the
// code that runs only for an exception is not read.
#pragma once

#include <set>
#include <utility>

#include "arch/code/state.h"
#include "arch/code/trace.h"
#include "symbols/code/code_reader.h"

namespace mi::code {

class Walk {
public:
    Walk(CodeReader& reader, ModuleId module) : reader_(reader), flow_(reader.flow()), module_(module) {}

    // The graph as it was found, not yet simplified.
    Summary read_function(uint64_t entry, ArgumentSet followed);
    Summary read_copy(const InlinedCopy& copy);

private:
    using Arguments = std::array<Value, argument_count>;

    // Control, in walk.cpp
    void run_to_fixed_point(uint64_t entry, const State& state);
    bool run_pending();
    void run_block(uint64_t start);
    const Body* body_around(uint64_t address);
    void take_branch(const Instruction& branch, const Body& body);
    void continue_at(uint64_t address);
    void jump_to(uint64_t target, const Body& body);
    void jump_indirectly(const Body& body, size_t index);
    bool has_left_frame() const;
    bool has_left_copy(const Instruction& instruction) const;
    void leave();
    void lose_everything();
    void add_outputs(const State& state);

    // In walk_shortcuts.cpp. The instructions before `end` have just been run.
    void continue_after(const Body& body, size_t end, uint64_t target);

    // Conditions, in walk_trace.cpp
    void add_conditions(uint64_t entry);
    void trace(const Instruction& instruction);
    void trace_result();

    // Memory, in walk_memory.cpp
    NodeId node_for(uint32_t part);
    Value load(const Value& address, uint32_t part);
    void load_through(Pointer pointer, uint32_t part, Value& result);
    void store(const Value& address, const Value& value, bool is_certain = true);
    void overwrite(const Value& address, int64_t size);
    void copy(const Value& to, const Value& from, Number size);
    bool is_relinking(Pointer target, Pointer pointer) const;
    bool is_unlinking(Pointer target, Pointer pointer) const;
    void let_successors_move_up(const Value& freed);
    Value local_contents(Pointer pointer) const;
    bool leads_out_of_frame(const Value& value, int64_t reach, int depth = 0) const;
    void note(const Value& value, Use use);
    void note(Pointer pointer, Use use, int depth = 0);

    // Instructions, in walk_instructions.cpp
    void execute(const Instruction& instruction);
    bool execute_general(const Instruction& instruction);
    bool execute_vector(const Instruction& instruction);
    void execute_string(const Instruction& instruction);
    void execute_unknown(const Instruction& instruction);
    Value address_of(const Operand& operand);
    const Value& named(int number);
    Value read(const Operand& operand, int lane = 0);
    void write(const Operand& operand, Value value, int lane = 0);
    void set_register(int number, Value value);
    Value constant_at(uint64_t address);
    bool is_free_hook(const Operand& operand);

    // Calls, in walk_calls.cpp. Those that give a bool tell whether the callee returns.
    bool call(const Instruction& instruction);
    bool call(const Callee& callee);
    void call_code(const Callee& callee);
    void call_unknown(const Value& target, Use::Kind kind);
    Value note_virtual_call(const Value& target, const Value& object, uint32_t added_to_slot);
    bool are_same(Pointer first, Pointer second, int depth = 0) const;
    Arguments arguments() const;
    void apply(const Summary& summary, const Arguments& passed, RegisterSet overwrites);
    void return_with(Value result, RegisterSet overwrites = caller_saved);
    Value vaguely_behind(const Value& value) const;
    void blur_locals(const Value& address);

    // A constant with this bit stands for the function whose address is in the word at the other bits.
    static constexpr int64_t imported = int64_t{1} << 62;
    // The constant that stands for the function in a free hook; see symbols/code/free_hooks.h.
    static constexpr int64_t hooked_free = imported;

    CodeReader& reader_;
    ControlFlow& flow_;
    ModuleId module_;
    std::vector<std::shared_ptr<const Body>> bodies_;
    const InlinedCopy* copy_ = nullptr;  // set if only an inlined copy is read, not a whole function

    Summary graph_;
    std::map<std::pair<uint64_t, uint32_t>, NodeId> nodes_;  // by instruction, and which of its loads
    std::vector<std::vector<Pointer>> loaded_from_;          // by node
    bool has_strides_ = false;

    std::map<uint64_t, State> states_;  // at the start of each block
    std::set<uint64_t> pending_;
    std::optional<State> exit_;
    uint64_t steps_ = 0;
    Trace* trace_ = nullptr;  // during the last round

    uint64_t address_ = 0;  // of the instruction at hand
    State state_;
};

}  // namespace mi::code
