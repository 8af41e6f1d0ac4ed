#include "questions/tiers/missing_sides.h"

#include <fmt/core.h>

#include "support/text.h"

namespace mi {

std::string MissingSide::sentence() const {
    if (kind == Kind::target) {
        return fmt::format(
            "{} to process {}, {}.", counted(count, "reference") + (count == 1 ? " leads" : " lead"), process,
            has_snapshot ? "whose snapshot has no such object" : "whose snapshot is not given");
    }
    return fmt::format("{} held for process {}, whose snapshot {}.",
                       counted(count, "object") + (count == 1 ? " is" : " are"), process,
                       has_snapshot ? "has no such reference" : "is not given");
}

std::vector<MissingSide> find_missing_sides(const Heap& heap) {
    const Snapshot& snapshot = heap.snapshot();
    std::map<std::pair<NameId, MissingSide::Kind>, MissingSide> sides;
    const auto add = [&](MissingSide::Kind kind, NameId process) {
        MissingSide& side = sides[{process, kind}];
        const std::string& name = snapshot.hooked.names[process];
        if (side.count == 0) side = {kind, name, snapshot.process_named(name).has_value()};
        side.count++;
    };
    for (const LooseEdge& edge : heap.edges_apart().loose) add(MissingSide::Kind::target, edge.process);
    for (const RemoteHold& hold : snapshot.hooked.remote_holds) add(MissingSide::Kind::holder, hold.process);
    std::vector<MissingSide> rows;
    rows.reserve(sides.size());
    for (auto& [key, side] : sides) rows.push_back(std::move(side));
    std::ranges::stable_sort(rows, std::greater(), &MissingSide::count);
    return rows;
}

}  // namespace mi
