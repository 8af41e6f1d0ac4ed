#pragma once

#include "outputs/page/page_json.h"
#include "outputs/page/row_sets.h"
#include "questions/why/why.h"

namespace mi {

// Adds to the page's rows who holds their objects: where those are in the dominator tree, and the path from a
// root to the one that retains most. Paths share their first steps, and holders their roots, so steps and
// roots are stored once, in tables.
class Holdings {
public:
    // `tree_row_of` is by object. A holder lists up to `most_roots`.
    Holdings(Heap& heap, Names& names, const PathsToAll& paths, std::span<const uint32_t> tree_row_of,
             size_t most_roots);

    // Both add a "path" to each of `rows`. add_to_list() also adds "places".
    void add_paths_of_tree(Json& rows);
    void add_to_list(const RowSets& sets, Json& rows);
    void add_to_object(Node object, Json& row);

    void add_roots(uint32_t holder, Json& row);

    // Must be called last.
    void add_tables(Json& data);

private:
    std::vector<Node> examples_by_group(std::span<const uint32_t> group_of, size_t groups);
    Json path_to(Node object);

    Heap& heap_;
    Names& names_;
    const PathsToAll& paths_;
    std::span<const uint32_t> tree_row_of_;
    size_t most_roots_;
    NameTable texts_;
    // By the step before, name, via, whether that is a field, and count.
    std::map<std::tuple<uint32_t, uint32_t, uint32_t, bool, uint64_t>, uint32_t> step_ids_;
    Json steps_ = Json::array();
    std::unordered_map<Node, uint32_t> last_step_to_;
};

// The few rows of the tree that have most of a set's bytes.
Json places_json(const std::map<uint32_t, Amount>& by_tree_row);

}  // namespace mi
