#include "questions/waste/waste.h"

#include <fmt/core.h>

#include "format/schema.h"
#include "questions/layout/layout.h"
#include "questions/waste/arena_room.h"
#include "questions/waste/runtime_boxes.h"
#include "questions/waste/unused_room.h"
#include "support/text.h"

namespace mi {
namespace {

using Role = View::Role;

class WasteFinder {
public:
    WasteFinder(Heap& heap, Names& names, WasteTally& tally, std::span<const Node> blocks)
        : heap_(heap),
          names_(names),
          typing_(heap.typing()),
          tally_(tally),
          owners_(tally.owners()),
          live_(blocks) {}

    // Blocks of different types cannot share one copy, whatever their bytes. The copy nearest to a root
    // stays.
    void find_duplicates() {
        const std::unordered_map<Node, uint64_t> vectors = untyped_vectors();
        using Contents = std::pair<KindId, uint64_t>;  // with its length in bytes
        struct Copies {
            Amount amount;
            std::map<OwnerPaths::Id, uint64_t> by_original;
            std::map<Node, Amount> by_value;  // by the copy that stays, if values are shown
        };
        std::vector<std::pair<Contents, Node>> first(heap_.snapshot().equal_group_count + 1, {{}, none});
        std::map<std::pair<uint32_t, Contents>, Node> others;
        std::map<std::pair<KindId, OwnerPaths::Id>, Copies> rows;
        for (const Node block : live_) {
            const uint32_t group = heap_.snapshot().objects.equal_group[block];
            const View& view = typing_.view(block);
            if (group == 0 || view.role == Role::support || view.role == Role::node ||
                has_many_blocks(view.part.value_or(Reach::vector)) ||
                heap_.snapshot().is_allocated_by_described_runtime(block))
                continue;
            const auto vector = vectors.find(block);
            const uint64_t bytes = vector != vectors.end() ? vector->second : equal_bytes_in(block);
            if (bytes == 0) continue;
            const Contents contents{names_.kind_of(block), bytes};
            if (first[group].second == none) first[group] = {contents, block};
            const Node original = first[group].first == contents
                                      ? first[group].second
                                      : others.try_emplace({group, contents}, block).first->second;
            if (original != block) {
                const uint64_t saving = is_managed_string(block) ? heap_.retained_sizes()[block] : bytes;
                Copies& copies = rows[{contents.first, owners_.id_of_container(block)}];
                copies.amount += {1, saving};
                copies.by_original[owners_.id_of_container(original)] += saving;
                if (heap_.shows_values()) copies.by_value[original] += {1, saving};
            }
        }
        for (const auto& [key, copies] : rows) {
            const auto [kind, owner] = key;
            const auto [other, saving] = *std::ranges::max_element(
                copies.by_original, {}, [](const auto& each) { return each.second; });
            tally_.add(WasteRow::Kind::duplicates, names_.kind_name(kind), owner,
                       other == owner ? "keep one copy of equal contents and share it"
                                      : "share the equal contents of " + owners_.name(other),
                       copies.amount.size, copies.amount.count);
            if (copies.by_value.empty() || copies.amount.size == 0) continue;
            const auto& [example, amount] = *std::ranges::max_element(
                copies.by_value, {}, [](const auto& each) { return each.second.size; });
            tally_.set_example(example, amount.count);
        }
    }

    void find_padding() {
        Types& types = heap_.types();
        std::map<TypeId, std::optional<Reordering>> better;
        const auto saving = [&](TypeId id) {
            const auto [entry, is_new] = better.try_emplace(id);
            if (is_new) entry->second = reordered(types, id);
            return entry->second ? types[id].size - entry->second->size : 0;
        };
        std::vector<std::optional<std::map<TypeId, uint64_t>>> padded_in(typing_.views.size());
        std::map<std::pair<TypeId, OwnerPaths::Id>, uint64_t> instances;
        for (const Node block : live_) {
            const uint64_t elements = heap_.element_count(block);
            if (elements == 0 || !typing_.view(block).is_typed()) continue;
            auto& padded = padded_in[typing_.view_of[block]];
            if (!padded) {
                padded = instances_within(types, typing_.view(block).type, saving);
                std::erase_if(*padded, [&](const auto& each) { return saving(each.first) == 0; });
            }
            for (const auto& [id, count] : *padded) instances[{id, owners_.id_of(block)}] += count * elements;
        }
        for (const auto& [key, count] : instances) {
            const auto [id, owner] = key;
            tally_.add(WasteRow::Kind::padding, types[id].name, owner,
                       fmt::format("order the fields {}: {} bytes in place of {}",
                                   joined(better[id]->fields, ", "), better[id]->size, types[id].size),
                       saving(id) * count, count);
        }
    }

