#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/phrases.h"
#include "questions/list/list.h"

namespace mi {
namespace {

void write_files(const Listing& listing, Screen& screen) {
    std::vector<Row> rows;
    for (const StoredSnapshot& snapshot : listing.snapshots) {
        rows.push_back({{local_time(snapshot.modified), human_bytes(snapshot.bytes), snapshot.path}});
    }
    screen.table({{"Written", Column::Kind::text}, {"Size"}, {"File", Column::Kind::text}}, rows);
    screen.gap();
}

}  // namespace

void write_text(const Listing& listing, Screen& screen) {
    if (listing.count == 0) return screen.prose("No snapshots in " + shell_quoted(listing.directory));
    write_files(listing, screen);
    const bool is_cut = listing.snapshots.size() < listing.count;
    screen.prose(fmt::format("{}, {}{}", counted(listing.count, "snapshot"), human_bytes(listing.bytes),
                             is_cut ? "; these are the newest, see --limit" : ""));
}

void write_text(const Pruned& pruned, Screen& screen) {
    write_files(pruned.deleted, screen);
    screen.prose(fmt::format("{} {}, {}; {} {}.", pruned.dry_run ? "Would delete" : "Deleted",
                             counted(pruned.deleted.count, "snapshot"), human_bytes(pruned.deleted.bytes),
                             pruned.dry_run ? "would keep" : "kept", with_commas(pruned.kept)));
}

}  // namespace mi
