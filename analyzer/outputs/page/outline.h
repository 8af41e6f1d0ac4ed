#pragma once

#include <map>

#include "heap/heap.h"
#include "support/name_table.h"

namespace mi {

// A tree of named amounts over a series of snapshots. A branch is identified by its path of names in all of
// them, so each heap can be freed as soon as it has been added.
class Outline {
public:
    using Id = uint32_t;
    static constexpr Id top = 0;
    enum class Kind : uint8_t { top, holder, field, objects, function, rest };

    // The figures are those of the latest snapshot.
    struct Row {
        uint32_t parent = none;
        Kind kind = Kind::top;
        std::string name;
        Amount own;
        Amount total;                   // `own`, and the totals of its children
        uint64_t mapped = 0;            // resident bytes of the mappings in and below it
        std::vector<uint64_t> history;  // total.size, by snapshot
    };
    struct Folded {
        std::vector<Row> rows;         // a parent before its children, and a rest after its siblings
        std::vector<uint32_t> row_of;  // by branch: its row, or the rest that includes it
    };

    explicit Outline(const std::string& name);

    void begin_snapshot();
    // A branch with an `identity` is identified by that alone, and takes the latest name given.
    Id child(Id parent, Kind kind, const std::string& name, uint64_t identity = 0);
    void add(Id branch, Amount amount, uint64_t mapped = 0);

    // The `limit` branches that were largest at any time. Their other siblings are summed in rows of kind
    // `rest`.
    Folded folded(size_t limit) const;

private:
    struct Branch {
        Id parent = none;
        Kind kind = Kind::top;
        uint32_t name = 0;
        Amount own;
        uint64_t mapped = 0;
    };

    size_t snapshot_count() const { return earlier_sizes_.size() + 1; }
    uint64_t own_size(size_t snapshot, Id branch) const;
    std::vector<uint64_t> weights() const;
    Folded rows_for(const std::vector<Id>& shown) const;

    NameTable names_;
    std::vector<Branch> branches_;  // a parent before its children
    std::map<std::tuple<Id, Kind, uint32_t, uint64_t>, Id> children_;
    std::vector<std::vector<uint64_t>> earlier_sizes_;  // by snapshot and branch
    bool has_begun_ = false;
};

}  // namespace mi
