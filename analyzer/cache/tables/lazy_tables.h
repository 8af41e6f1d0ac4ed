#pragma once

#include <map>

#include "cache/tables/cached_tables.h"

namespace mi {

// A cached table for each key, for cases where computing them all would cost too much. Each is computed when
// it is first asked for, and is added to the cache entry when this object is destroyed. A table must depend
// only on its key and on the source.
class LazyTables {
public:
    LazyTables(std::string kind, TableSource source);
    LazyTables(const LazyTables&) = delete;
    LazyTables& operator=(const LazyTables&) = delete;
    ~LazyTables();

    // `compute` returns a std::vector<Row>. The rows live as long as this.
    template <class Row, class Compute>
    std::span<const Row> rows(uint64_t key, Compute compute) {
        if (!numbers_.contains(key)) {
            tables_.add<Row>(compute());
            numbers_[key] = tables_.bytes().size() - 1;
            has_grown_ = true;
        }
        return tables_.rows<Row>(numbers_[key]);
    }

private:
    void store() const;

    std::string kind_;
    TableSource source_;
    Tables tables_;
    std::map<uint64_t, size_t> numbers_;  // of the tables, by key
    bool has_grown_ = false;
};

}  // namespace mi
