#include "queries/waste.h"

#include <fmt/core.h>

#include <set>

#include "queries/layout.h"
#include "queries/object_models.h"
#include "queries/owners.h"
#include "queries/ranking.h"
#include "queries/runtime_boxes.h"
#include "support/text.h"

namespace mi {
namespace {

using Kind = WasteRow::Kind;
using Role = View::Role;

class WasteFinder {
public:
    WasteFinder(Heap& heap, Names& names)
        : heap_(heap), names_(names), typing_(heap.typing()), owners_(heap, names) {
        for (Node block = 0; block < heap.block_count(); block++) {
            if (heap.is_live(block)) live_.push_back(block);
        }
    }

    // A deque's chunks have a fixed size, so nothing can be given back.
    void find_slack() {
        Tally tally, declared;
        for (const Node block : live_) {
            const View& view = typing_.view(block);
            const bool is_declared = heap_.declaration(block) != nullptr;
            // What a described array leaves unused is its alignment.
            if (is_declared && described_layout(heap_, block) != nullptr) continue;
            if (is_declared || (view.role == Role::buffer && view.part != Reach::deque))
                add(is_declared ? declared : tally, block, size_of(block) - heap_.used_bytes(block));
        }
        add_rows(Kind::slack, tally, "call shrink_to_fit, or reserve less");
        add_rows(Kind::slack, declared, "give it only the room that it uses");
    }

    // Blocks of different types cannot share one copy, whatever their bytes.
    void find_duplicates() {
        Tally tally;
        std::vector<KindId> first_kind(heap_.snapshot().equal_group_count + 1, none);
        std::set<std::pair<uint32_t, KindId>> other_kinds;
        for (const Node block : live_) {
            const uint32_t group = heap_.snapshot().objects.equal_group[block];
            const Role role = typing_.view(block).role;
            if (group == 0 || role == Role::support || role == Role::node ||
                heap_.snapshot().is_allocated_by_described_jvm(block))
                continue;
            const KindId kind = names_.kind_of(block);
            if (first_kind[group] == none) {
                first_kind[group] = kind;
            } else if (first_kind[group] == kind || !other_kinds.emplace(group, kind).second) {
                add(tally, block, saving_of_duplicate(block));
            }
        }
        add_rows(Kind::duplicates, tally, "keep one copy of equal contents and share it");
    }

    void find_padding() {
        Types& types = heap_.types();
        std::map<TypeId, std::optional<Reordering>> better;
        const auto saving = [&](TypeId id) {
            const auto [entry, is_new] = better.try_emplace(id);
            if (is_new) entry->second = reordered(types, id);
            return entry->second ? types[id].size - entry->second->size : 0;
        };
        std::map<TypeId, std::map<uint32_t, uint64_t>> by_owner;
        const std::map<TypeId, uint64_t> instances = count_instances(heap_, saving);
        for (const Node block : live_) {
            const View& view = typing_.view(block);
            if (view.is_typed() && saving(view.type) > 0)
                by_owner[view.type][owners_.id_of(block)] += heap_.element_count(block);
        }
        for (const auto& [id, count] : instances) {
            if (saving(id) == 0 || count == 0) continue;
            rows_.push_back(
                {Kind::padding, types[id].name, saving(id) * count, count, heaviest(by_owner[id]),
                 fmt::format("order the fields {}: {} bytes in place of {}", joined(better[id]->fields, ", "),
                             better[id]->size, types[id].size)});
        }
    }

