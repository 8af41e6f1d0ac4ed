// Reads functions into summaries, each once for each set of followed arguments.
#pragma once

#include <deque>
#include <set>

#include "arch/code/control_flow.h"
#include "symbols/code/summary.h"

namespace mi::code {

// A bit for each of a function's arguments.
using ArgumentSet = uint8_t;

// A copy of a function that the compiler has inlined into another.
struct InlinedCopy {
    std::vector<Extent> extents;
    Place start;  // at this instruction, its argument is the register `base` plus `offset`
    uint8_t base = no_register;
    int32_t offset = 0;
};

class CodeReader {
public:
    // `flow` must outlive this.
    explicit CodeReader(ControlFlow& flow) : flow_(flow) {}
    // A quick reader, which follows only the arguments themselves and nothing that they lead to. It takes the
    // functions at `skipped` to do nothing when they are called.
    CodeReader(ControlFlow& flow, std::set<std::pair<ModuleId, uint64_t>> skipped)
        : flow_(flow), skipped_(std::move(skipped)), follows_loads_(false) {}

    // Merges what the functions do with one argument each; a pair is a function and that argument's index. In
    // the result it is the first argument, and there are no outputs and no recursion.
    Summary read(const std::vector<std::pair<Callee, int>>& functions);
    // The same for inlined copies. The compiler may have specialised a copy for its caller, so the absence of
    // a free in it proves nothing.
    Summary read(const std::vector<InlinedCopy>& copies);

    // For the walk
    ControlFlow& flow() { return flow_; }
    bool follows_loads() const { return follows_loads_; }
    bool skips(Place function) const { return skipped_.contains({function.module, function.address}); }
    SummaryId summarise(Place function, ArgumentSet followed);
    // Null while its function is still being read.
    const Summary* summary(SummaryId id) const;

private:
    // Resolves each use of kind `recursion` whose callee has been read by now, or is `self`.
    Summary finished(Summary graph, std::optional<SummaryId> self, std::vector<Alias> aliases = {});

    ControlFlow& flow_;
    std::set<std::pair<ModuleId, uint64_t>> skipped_;
    bool follows_loads_ = true;
    std::map<std::tuple<ModuleId, uint64_t, ArgumentSet>, SummaryId> ids_;
    std::deque<std::optional<Summary>> summaries_{Summary::of_unread_code()};
    int depth_ = 0;
};

}  // namespace mi::code
