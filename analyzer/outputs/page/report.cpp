#include "outputs/page/report.h"

#include <fmt/core.h>

#include "outputs/page/page_data.h"
#include "outputs/page/page_frame.h"
#include "support/messages.h"

namespace mi {
namespace {

// Long names and many snapshots make rows costly, so there are as many as fit.
std::string data_that_fits(const Series& series) {
    constexpr size_t most_rows = 3000, most_bytes = 4'800'000;
    const PathsToAll paths(*series.heap, *series.names);
    for (size_t rows = most_rows;;) {
        std::string data = page_data(series, paths, rows);
        if (data.size() <= most_bytes || rows == 0) return data;
        rows = rows * most_bytes / data.size() * 3 / 4;
    }
}

}  // namespace

void write_report(const std::vector<std::string>& files, const HeapOptions& options, std::FILE* out) {
    const Series series(files, options);
    show_progress("Making the page");
    const std::string data = data_that_fits(series);
    clear_progress();
    fmt::print(out, "{}'none'{}{}{}", page_before_connections, page_before_data, data, page_after_data);
}

}  // namespace mi
