// Keeps tables in the cache directory, so that they are computed once and then mapped.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cache/tables/tables.h"

namespace mi {

// What tables are computed from.
struct TableSource {
    // A new version replaces the entry of the same name. Tables without a name are not cached.
    std::string name;
    std::string version;

    // The version identifies the state of the files at `paths`, which need not exist. If one of them has only
    // just changed, the name is left empty, so that nothing is cached.
    static TableSource of_files(std::string name, const std::vector<std::string>& paths);
};

// In a mapped entry, each table is followed by at least so many zero bytes.
inline constexpr size_t table_margin = 16;

// The tables of that kind that this build of `mi` has stored for the same source, unless they are damaged.
std::optional<Tables> load_tables(std::string_view kind, const TableSource& source);

// Creates an entry with tables of these sizes, which `fill` writes in place. The returned tables are mapped
// from the file, so the kernel can evict them. Returns nothing if no entry can be created, or if `fill`
// throws an Error.
using FillTables = std::function<void(const std::vector<std::span<char>>& tables)>;
std::optional<Tables> store_tables(std::string_view kind, const TableSource& source,
                                   const std::vector<uint64_t>& sizes, const FillTables& fill);
// The same with a copy of `tables`.
std::optional<Tables> store_tables(std::string_view kind, const TableSource& source, const Tables& tables);

// Loads them, or else computes and stores them.
Tables cached_tables(std::string_view kind, const TableSource& source,
                     const std::function<Tables()>& compute);

}  // namespace mi
