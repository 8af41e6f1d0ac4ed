#include "questions/common/kind_paths.h"

namespace mi {

KindPaths::Id KindPaths::start() {
    paths_.emplace_back();
    return static_cast<Id>(paths_.size() - 1);
}

KindPaths::Id KindPaths::step(Id from, KindId kind, uint32_t field) {
    constexpr uint32_t deepest = 30;
    const uint32_t depth = paths_[from].depth;
    if (paths_[from].kind == kind || depth > deepest) return from;
    if (depth == deepest) {
        kind = none;
        field = 0;
    }

    const auto [entry, is_new] =
        steps_.try_emplace({uint64_t{from} << 32 | kind, field}, static_cast<Id>(paths_.size()));
    if (!is_new) return entry->second;
    for (Id above = from; paths_[above].depth > 0; above = paths_[above].parent) {
        if (paths_[above].kind == kind) return entry->second = above;
    }
    paths_.push_back({from, kind, depth + 1, field});
    return entry->second;
}

}  // namespace mi
