// A cycle retains what it dominates once each strong component is made one node.
#include "questions/cycles/cycles.h"

#include "questions/common/closing_fields.h"
#include "questions/common/ranking.h"

namespace mi {
namespace {

// Between components. A cycle's own members count in full, whatever weak pointers lead to them.
std::vector<WeakHold> weak_holds_outside_cycles(const Heap& heap, const Components& components,
                                                const std::vector<uint32_t>& row_of) {
    std::vector<WeakHold> holds;
    for (const auto [block, source] : heap.weak_holds()) {
        if (row_of[components.of[block]] == none)
            holds.push_back({components.of[block], components.of[source]});
    }
    std::ranges::sort(holds, {}, &WeakHold::block);
    return holds;
}

void add_retained_and_entries(const Heap& heap, const Components& components,
                              const std::vector<uint32_t>& row_of, std::vector<CycleRow>& rows) {
    const OwnedGraph between = condensed(heap.graph(), components);
    for (const uint32_t target : between.targets) {
        if (row_of[target] != none) rows[row_of[target]].entries++;
    }
    std::vector<Node> entries;
    for (const Node entry : heap.entries()) entries.push_back(components.of[entry]);
    const DominatorTree tree = dominator_tree(between.view(), entries);

    std::vector<uint64_t> retained(components.count);
    for (Node block = 0; block < heap.block_count(); block++)
        retained[components.of[block]] += heap.amount(block).size;
    share_weights(weak_holds_outside_cycles(heap, components, row_of), tree, retained);
    tree.accumulate(retained);
    tree.for_outermost(
        rows.size(), [&](uint32_t component) { return row_of[component]; },
        [&](uint32_t component, uint32_t row) { rows[row].retained += retained[component]; });
}

}  // namespace

Components owning_components(const Heap& heap) {
    return strong_components(heap.all_references().ignoring(heap.ignored_in_cycles()));
}

Cycles find_cycles(Heap& heap, Names& names, const Components& components, size_t limit) {
    const Bits ignored = heap.ignored_in_cycles();
    const Graph owning = heap.all_references().ignoring(ignored);
    std::vector<uint32_t> members(components.count);
    for (const uint32_t component : components.of) members[component]++;
    const std::vector<uint32_t> kinds = number_by_kinds(heap, names, components.count, [&](Node object) {
        return members[components.of[object]] > 1 ? components.of[object] : none;
    });

    Cycles result;
    std::vector<CycleRow> rows;
    std::vector<uint32_t> largest;  // by row: the members of its largest cycle
    std::vector<uint32_t> row_of(components.count, none);
    std::map<std::pair<uint32_t, bool>, uint32_t> row_of_key;
    for (Node object = 0; object < heap.first_root(); object++) {
        const uint32_t component = components.of[object];
        if (members[component] == 1) continue;
        uint32_t& row = row_of[component];
        if (row == none) {
            row = row_of_key.try_emplace({kinds[component], heap.is_live(object)}, rows.size()).first->second;
            rows.resize(row_of_key.size());
            largest.resize(rows.size());
            rows[row].leaked = !heap.is_live(object);
            rows[row].cycles++;
            result.cycles++;
            if (members[component] > largest[row]) rows[row].example = object;
            largest[row] = std::max(largest[row], members[component]);
        }
        rows[row].shallow += heap.amount(object);
    }
    if (rows.empty()) return result;
    add_retained_and_entries(heap, components, row_of, rows);

    result.row_count = rows.size();
    const std::vector<uint32_t> best =
        best_of(rows.size(), limit, [&](uint32_t row) { return rows[row].retained; });
    auto contents =
        composition_of(heap, names, best, [&](Node block) { return row_of[components.of[block]]; });
    auto fields = closing_fields(heap, names, owning, components, best,
                                 [&](Node object) { return row_of[components.of[object]]; });
    for (const uint32_t row : best) {
        rows[row].address = heap.snapshot().objects.address[rows[row].example];
        rows[row].fields = std::move(fields[result.rows.size()]);
        rows[row].contents = std::move(contents[result.rows.size()]);
        result.rows.push_back(std::move(rows[row]));
    }
    return result;
}

}  // namespace mi