    // Inline, an object needs no pointer and no slot of its own; but each null pointer takes its full size.
    void find_boxing() {
        constexpr uint64_t small = 64, pointer = 8;
        struct Boxes {
            uint64_t count = 0, gain = 0;
            Node example = none;
        };
        // By the source's view, its field and the box's view; then by owner.
        std::map<std::tuple<uint32_t, PathId, uint32_t>, std::map<OwnerPaths::Id, Boxes>> fields;
        std::vector<uint64_t> elements(typing_.views.size());
        for (const Node block : live_) {
            if (typing_.view(block).is_typed())
                elements[typing_.view_of[block]] += heap_.element_count(block);
            const Edge edge = owners_.edge_to(block);
            if (size_of(block) > small || !is_box(block, edge)) continue;
            Boxes& boxes = fields[{typing_.view_of[owners_.owner_of(block)], typing_.label(edge).path,
                                   typing_.view_of[block]}][owners_.id_of(block)];
            boxes = {
                boxes.count + 1,
                boxes.gain + pointer + heap_.snapshot().allocated_size(block) - typing_.view(block).stride,
                block};
        }
        // The field changes wherever its type is, so all owners share the cost of the null pointers.
        for (const auto& [key, by_owner] : fields) {
            uint64_t count = 0;
            for (const auto& [owner, boxes] : by_owner) count += boxes.count;
            const uint64_t empty = elements[std::get<0>(key)] - std::min(elements[std::get<0>(key)], count);
            for (const auto& [owner, boxes] : by_owner) {
                const uint64_t loss = empty *
                                      (std::max(typing_.view(boxes.example).stride, pointer) - pointer) *
                                      boxes.count / count;
                if (boxes.gain > loss)
                    tally_.add(WasteRow::Kind::boxing, boxes.example, "store it by value in its owner",
                               boxes.gain - loss, boxes.count);
            }
        }
    }

private:
    uint64_t size_of(Node block) const { return heap_.amount(block).size; }

    // Its characters may be in an object of their own.
    bool is_managed_string(Node block) const {
        const Declaration* declaration = heap_.declaration(block);
        return declaration != nullptr && !declaration->is_scanned &&
               declaration->kind == format::Kind::string;
    }

    // Of what the collector takes for a string, it compares only the characters. 0 if more than those are in
    // use, or if there are too few to share.
    uint64_t equal_bytes_in(Node block) const {
        const uint64_t used = heap_.used_bytes(block);
        const std::optional<uint64_t> compared = heap_.snapshot().string_bytes(block);
        if (!compared || *compared >= size_of(block))
            return heap_.element_count(block) == 0 && heap_.has_length(block) ? 0 : used;
        const bool has_more = used > *compared && typing_.view(block).is_typed() &&
                              typing_.view(block).stride > sizeof(wchar_t);
        return has_more || *compared < format::smallest_duplicate ? 0 : std::min(used, *compared);
    }

    // A vector whose type is unknown still shows as three pointers in a row: to a block's start, to the end
    // of its elements and to its own end. Of the blocks that have an equal, this gives the bytes in use.
    std::unordered_map<Node, uint64_t> untyped_vectors() const {
        const References& references = heap_.references();
        std::unordered_map<Node, uint64_t> used;
        for (Edge edge = 0; edge + 2 < references.target.size(); edge++) {
            const Node block = references.target[edge];
            if (block != references.target[edge + 1] || block != references.target[edge + 2] ||
                !heap_.is_block(block) || typing_.view(block).is_part() ||
                heap_.snapshot().objects.equal_group[block] == 0)
                continue;
            if (references.into[edge] == 0 &&
                heap_.snapshot().could_have_size(block, references.into[edge + 2]) &&
                references.from[edge + 2] == references.from[edge] + 2 * sizeof(void*))
                used[block] = references.into[edge + 1];
        }
        return used;
    }

    // A class with a vtable may have derived ones of any size, and a type cannot contain itself.
    bool is_box(Node block, Edge edge) const {
        const View& view = typing_.view(block);
        if (view.role != Role::object || !heap_.snapshot().could_have_size(block, view.stride) ||
            heap_.class_of(block) != 0 || edge == none || !owners_.has_one_reference(block) ||
            heap_.references().into[edge] != 0) {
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

    Heap& heap_;
    Names& names_;
    const Typing& typing_;
    WasteTally& tally_;
    OwnerPaths& owners_;
    std::span<const Node> live_;
};

}  // namespace

Waste find_waste(Heap& heap, Names& names, size_t limit) {
    WasteTally tally(heap, names);
    find_dead_objects(heap, tally);
    Waste waste;
    std::vector<Node> blocks;
    for (const Node block : tally.owners().live_blocks()) {
        waste.live += heap.amount(block).size;
        if (names.is_typed(block)) waste.typed += heap.amount(block).size;
        if (!tally.is_gone(block)) blocks.push_back(block);
    }
    find_unused_room(heap, blocks, tally);
    find_arena_room(heap, names, tally);
    WasteFinder finder(heap, names, tally, blocks);
    finder.find_duplicates();
    finder.find_padding();
    finder.find_boxing();
    find_runtime_boxing(heap, tally);
    waste.rows = tally.rows(limit);
    waste.row_count = tally.row_count();
    return waste;
}

}  // namespace mi
