#include "questions/layout/object_models.h"

#include "support/address.h"

namespace mi {
namespace {

class Placement {
public:
    explicit Placement(uint64_t header) : end_(header) {}

    void place(uint64_t size) {
        auto best = gaps_.end();
        for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
            const bool fits = rounded_up(gap->begin, size) + size <= gap->end;
            if (fits && (best == gaps_.end() || gap->end - gap->begin <= best->end - best->begin)) best = gap;
        }
        const ByteRange room = best != gaps_.end() ? *best : ByteRange{end_, rounded_up(end_, size) + size};
        if (best != gaps_.end()) gaps_.erase(best);
        const uint64_t at = rounded_up(room.begin, size);
        for (const ByteRange rest : {ByteRange{room.begin, at}, ByteRange{at + size, room.end}}) {
            if (rest.begin < rest.end && gaps_.size() < most_gaps) gaps_.push_back(rest);
        }
        end_ = std::max(end_, at + size);
    }

    uint64_t end() const { return end_; }

private:
    static constexpr size_t most_gaps = 64;  // real classes have two or three

    std::vector<ByteRange> gaps_;
    uint64_t end_;
};

}  // namespace

const DescribedLayout* described_layout(const Heap& heap, Node object) {
    const auto& layouts = heap.snapshot().hooked.layouts;
    const auto found =
        heap.declaration(object) != nullptr ? layouts.find(heap.declaration(object)->type) : layouts.end();
    if (found == layouts.end()) return nullptr;
    const DescribedLayout& layout = found->second;
    const bool has_element = layout.fields.size() == 1 && layout.fields[0].size != 0;
    return layout.reference != 0 && (!layout.is_array || has_element) ? &layout : nullptr;
}

DescribedLayout under(const ObjectModel& model, DescribedLayout layout) {
    constexpr uint32_t length_bytes = 4;
    layout.reference = model.reference;
    if (model.is_32_bit) {
        layout.header = 8;
        layout.alignment = 8;
    }
    for (DescribedLayout::Field& field : layout.fields) {
        if (field.is_reference) field.size = model.reference;
        if (layout.is_array)
            field.offset =
                rounded_up(model.is_32_bit ? layout.header + length_bytes : field.offset, field.size);
    }
    return layout;
}

uint64_t placed_size(const DescribedLayout& layout) {
    std::vector<DescribedLayout::Field> fields = layout.fields;
    std::ranges::sort(fields, {}, [](const DescribedLayout::Field& field) {
        return std::tuple(field.level, field.is_reference, ~field.size);
    });
    Placement placement(layout.header);
    for (const DescribedLayout::Field& field : fields) placement.place(field.size);
    return rounded_up(placement.end(), layout.alignment);
}

uint64_t array_length(const DescribedLayout& layout, uint64_t used) {
    const DescribedLayout::Field& element = layout.fields[0];
    return (used - std::min<uint64_t>(used, element.offset)) / element.size;
}

uint64_t array_size(const DescribedLayout& layout, uint64_t length) {
    return rounded_up(layout.fields[0].offset + length * layout.fields[0].size, layout.alignment);
}

Resizing::Resizing(const DescribedLayout& from, DescribedLayout to)
    : from_(from), to_(std::move(to)), placed_before_(placed_size(from_)), placed_after_(placed_size(to_)) {}

uint64_t Resizing::size_of(const Heap& heap, Node object) const {
    if (from_.is_array) return array_size(to_, array_length(from_, heap.used_bytes(object)));
    const uint64_t size = heap.amount(object).size;
    return size + placed_after_ - std::min(size + placed_after_, placed_before_);
}

}  // namespace mi
