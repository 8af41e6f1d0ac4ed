// The dominator tree with like objects folded: each goes to the path of kinds and fields that leads to it.
#pragma once

#include <functional>

#include "questions/common/kind_paths.h"
#include "questions/common/leading_fields.h"

namespace mi {

struct Folding {
    KindPaths paths;
    std::vector<KindPaths::Id> path_of;  // by node; none for one that is left out
    // By path:
    std::vector<uint32_t> group;  // of a start
    Bits is_field;
    std::vector<std::string> field_names;  // by FieldId

    bool is_start(KindPaths::Id path) const { return paths[path].depth == 0; }
    // Of a path that is no start.
    std::string name_of(KindPaths::Id path, const Names& names) const {
        return paths[path].kind != none ? names.kind_name(paths[path].kind) : KindPaths::too_deep;
    }
    const std::string& via(KindPaths::Id path) const { return field_names[paths[path].field]; }
    std::string name_with_via(KindPaths::Id path, const Names& names) const {
        return after_field(via(path), name_of(path, names));
    }
};

// group_of(node) is asked where a node's dominator has no path. Each group, such as a holder, has a start of
// its own. Without a group, the node is left out. So are roots, and their fields that retain nothing.
Folding fold_dominators(Heap& heap, Names& names,
                        const std::function<std::optional<uint32_t>(Node)>& group_of);

}  // namespace mi
