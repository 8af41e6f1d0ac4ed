// The dominator tree with similar objects merged. Objects are merged if the same sequence of kinds and fields
// leads to them; that sequence is their path.
#pragma once

#include <functional>

#include "questions/common/kind_paths.h"
#include "questions/common/leading_fields.h"

namespace mi {

struct Folding {
    KindPaths paths;
    std::vector<KindPaths::Id> path_of;  // by node; none for one that is left out
    // By path:
    std::vector<uint32_t> group;           // for a start: the group that it stands for
    Bits is_field;                         // whether the path ends at a field of a root
    std::vector<std::string> field_names;  // by FieldId

    bool is_start(KindPaths::Id path) const { return paths[path].depth == 0; }
    // `path` must not be a start.
    std::string name_of(KindPaths::Id path, const Names& names) const {
        return paths[path].kind != none ? names.kind_name(paths[path].kind) : KindPaths::too_deep;
    }
    const std::string& via(KindPaths::Id path) const { return field_names[paths[path].field]; }
    std::string name_with_via(KindPaths::Id path, const Names& names) const {
        return after_field(via(path), name_of(path, names));
    }
};

// group_of(node) is called for each node whose immediate dominator has no path. Each group that it returns,
// such as a holder, gets a start of its own; if it returns nothing, the node is left out. Roots are left out
// too, and so are fields of roots that retain nothing.
Folding fold_dominators(Heap& heap, Names& names,
                        const std::function<std::optional<uint32_t>(Node)>& group_of);

}  // namespace mi
