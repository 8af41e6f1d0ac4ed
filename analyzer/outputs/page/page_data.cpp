#include "outputs/page/page_data.h"

#include "outputs/page/page_lists.h"
#include "outputs/page/shapes.h"

namespace mi {
namespace {

Json moment_json(const Series::Moment& moment) {
    return {{"file", moment.file},
            {"program", moment.process.program},
            {"pid", moment.process.pid},
            {"number", moment.process.number},
            {"time", moment.process.time_ms},
            {"run", moment.process.run},
            {"resident", moment.resident},
            {"live", moment.live.size},
            {"leaked", moment.leaked.size},
            {"heap_visible", moment.caveats.heap_visible},
            {"has_stacks", moment.caveats.has_stacks},
            {"leaks_certain", moment.caveats.leaks_certain},
            {"warnings", moment.caveats.all_notes()}};
}

Json rows_json(const Outline::Folded& tree) {
    constexpr const char* kinds[] = {"top", "holder", "field", "objects", "function", "rest"};
    Json rows = Json::array();
    for (const Outline::Row& row : tree.rows) {
        rows.push_back({{"parent", index_or_null(row.parent)},
                        {"kind", kinds[static_cast<size_t>(row.kind)]},
                        {"name", row.name},
                        {"own_count", row.own.count},
                        {"own_size", row.own.size},
                        {"count", row.total.count},
                        {"size", row.total.size},
                        {"mapped", row.mapped},
                        {"history", row.history}});
    }
    return rows;
}

void add_stacks(const RowStacks& stacks, Json& rows, Json& data) {
    for (size_t row = 0; row < rows.size(); row++) {
        Json listed = Json::array();
        for (const RowStack& stack : stacks.of_row[row]) {
            listed.push_back(Fields().number("call", stack.call).amount("size", stack.amount).done());
            if (stack.growth != 0) listed.back()["growth"] = stack.growth;
            if (stack.is_own) listed.back()["own"] = true;
        }
        rows[row]["stacks"] = std::move(listed);
    }
    Json calls = Json::array();
    for (const CallTree::Call& call : stacks.calls.calls())
        calls.push_back({index_or_null(call.caller), call.frame});
    data["calls"] = std::move(calls);
    data["frames"] = stacks.calls.frames();
}

void add_dominators(const Series& series, const Outline::Folded& tree, Holdings& holdings, Json& data) {
    Json rows = rows_json(tree);
    add_stacks(series.stacks.by_row(tree), rows, data);
    holdings.add_paths_of_tree(rows);
    for (const auto& [branch, holder] : series.placement.holder_at) {
        const uint32_t row = tree.row_of[branch];
        if (tree.rows[row].kind == Outline::Kind::holder) holdings.add_roots(holder, rows[row]);
    }
    data["dominators"] = std::move(rows);
}

// By object, its row in the folded tree, or none.
std::vector<uint32_t> dominator_rows(const Series& series, const Outline::Folded& tree) {
    const auto row_of = [&](Node object) { return tree.row_of[series.placement.branch_of[object]]; };
    return grouped_live_objects(*series.heap, row_of).group_of;
}

std::vector<uint32_t> caller_rows(const Series& series, const Outline::Folded& tree) {
    const Heap& heap = *series.heap;
    const auto row_of = [&](Node object) {
        return heap.is_block(object)
                   ? tree.row_of[series.caller_of_stack[heap.snapshot().objects.stack[object]]]
                   : none;
    };
    return grouped_live_objects(heap, row_of).group_of;
}

Json summary_json(Heap& heap, Names& names) {
    Summary summary = summarize(heap, names, 1);  // the suspects are about the top holder
    summary.holders.rows.clear();
    return json_of(summary);
}

void add_shapes(const std::vector<Shape>& shapes, Json& fields) {
    for (size_t row = 0; row < shapes.size(); row++) {
        Json kinds = Json::array(), arrows = Json::array();
        for (const Part& kind : shapes[row].kinds)
            kinds.push_back({{"name", kind.name}, {"count", kind.amount.count}, {"size", kind.amount.size}});
        for (const Shape::Arrow& arrow : shapes[row].arrows) {
            arrows.push_back({{"from", arrow.from},
                              {"to", arrow.to},
                              {"fields", arrow.fields},
                              {"in_cycle", arrow.in_cycle}});
        }
        fields["rows"][row]["shape"] = {{"kinds", kinds}, {"arrows", arrows}};
    }
}

void add_cycles_and_leaks(Heap& heap, Names& names, size_t limit, Json& data) {
    const Components strong = owning_components(heap);
    Cycles cycles = find_cycles(heap, names, strong, limit);
    Leaks leaks = find_leaks(heap, names, limit);
    const Shapes shapes = find_shapes(heap, names, strong, cycles, leaks);
    for (CycleRow& row : cycles.rows) keep_first(3, row.contents);
    for (std::vector<LeakRow>* rows : {&leaks.rows, &leaks.possible.rows}) {
        for (LeakRow& row : *rows) keep_first(3, row.contents);
    }
    add_shapes(shapes.cycles, data["cycles"] = json_of(cycles));
    add_shapes(shapes.islands, data["leaks"] = json_of(leaks));
    add_shapes(shapes.possible_islands, data["leaks"]["possible"]);
}

void add_history(Heap& heap, Names& names, size_t rows, Json& data) {
    data["history"] = json_of(review_history(heap, names, 0));
    const auto flames = [&](const std::string& name, const std::vector<Amount>& amounts) {
        Outline outline(name);
        add_by_caller(amounts, names, outline);
        return rows_json(outline.folded(rows));
    };
    if (!heap.snapshot().history.is_recorded) return;
    data["peak_callers"] = flames("The heap at its peak", amounts_at_peak(heap));
    data["volume_callers"] = flames("All allocations", amounts_ever_allocated(heap.snapshot()));
}

void add_crossings(Heap& heap, Names& names, size_t limit, Json& data) {
    if (!heap.has_declarations()) return;
    const Tiers tiers = find_tiers(heap, names, std::nullopt, limit);
    if (!tiers.has_tiers) return;
    Json printed = json_of(tiers);
    for (const auto& [key, count] : {std::pair{"fields", tiers.field_count},
                                     {"island_rows", tiers.island_row_count},
                                     {"call_rows", tiers.call_row_count}})
        printed[key] = Fields().set("rows", printed[key]).number("row_count", count).done();
    data["crossings"] = std::move(printed);
}

}  // namespace

std::string page_data(const Series& series, const PathsToAll& paths, size_t rows, PageSets* sets) {
    Heap& heap = *series.heap;
    Names& names = *series.names;
    const size_t listed = std::max<size_t>(rows / 4, 1), drawn = std::max<size_t>(rows / 100, 1);
    const size_t most_roots = std::max<size_t>(rows / 30, most_named_roots);
    const KeepSets keep = [sets](const std::string& key, RowSets kept) {
        if (sets != nullptr) (*sets)[key] = std::move(kept);
    };
    Json data;
    data["served"] = sets != nullptr;
    for (const Series::Moment& moment : series.moments) data["snapshots"].push_back(moment_json(moment));
    data["summary"] = summary_json(heap, names);

    const Outline::Folded tree = series.dominators.folded(rows), callers = series.callers.folded(rows);
    std::vector<uint32_t> tree_row_of = dominator_rows(series, tree);
    Holdings holdings(heap, names, paths, tree_row_of, most_roots);
    add_dominators(series, tree, holdings, data);
    add_lists(heap, names, holdings, listed, keep, data);
    holdings.add_tables(data);
    data["callers"] = rows_json(callers);
    data["kinds"] = rows_json(series.kinds.folded(listed));
    add_history(heap, names, rows / 2, data);
    add_cycles_and_leaks(heap, names, drawn, data);
    add_crossings(heap, names, listed, data);
    if (sets != nullptr) {
        keep("dominators", sets_of_tree(tree, std::move(tree_row_of)));
        keep("callers", sets_of_tree(callers, caller_rows(series, callers)));
    }
    return text_for_page(std::move(data));
}

}  // namespace mi