    // Inline, an object needs no pointer and no slot of its own; but each null pointer takes its full size.
    void find_boxing() {
        constexpr uint64_t small = 64, pointer = 8;
        struct Boxes {
            uint64_t count = 0, gain = 0;
            Node example = none;
        };
        std::map<std::tuple<uint32_t, PathId, uint32_t>, Boxes>
            fields;  // by the source's view, its field, and the box's view
        std::vector<uint64_t> elements(typing_.views.size());
        for (const Node block : live_) {
            if (typing_.view(block).is_typed())
                elements[typing_.view_of[block]] += heap_.element_count(block);
            const Edge edge = owners_.edge_to(block);
            if (size_of(block) > small || !is_box(block, edge)) continue;
            Boxes& boxes = fields[{typing_.view_of[owners_.owner_of(block)], typing_.label(edge).path,
                                   typing_.view_of[block]}];
            boxes = {boxes.count + 1,
                     boxes.gain + pointer + heap_.snapshot().allocated_size(block) - size_of(block), block};
        }
        Tally tally;
        for (const auto& [key, boxes] : fields) {
            const uint64_t empty =
                elements[std::get<0>(key)] - std::min(elements[std::get<0>(key)], boxes.count);
            const uint64_t loss = empty * (std::max(size_of(boxes.example), pointer) - pointer);
            if (boxes.gain > loss) add(tally, boxes.example, boxes.gain - loss, boxes.count);
        }
        add_rows(Kind::boxing, tally, "store it by value in its owner");
        std::ranges::move(find_runtime_boxing(heap_), std::back_inserter(rows_));
    }

    Waste result(size_t limit) {
        Waste waste;
        for (const uint32_t row :
             best_of(rows_.size(), limit, [this](uint32_t each) { return rows_[each].saving; }))
            waste.rows.push_back(rows_[row]);
        waste.row_count = rows_.size();
        for (const Node block : live_) {
            waste.live += size_of(block);
            if (names_.is_typed(block)) waste.typed += size_of(block);
        }
        return waste;
    }

private:
    struct Total {
        uint64_t saving = 0, count = 0;
        std::map<uint32_t, uint64_t> by_owner;
    };
    using Tally = std::map<KindId, Total>;

    uint64_t size_of(Node block) const { return heap_.amount(block).size; }

    // A managed string's characters may be in an object of their own.
    uint64_t saving_of_duplicate(Node block) const {
        const Declaration* declaration = heap_.declaration(block);
        const bool is_string =
            declaration != nullptr && !declaration->is_scanned && declaration->kind == format::Kind::string;
        return is_string ? heap_.retained_sizes()[block] : heap_.used_bytes(block);
    }

    // A class with a vtable may have derived ones of any size, and a type cannot contain itself.
    bool is_box(Node block, Edge edge) const {
        const View& view = typing_.view(block);
        if (view.role != Role::object || view.stride != size_of(block) || heap_.class_of(block) != 0 ||
            edge == none || !owners_.has_one_reference(block)) {
            return false;
        }
        const Hold hold = typing_.label(edge).hold;
        const View& source = typing_.view(owners_.owner_of(block));
        const bool leads_to_its_like =
            std::ranges::any_of(heap_.types()[view.type].fields, [&](const Field& field) {
                return heap_.types()[field.type].name.find(view.name) != std::string::npos;
            });
        return (hold == Hold::owner || hold == Hold::pointer) && source.is_typed() &&
               source.type != view.type && !leads_to_its_like;
    }

    void add(Tally& tally, Node block, uint64_t saving, uint64_t count = 1) {
        if (saving == 0) return;
        Total& total = tally[names_.kind_of(block)];
        total.saving += saving;
        total.count += count;
        total.by_owner[owners_.id_of(block)] += saving;
    }

    std::string heaviest(const std::map<uint32_t, uint64_t>& by_owner) const {
        const auto most =
            std::ranges::max_element(by_owner, {}, [](const auto& entry) { return entry.second; });
        return most != by_owner.end() ? owners_.name(most->first) : "";
    }

    void add_rows(Kind kind, const Tally& tally, const char* change) {
        for (const auto& [id, total] : tally)
            rows_.push_back(
                {kind, names_.kind_name(id), total.saving, total.count, heaviest(total.by_owner), change});
    }

    Heap& heap_;
    Names& names_;
    const Typing& typing_;
    Owners owners_;
    std::vector<Node> live_;
    std::vector<WasteRow> rows_;
};

}  // namespace

Waste find_waste(Heap& heap, Names& names, size_t limit) {
    WasteFinder finder(heap, names);
    finder.find_slack();
    finder.find_duplicates();
    finder.find_padding();
    finder.find_boxing();
    return finder.result(limit);
}

}  // namespace mi
