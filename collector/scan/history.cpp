#include "scan/history.h"

#include "ledger/ages.h"
#include "ledger/heap_size.h"
#include "ledger/samples.h"

namespace mi::scan {

namespace ages = ledger::ages;

void mark_sampled_stacks(StackMarks& used_stacks) {
    ledger::samples::for_each_stack(
        [&used_stacks](const format::SampledRecord& each) { used_stacks.mark(each.stack); });
}

// A thread may have been stopped before it stored a time, so each time is clamped between the previous one
// and the end.
void write_ledgers_history(const uint32_t* file_ids, format::SnapshotWriter& writer) {
    if (ages::moments().empty()) return;
    const uint64_t end = ages::time_of_copy();
    const ledger::heap_size::Peak peak = ledger::heap_size::peak();
    writer.life(end, peak.size, std::min(peak.time_ms, end), ledger::samples::midway());
    for (uint64_t time = 0; const auto& beginning : ages::beginnings())
        writer.birth(time = std::clamp(beginning.load(), time, end));
    for (uint64_t time = 0; const ages::Moment& moment : ages::moments())
        writer.moment(time = std::clamp(moment.time.load(), time, end), moment.highest, moment.last);
    ledger::samples::for_each_stack([file_ids, &writer](format::SampledRecord each) {
        each.stack = file_ids[each.stack];
        writer.sampled(each);
    });
}

}  // namespace mi::scan
