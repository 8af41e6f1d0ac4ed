// The paths that the walk took through one function, instruction by instruction, and the memory that each
// instruction touched. From these it tells what a branch tests, and where each of its sides can lead.
#pragma once

#include <optional>
#include <unordered_map>

#include "arch/code/instruction.h"
#include "symbols/code/summary.h"

namespace mi::code {

// A read through a followed pointer. `size` is 0 if a callee made it, and could have read any bytes there.
struct Read {
    Pointer place;
    uint8_t size = 0;
    bool may_be_changed = false;  // by that callee
};

class Trace {
public:
    using StepId = uint32_t;

    struct Step {
        const Instruction* instruction = nullptr;  // null for the exit, and for a branch's tail call
        std::vector<StepId> next, previous;
        StepId nearest = 0;  // its predecessor on a shortest path from the entry
        std::vector<Read> reads;
        std::vector<Pointer> writes;
        // Offsets in the frame
        std::optional<int32_t> slot_read;
        std::vector<int32_t> slots_written;
        std::vector<std::pair<NodeId, Use>> uses;
    };
    static constexpr StepId exit = 0;

    // One of a branch's successors.
    struct Side {
        std::vector<bool> reaches;  // by step, within this round of any loop around the branch
        bool can_leave = false;     // it can leave the function without passing the branch again
    };

    // These functions record the trace. A step that is entered becomes the successor of the current one,
    // unless start_block() was called in between.
    void start_block() { current_ = exit; }
    void enter(const Instruction& instruction);
    void enter_tail_call();
    void return_to(const Instruction& branch) { current_ = id_of(branch.address); }
    void jump_to(uint64_t address) { link(id_of(address)); }
    void leave() { link(exit); }
    Step& current() { return steps_[current_]; }
    void finish(uint64_t entry);

    const std::vector<Step>& steps() const { return steps_; }
    // The reads that the choice at a branch or switch is computed from.
    std::vector<Read> tested_at(StepId branch) const;
    Side side_of(StepId branch, StepId first) const;

private:
    StepId id_of(uint64_t address);
    void link(StepId to);

    std::vector<Step> steps_{1};
    std::unordered_map<uint64_t, StepId> ids_;
    StepId current_ = exit;
};

}  // namespace mi::code
