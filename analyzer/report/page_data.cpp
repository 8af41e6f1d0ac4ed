#include "report/page_data.h"

#include <nlohmann/json.hpp>

#include "render/json.h"
#include "report/breakdowns.h"
#include "report/origins.h"
#include "report/shapes.h"
#include "support/text.h"

namespace mi {
namespace {

using Json = nlohmann::ordered_json;

// An answer as its command's --json gives it.
template <class Answer>
Json as_printed(const Answer& answer) {
    Json fields = Json::parse(json_text(answer, Caveats{}));
    for (const char* caveat : {"heap_visible", "leaks_certain", "warnings"}) fields.erase(caveat);
    return fields;
}

template <class Item>
void keep_first(size_t count, std::vector<Item>& items) {
    if (items.size() > count) items.resize(count);
}

Json index_or_null(uint32_t index) { return index == none ? Json() : Json(index); }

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
            {"warnings", moment.caveats.notes}};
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

void add_dominators(const Outline::Folded& tree, const Origins& origins, Json& data) {
    Json rows = rows_json(tree), calls = Json::array();
    for (size_t index = 0; index < rows.size(); index++) {
        const Origin& origin = origins.of_row[index];
        Json path = Json::array(), stacks = Json::array();
        for (const Step& step : origin.path) {
            path.push_back({{"name", step.name},
                            {"via", step.via},
                            {"field", step.via_is_field},
                            {"count", step.count}});
            if (step.address) path.back()["address"] = hex_address(*step.address);
        }
        for (const Origin::Stack& stack : origin.stacks)
            stacks.push_back(
                {{"call", stack.call}, {"count", stack.amount.count}, {"size", stack.amount.size}});
        rows[index]["path"] = std::move(path);
        rows[index]["stacks"] = std::move(stacks);
    }
    for (const Call& call : origins.calls) calls.push_back({index_or_null(call.caller), call.frame});
    data["dominators"] = std::move(rows);
    data["calls"] = std::move(calls);
    data["frames"] = origins.frames.names();
}

Json summary_json(Heap& heap, Names& names) {
    Summary summary = summarize(heap, names, 1);  // the suspects are about the top holder
    summary.holders.rows.clear();
    return as_printed(summary);
}

void add_rankings(Heap& heap, Names& names, size_t limit, Json& data) {
    const Bits live = objects_to_rank(heap, std::nullopt);
    TopHolders holders = top_holders(heap, names, live, limit, 0);
    for (HolderRow& row : holders.rows) keep_first(1, row.contents);
    data["holders"] = as_printed(holders);
    for (const auto& [key, grouping] : {std::pair{"types", Grouping::type},
                                        {"sites", Grouping::site},
                                        {"modules", Grouping::module},
                                        {"objects", Grouping::object}}) {
        data[key] = as_printed(top(heap, names, live, grouping, limit));
    }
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
    add_shapes(shapes.cycles, data["cycles"] = as_printed(cycles));
    add_shapes(shapes.islands, data["leaks"] = as_printed(leaks));
    add_shapes(shapes.possible_islands, data["leaks"]["possible"]);
}

void add_history(Heap& heap, Names& names, size_t rows, Json& data) {
    data["history"] = as_printed(find_past(heap, names, 0));
    const auto flames = [&](const std::string& name, const std::vector<Amount>& amounts) {
        Outline outline(name);
        add_by_caller(amounts, names, outline);
        return rows_json(outline.folded(rows));
    };
    if (!heap.snapshot().history.is_recorded) return;
    data["peak_callers"] = flames("The heap at its peak", amounts_at_peak(heap));
    data["volume_callers"] = flames("All allocations", amounts_ever_allocated(heap.snapshot()));
}

// Names come from the program: they can hold any bytes, and a template's can have any length.
void make_presentable(Json& value) {
    constexpr size_t longest = 1000;
    if (value.is_structured()) {
        for (Json& item : value) make_presentable(item);
    } else if (value.is_string()) {
        auto& text = value.get_ref<std::string&>();
        text = printable(text);
        if (text.size() <= longest) return;
        const auto character_start = [&text](size_t at) {
            while ((text[at] & 0xc0) == 0x80) at--;
            return at;
        };
        const size_t begin = character_start(longest / 2), end = character_start(text.size() - longest / 3);
        text.replace(begin, end - begin, "…");
    }
}

}  // namespace

std::string page_data(Heap& heap, Names& names, const Series& series, std::span<const Outline::Id> branch_of,
                      size_t rows) {
    const size_t listed = std::max<size_t>(rows / 4, 1), drawn = std::max<size_t>(rows / 100, 1);
    Json data;
    for (const Series::Moment& moment : series.moments) data["snapshots"].push_back(moment_json(moment));
    data["summary"] = summary_json(heap, names);

    const Outline::Folded tree = series.dominators.folded(rows);
    add_dominators(tree, find_origins(heap, names, tree, branch_of), data);
    data["callers"] = rows_json(series.callers.folded(rows));
    data["kinds"] = rows_json(series.kinds.folded(listed));
    add_rankings(heap, names, listed, data);
    add_history(heap, names, rows / 2, data);

    add_cycles_and_leaks(heap, names, drawn, data);
    data["waste"] = as_printed(find_waste(heap, names, listed));

    make_presentable(data);
    std::string text;
    // Without a "<", nothing can end the script element or open a comment in it.
    for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace))
        text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    return text;
}

}  // namespace mi
