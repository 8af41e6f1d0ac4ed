// `mi list` and `mi prune`.
#include <fmt/core.h>

#include "render/phrases.h"
#include "support/text.h"

namespace mi {
namespace {

void write_files(const Listing& listing, Page& page) {
    std::vector<Row> rows;
    for (const StoredSnapshot& snapshot : listing.snapshots) {
        rows.push_back({{local_time(snapshot.modified), human_bytes(snapshot.bytes), snapshot.path}});
    }
    page.table({{"Written", Column::Kind::text}, {"Size"}, {"File", Column::Kind::text}}, rows);
    page.gap();
}

}  // namespace

void write_text(const Listing& listing, Page& page) {
    if (listing.count == 0) return page.prose("No snapshots in " + shell_quoted(listing.directory));
    write_files(listing, page);
    const bool is_cut = listing.snapshots.size() < listing.count;
    page.prose(fmt::format("{}, {}{}", counted(listing.count, "snapshot"), human_bytes(listing.bytes),
                           is_cut ? "; these are the newest, see --limit" : ""));
}

void write_text(const Pruned& pruned, Page& page) {
    write_files(pruned.deleted, page);
    page.prose(fmt::format("{} {}, {}; {} {}.", pruned.dry_run ? "Would delete" : "Deleted",
                           counted(pruned.deleted.count, "snapshot"), human_bytes(pruned.deleted.bytes),
                           pruned.dry_run ? "would keep" : "kept", with_commas(pruned.kept)));
}

}  // namespace mi
