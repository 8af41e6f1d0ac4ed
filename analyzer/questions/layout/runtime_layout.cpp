#include "questions/layout/runtime_layout.h"

#include "heap/selectors.h"
#include "questions/layout/object_models.h"
#include "support/error.h"

namespace mi {
namespace {

// Of the type's live objects, the one whose type has most of them.
Node find_example(Heap& heap, Names& names, const std::string& type_name, Layout& layout) {
    Bits selection;
    try {
        selection = select_nodes(heap, names, {"type:" + type_name});
    } catch (const Error&) {
        if (heap.types().named(type_name).empty()) throw;
        return none;
    }
    std::map<const DescribedLayout*, std::pair<uint64_t, Node>> by_type;
    for (const Node object : members_of(selection)) {
        if (const DescribedLayout* described = described_layout(heap, object))
            by_type[described] = {by_type[described].first + (heap.is_live(object) ? 1 : 0), object};
    }
    if (by_type.empty() && heap.types().named(type_name).empty())
        throw Error("no one layout is known for {}: none was described, or classes of that name differ",
                    type_name);
    if (by_type.empty()) return none;
    layout.namesakes = by_type.size() - 1;
    return std::ranges::max_element(by_type, {}, [](const auto& entry) { return entry.second; })
        ->second.second;
}

void add_rows(const Heap& heap, const DescribedLayout& described, Layout& layout) {
    const std::vector<std::string>& names = heap.snapshot().hooked.names;
    std::vector<DescribedLayout::Field> fields = described.fields;
    std::ranges::sort(fields, {}, &DescribedLayout::Field::offset);
    layout.rows.push_back({0, described.header, 0, "(header)", ""});
    uint64_t end = described.header;
    const auto add_up_to = [&](uint64_t offset, const char* name) {
        if (offset > end) layout.rows.push_back({end, offset - end, 0, name, ""});
        if (offset > end && *name == '\0') layout.holes += offset - end;
    };
    // Alignment cannot explain a gap of a whole word.
    const auto gap_name = [&](uint64_t offset) {
        return offset >= end + std::max(described.alignment, 8U) ? "(hidden fields)" : "";
    };
    for (const DescribedLayout::Field& field : fields) {
        add_up_to(field.offset, described.is_array ? "(length)" : gap_name(field.offset));
        layout.rows.push_back({field.offset, field.size, 0,
                               described.is_array ? "(each element)" : names[field.name], names[field.type]});
        end = std::max<uint64_t>(end, uint64_t{field.offset} + field.size);
    }
    if (!described.is_array) add_up_to(layout.size, gap_name(layout.size));
}

void add_estimates(const Heap& heap, const DescribedLayout* chosen, Layout& layout) {
    for (const ObjectModel& model : object_models) {
        LayoutEstimate& estimate = layout.estimates.emplace_back(LayoutEstimate{model.name});
        std::map<const DescribedLayout*, Resizing> resizings;
        for (Node object = 0; object < heap.block_count(); object++) {
            const DescribedLayout* described =
                heap.is_live(object) ? described_layout(heap, object) : nullptr;
            if (described == nullptr) continue;
            if (!resizings.contains(described))
                resizings.try_emplace(described, *described, under(model, *described));
            const uint64_t size = resizings.at(described).size_of(heap, object);
            estimate.heap += size;
            estimate.is_current = !model.is_32_bit && model.reference == described->reference;
            if (described != chosen) continue;
            estimate.size = estimate.instances == 0 ? size : std::min(estimate.size, size);
            estimate.instances += size;
        }
    }
}

}  // namespace

std::optional<Layout> runtime_layout_of(Heap& heap, Names& names, const std::string& type_name) {
    if (heap.snapshot().hooked.layouts.empty()) return std::nullopt;
    Layout layout;
    const DescribedLayout* described = nullptr;
    if (!type_name.empty()) {
        const Node example = find_example(heap, names, type_name, layout);
        if (example == none) return std::nullopt;
        described = described_layout(heap, example);
        layout.name = names.name_of(example);
        layout.alignment = described->alignment;
        layout.size = heap.amount(example).size;
        for (Node object = 0; object < heap.block_count(); object++) {
            if (!heap.is_live(object) || described_layout(heap, object) != described) continue;
            layout.instances++;
            layout.sizes_vary =
                layout.sizes_vary || described->is_array || heap.amount(object).size != layout.size;
            layout.size = std::min(layout.size, heap.amount(object).size);
        }
        add_rows(heap, *described, layout);
    }
    add_estimates(heap, described, layout);
    return layout;
}

}  // namespace mi
