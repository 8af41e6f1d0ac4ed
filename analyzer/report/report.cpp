#include "report/report.h"

#include "cache/open_heap.h"
#include "report/page_data.h"
#include "report/page_frame.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/messages.h"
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

// Long names and many snapshots make rows costly, so there are as many as fit.
std::string data_that_fits(Heap& heap, Names& names, const Series& series,
                           std::span<const Outline::Id> branch_of) {
    constexpr size_t most_rows = 3000, most_bytes = 4'800'000;
    for (size_t rows = most_rows;;) {
        std::string data = page_data(heap, names, series, branch_of, rows);
        if (data.size() <= most_bytes || rows == 0) return data;
        rows = rows * most_bytes / data.size() * 3 / 4;
    }
}

}  // namespace

void write_report(const std::vector<std::string>& files, const HeapOptions& options, std::FILE* out) {
    if (files.empty()) throw Error("a report needs a snapshot");
    Series series;
    for (const std::string& file : files) {
        const std::unique_ptr<Heap> opened = open_heap(file, options, true);
        Heap& heap = *opened;
        Names names(heap);
        series.moments.push_back(moment_of(heap, file));
        const std::vector<Outline::Id> branch_of = add_by_dominator(heap, names, series.dominators);
        add_by_caller(heap, names, series.callers);
        add_by_kind(heap, names, series.kinds);
        if (series.moments.size() < files.size()) continue;
        show_progress("Making the page");
        const std::string data = data_that_fits(heap, names, series, branch_of);
        clear_progress();
        fmt::print(out, "{}{}{}", page_before_data, data, page_after_data);
    }
}

}  // namespace mi
