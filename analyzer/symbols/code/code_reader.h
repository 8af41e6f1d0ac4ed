// Reads functions into summaries, each once for each set of followed arguments.
#pragma once

#include <deque>
#include <set>

#include "arch/code/control_flow.h"
#include "symbols/code/summary.h"

namespace mi::code {

// A bit for each of a function's arguments.
using ArgumentSet = uint8_t;

// A function that the compiler has copied into another.
struct InlinedCopy {
    std::vector<Extent> extents;
    Place start;  // where its argument is known to be `offset` bytes from what a register holds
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

    // What any of these functions does with the argument beside it. In the result that is the first argument,
    // and there are no outputs and no recursion.
    Summary read(const std::vector<std::pair<Callee, int>>& functions);
    // The same for copies. A copy may have been fitted to its surroundings, so what it does not do proves
    // nothing.
    Summary read(const std::vector<InlinedCopy>& copies);

    // For the walk
    ControlFlow& flow() { return flow_; }
    bool follows_loads() const { return follows_loads_; }
    bool skips(Place function) const { return skipped_.contains({function.module, function.address}); }
    SummaryId summarise(Place function, ArgumentSet followed);
    // Null while its function is still being read.
    const Summary* summary(SummaryId id) const;

private:
    // Replaces each use by recursion whose callee has been read since, or is `self`.
    Summary finished(Summary graph, std::optional<SummaryId> self, std::vector<Alias> aliases = {});

    ControlFlow& flow_;
    std::set<std::pair<ModuleId, uint64_t>> skipped_;
    bool follows_loads_ = true;
    std::map<std::tuple<ModuleId, uint64_t, ArgumentSet>, SummaryId> ids_;
    std::deque<std::optional<Summary>> summaries_{Summary::of_unread_code()};
    int depth_ = 0;
};

}  // namespace mi::code
