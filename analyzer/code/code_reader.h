// Reads functions into summaries, each once for each set of followed arguments, and within a budget. The
// budget counts steps rather than time, so that the same questions always get the same answers.
#pragma once

#include <deque>

#include "code/control_flow.h"
#include "code/summary.h"

namespace mi {

// A bit for each of a function's arguments.
using ArgumentSet = uint8_t;

class CodeReader {
public:
    // Both must outlive this.
    CodeReader(const Snapshot& snapshot, Symbolizer& symbolizer)
        : program_(snapshot, symbolizer), flow_(program_) {}

    Program& program() { return program_; }
    ControlFlow& flow() { return flow_; }

    // What any of these functions does with the argument beside it. In the result that is the first argument,
    // and there are no outputs and no recursion.
    Summary read(const std::vector<std::pair<Callee, int>>& functions);

    // For the walk. A summary is null while its function is still being read.
    SummaryId summarise(Place function, ArgumentSet followed);
    const Summary* summary(SummaryId id) const { return summaries_[id] ? &*summaries_[id] : nullptr; }
    // Replaces each use by recursion whose callee has been read since, or is `self`.
    Summary finished(Summary summary, std::optional<SummaryId> self, std::vector<Alias> aliases = {});
    void spend(uint64_t steps) { steps_ += steps; }
    uint64_t steps() const { return steps_ + flow_.decoded_count(); }
    bool is_exhausted() const { return steps() > step_limit_; }

private:
    Program program_;
    ControlFlow flow_;
    std::map<std::tuple<ModuleId, uint64_t, ArgumentSet>, SummaryId> ids_;
    std::deque<std::optional<Summary>> summaries_{Summary::of_unread_code()};
    uint64_t steps_ = 0;
    uint64_t step_limit_ = 0;
    int depth_ = 0;
};

}  // namespace mi
