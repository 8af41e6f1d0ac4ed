// Assigns the blocks of several snapshots to a common set of table rows and tree branches, so that they can
// be compared.
#pragma once

#include "questions/common/kind_paths.h"

namespace mi {

enum class DiffGrouping : uint8_t { root, type, site };

// What `mi diff` keeps of a snapshot after freeing its Heap.
struct Census {
    struct Block {
        uint64_t identity = 0;  // its address or id, or the serial of a declared object, which may move
        uint64_t stamp = 0;     // of its birth, size and stack
        uint32_t row = none;
        KindPaths::Id branch = none;
        uint32_t size = 0;   // its low bits: a pool's or a declared object's may change
        Node newest = none;  // the same object in the newest snapshot
    };
    std::vector<Block> blocks;  // by node
    std::vector<Node> order;    // by rising identity; empty if that is the order of the nodes

    Node node_at(size_t position) const { return order.empty() ? position : order[position]; }

    // By row, up to the highest that this snapshot has:
    struct Row {
        Amount all;
        Amount lasting;     // still there in the newest snapshot
        Amount freed_next;  // gone in the next one
    };
    std::vector<Row> rows;
    std::vector<Amount> branches;  // their own blocks
    Amount leaked;
};

// Builds the rows, and the dominator tree with similar objects folded. Snapshots must be passed in from the
// newest to the oldest. Within one run, an object keeps the row and branch that it has in the newest snapshot
// that contains it, so a change of holder or name does not look like growth.
class CensusTaker {
public:
    CensusTaker(DiffGrouping grouping, bool one_run) : grouping_(grouping), one_run_(one_run) {
        fields_.id_of("");
    }

    // `next` is the census of the snapshot after this one, or null.
    Census take(Heap& heap, Names& names, const Census* next);

    const std::vector<std::string>& row_names() const { return rows_.names(); }
    const KindPaths& branches() const { return branches_; }
    const std::string& name_of(KindPaths::Id branch) const;
    const std::string& via(KindPaths::Id branch) const { return fields_.names()[branches_[branch].field]; }
    bool is_field(KindPaths::Id branch) const { return branch < is_field_.size() && is_field_[branch]; }

private:
    Bits match(const Heap& heap, const Census* next, Census& census) const;
    void sort_into_branches(Heap& heap, Names& names, const Bits& survives, Census& census);
    void sort_into_rows(Heap& heap, Names& names, Census& census);
    bool may_be_one_object(KindPaths::Id branch, KindPaths::Id later) const;
    KindPaths::Id branch_of_holder(const Heap& heap, const std::string& name);
    std::string comparable(const Heap& heap, std::string name) const;

    DiffGrouping grouping_;
    bool one_run_;
    NameTable rows_, kinds_, fields_;
    KindPaths branches_;
    std::map<std::string, KindPaths::Id> holder_branches_;
    std::map<KindPaths::Id, std::string> holder_names_;
    // For snapshots from outside. By a holder's branch, the names of its first roots.
    std::map<KindPaths::Id, std::vector<std::string>> holder_roots_;
    std::vector<KindPaths::Id> holder_of_branch_;
    Bits is_field_;
};

// Removes what changes from run to run or build to build: line numbers, thread ids and addresses.
std::string name_across_runs(std::string_view name);

}  // namespace mi
