#include "outputs/page/series.h"

#include "cache/heaps/open_heap.h"
#include "outputs/page/holder_identities.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

Series::Moment moment_of(const Heap& heap, const std::string& file) {
    const Snapshot& snapshot = heap.snapshot();
    // The page is made to be passed on, so it names no directories.
    std::vector<std::string> files = files_in(file);
    for (std::string& each : files) each = std::string(base_name(each));
    Series::Moment moment{
        joined(files, ","), snapshot.process, find_caveats(heap), snapshot.resident.total, {}, {}};
    for (Node block = 0; block < heap.block_count(); block++)
        (heap.is_live(block) ? moment.live : moment.leaked) += heap.amount(block);
    return moment;
}

}  // namespace

Series::Series(const std::vector<std::string>& files, const HeapOptions& options) {
    if (files.empty()) throw Error("a page needs a snapshot");
    HolderIdentities identities;
    for (const std::string& file : files) {
        placement = {};
        names.reset();
        heap.reset();
        heap = open_heap(file, options, true);
        names = std::make_unique<Names>(*heap);
        moments.push_back(moment_of(*heap, file));
        placement = add_by_dominator(*heap, *names, identities.of_next(*heap, *names), dominators);
        caller_of_stack = add_by_caller(*heap, *names, callers);
        add_by_kind(*heap, *names, kinds);
        if (moments.size() == 1 || moments.size() == files.size())
            stacks.add_snapshot(*heap, *names, placement.branch_of);
    }
}

}  // namespace mi
