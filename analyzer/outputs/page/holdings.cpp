#include "outputs/page/holdings.h"

#include "questions/common/ranking.h"
#include "questions/top/holders.h"

namespace mi {

Holdings::Holdings(Heap& heap, Names& names, const PathsToAll& paths, std::span<const uint32_t> tree_row_of,
                   size_t most_roots)
    : heap_(heap), names_(names), paths_(paths), tree_row_of_(tree_row_of), most_roots_(most_roots) {}

// Of each group, the object that retains most, or none.
std::vector<Node> Holdings::examples_by_group(std::span<const uint32_t> group_of, size_t groups) {
    const std::vector<uint64_t>& retained = heap_.retained_sizes();
    std::vector<Node> examples(groups, none);
    for (Node object = 0; object < group_of.size(); object++) {
        if (group_of[object] >= groups) continue;
        Node& example = examples[group_of[object]];
        if (example == none || retained[object] > retained[example]) example = object;
    }
    return examples;
}

Json Holdings::path_to(Node object) {
    const auto [known, is_unknown] = last_step_to_.try_emplace(object, none);
    uint32_t& last = known->second;
    for (const Step& step : is_unknown ? paths_.steps_to(object) : std::vector<Step>()) {
        const uint32_t name = texts_.id_of(step.name), via = texts_.id_of(step.via);
        const auto [entry, is_new] =
            step_ids_.try_emplace({last, name, via, step.via_is_field, step.count}, steps_.size());
        if (is_new) steps_.push_back({index_or_null(last), name, via, step.via_is_field, step.count});
        last = entry->second;
    }
    return Fields()
        .number("step", last)
        .number("node", object)
        .address(heap_.snapshot().objects.address[object])
        .done();
}

void Holdings::add_paths_of_tree(Json& rows) {
    const std::vector<Node> examples = examples_by_group(tree_row_of_, rows.size());
    for (size_t row = 0; row < rows.size(); row++) {
        if (examples[row] != none) rows[row]["path"] = path_to(examples[row]);
    }
}

void Holdings::add_to_list(const RowSets& sets, Json& rows) {
    Bits is_listed;
    for (const std::vector<uint32_t>& groups : sets.groups_of_row) {
        for (const uint32_t group : groups) {
            if (group >= is_listed.size()) is_listed.resize(group + 1);
            is_listed[group] = true;
        }
    }
    std::vector<std::map<uint32_t, Amount>> places(is_listed.size());
    for (Node object = 0; object < sets.group_of.size(); object++) {
        const uint32_t group = sets.group_of[object];
        if (group < is_listed.size() && is_listed[group])
            places[group][tree_row_of_[object]] += heap_.amount(object);
    }
    const std::vector<uint64_t>& retained = heap_.retained_sizes();
    const std::vector<Node> examples = examples_by_group(sets.group_of, is_listed.size());
    for (size_t row = 0; row < rows.size(); row++) {
        std::map<uint32_t, Amount> all;
        Node example = none;
        for (const uint32_t group : sets.groups_of_row[row]) {
            if (examples[group] == none) continue;
            for (const auto& [place, amount] : places[group]) all[place] += amount;
            if (example == none || retained[examples[group]] > retained[example]) example = examples[group];
        }
        if (example == none) continue;
        rows[row]["places"] = places_json(all);
        rows[row]["path"] = path_to(example);
    }
}

void Holdings::add_to_object(Node object, Json& row) {
    row["places"] = places_json({{tree_row_of_[object], heap_.amount(object)}});
    row["path"] = path_to(object);
}

void Holdings::add_roots(uint32_t holder, Json& row) {
    Json roots = Json::array();
    for (const Node root : roots_of(heap_, holder, most_roots_))
        roots.push_back(texts_.id_of(names_.root_name(root)));
    row["roots"] = std::move(roots);
    row["root_count"] = root_count_of(heap_, holder);
}

void Holdings::add_tables(Json& data) {
    data["steps"] = std::move(steps_);
    data["texts"] = texts_.names();
}

Json places_json(const std::map<uint32_t, Amount>& by_tree_row) {
    constexpr size_t most_places = 4;
    const std::vector<std::pair<uint32_t, Amount>> all(by_tree_row.begin(), by_tree_row.end());
    Json rows = Json::array();
    for (const uint32_t index :
         best_of(all.size(), most_places, [&](uint32_t each) { return all[each].second.size; }))
        rows.push_back({all[index].first, all[index].second.count, all[index].second.size});
    return Fields().set("rows", std::move(rows)).number("row_count", all.size()).done();
}

}  // namespace mi
