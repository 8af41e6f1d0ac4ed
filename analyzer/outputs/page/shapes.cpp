#include "outputs/page/shapes.h"

#include "graph/components.h"
#include "support/text.h"

namespace mi {
namespace {

// The smaller kinds share the last box, so that the references through them are still drawn.
std::vector<Part> folded(std::vector<Part> kinds) {
    constexpr size_t most_boxes = 6;
    if (kinds.size() <= most_boxes) return kinds;
    Part& rest = kinds[most_boxes - 1];
    rest.name = counted(kinds.size() - most_boxes + 1, "more kind");
    for (size_t index = most_boxes; index < kinds.size(); index++) rest.amount += kinds[index].amount;
    kinds.resize(most_boxes);
    return kinds;
}

class ShapeFinder {
public:
    ShapeFinder(const Heap& heap, Names& names, const Components& strong)
        : heap_(heap), names_(names), ignored_(heap.ignored_in_cycles()), strong_(strong) {}

    // The shapes of those among `groups` that the rows' examples are in.
    template <class Row>
    std::vector<Shape> shapes_of(const std::vector<Row>& rows, const Components& groups) {
        std::vector<uint32_t> every_row, row_of(groups.count, none);
        for (uint32_t row = 0; row < rows.size(); row++) {
            row_of[groups.of[rows[row].example]] = row;
            every_row.push_back(row);
        }
        const auto row_of_object = [&](Node object) {
            return groups.of[object] == none ? none : row_of[groups.of[object]];
        };

        std::vector<std::vector<Part>> contents = composition_of(heap_, names_, every_row, row_of_object);
        for (Node mapping = heap_.block_count(); mapping < heap_.first_root(); mapping++) {
            if (row_of_object(mapping) == none) continue;
            std::vector<Part>& kinds = contents[row_of_object(mapping)];
            const std::string name = names_.name_of(mapping);
            if (std::ranges::count(kinds, name, &Part::name) == 0) kinds.push_back({name, {}});
        }
        std::vector<Shape> shapes(rows.size());
        for (size_t row = 0; row < rows.size(); row++) shapes[row].kinds = folded(std::move(contents[row]));
        for (Node object = 0; object < heap_.first_root(); object++) {
            const uint32_t row = row_of_object(object);
            if (row == none) continue;
            heap_.all_references().for_edges_from(object, [&](Edge edge, Node target) {
                if (groups.of[target] == groups.of[object] && target != object)
                    add_arrow(object, edge, target, shapes[row]);
            });
        }
        return shapes;
    }

private:
    void add_arrow(Node source, Edge edge, Node target, Shape& shape) {
        constexpr size_t most_fields = 2;
        const Hold hold = heap_.typing().label(edge).hold;
        if (hold == Hold::link || hold == Hold::bytes || hold == Hold::stale) return;
        const auto position_of = [&](Node object) -> uint32_t {
            const std::string& name = names_.kind_name(names_.kind_of(object));
            return std::ranges::find(shape.kinds.begin(), shape.kinds.end() - 1, name, &Part::name) -
                   shape.kinds.begin();
        };
        const uint32_t from = position_of(source), to = position_of(target);

        auto arrow =
            std::ranges::find_if(shape.arrows, [&](auto& a) { return a.from == from && a.to == to; });
        if (arrow == shape.arrows.end()) arrow = shape.arrows.insert(arrow, {from, to, {}, false});
        if (!ignored_[edge] && strong_.of[source] == strong_.of[target]) arrow->in_cycle = true;
        if (arrow->fields.size() > most_fields) return;
        std::string field = names_.via(source, edge);
        // A container points at its buffer both as "items" and as "items[…]".
        constexpr std::string_view element = "[…]";
        if (heap_.typing().view(target).is_part() && field.ends_with(element))
            field.resize(field.size() - element.size());
        if (!field.empty() && std::ranges::count(arrow->fields, field) == 0)
            arrow->fields.push_back(arrow->fields.size() < most_fields ? field : "…");
    }

    const Heap& heap_;
    Names& names_;
    Bits ignored_;
    const Components& strong_;
};

}  // namespace

Shapes find_shapes(const Heap& heap, Names& names, const Components& strong, const Cycles& cycles,
                   const Leaks& leaks) {
    if (cycles.rows.empty() && leaks.rows.empty() && leaks.possible.rows.empty()) return {};
    ShapeFinder finder(heap, names, strong);
    const auto shapes_of = [&](const LeakList& list) {
        return list.rows.empty() ? std::vector<Shape>()
                                 : finder.shapes_of(list.rows, islands_among(heap, list.blocks));
    };
    return {finder.shapes_of(cycles.rows, strong), shapes_of(leaks), shapes_of(leaks.possible)};
}

}  // namespace mi
