#include "questions/leaks/leaks.h"

#include <fmt/core.h>

#include "graph/components.h"
#include "questions/common/caveats.h"
#include "questions/common/closing_fields.h"
#include "questions/common/ranking.h"

namespace mi {
namespace {

struct Island {
    Amount amount;
    Node head = none;
    Edge entry = none;  // a doubtful or dead reference into it
    bool cyclic = false;
    bool head_in_cycle = false;
};

std::vector<Island> describe_islands(const Heap& heap, const Bits& leaked, const Components& groups,
                                     const Components& strong) {
    std::vector<uint32_t> members(strong.count);
    std::vector<Island> islands(groups.count);
    for (const Node block : members_of(leaked)) {
        Island& island = islands[groups.of[block]];
        island.amount += heap.amount(block);
        if (++members[strong.of[block]] > 1) island.cyclic = true;
    }
    const auto offer_head = [&](Node head, Edge entry) {
        if (!leaked[head] || islands[groups.of[head]].head != none) return;
        Island& island = islands[groups.of[head]];
        island.head = head;
        island.entry = entry;
        island.head_in_cycle = members[strong.of[head]] > 1;
    };
    for (const Node head : heap.island_heads()) offer_head(head, none);
    const Graph all = heap.all_references();
    heap.reasons().weaker_than(Strength::weak).for_each(SIZE_MAX, [&](Edge edge) {
        const Node target = all.targets[edge];
        if (!leaked[target] || (heap.is_live(target) && !heap.graph().counts(edge))) return;
        const Node source = all.source_of(edge);
        if (leaked[source] || !heap.is_live(source)) return;
        offer_head(target, edge);
        if (Island& island = islands[groups.of[target]]; island.entry == none && !heap.is_live(target))
            island.entry = edge;
    });
    // What is left of an island beside a suppressed part may have lost its head.
    for (const Node block : members_of(leaked)) offer_head(block, none);
    return islands;
}

std::string place_of(Edge edge, Heap& heap, Names& names) {
    const Node source = heap.all_references().source_of(edge);
    const std::string_view field = without_elements(heap.typing().path(edge));
    const bool is_local = heap.is_root(source) && heap.root(source).kind == Root::Kind::thread;
    return is_local && !field.empty() ? std::string(field)
                                      : joined_path(names.name_of(heap.whole_of(source)), field);
}

std::string doubt_about(const Island& island, const Heap& heap) {
    if (!heap.is_live(island.head)) return "the snapshot has a gap that may hide its owner";
    if (island.entry == none) return "only doubtful references lead to it";
    return fmt::format("only {} reaches it", heap.reasons()[island.entry].text());
}

// Numbers stacks by their first few frames, as those are what a row shows.
class Callers {
public:
    explicit Callers(Sites& sites) : sites_(sites) {}

    uint32_t of(StackId stack) {
        constexpr size_t telling_frames = 3;
        const auto [entry, is_new] = known_.try_emplace(stack);
        if (!is_new) return entry->second;
        std::string text;
        for (const CallFrame& frame : sites_.short_stack(stack, telling_frames)) text += frame.text() + '\n';
        return entry->second = texts_.id_of(text);
    }

private:
    Sites& sites_;
    std::unordered_map<StackId, uint32_t> known_;
    NameTable texts_;
};

LeakList list_leaks(Heap& heap, Names& names, const Bits& leaked, bool are_certain, size_t limit) {
    constexpr size_t most_frames = 32;
    const Objects& objects = heap.snapshot().objects;
    LeakList leaks;
    leaks.blocks = leaked;
    if (leaked.count() == 0) return leaks;
    const Components groups = islands_among(heap, leaked);
    const Bits ignored = heap.ignored_in_cycles();
    const Graph owning = heap.all_references().ignoring(ignored);
    const Components strong = strong_components(owning, leaked);
    const std::vector<Island> islands = describe_islands(heap, leaked, groups, strong);
    const std::vector<uint32_t> kinds =
        number_by_kinds(heap, names, groups.count, [&](Node n) { return groups.of[n]; });

    leaks.islands = islands.size();
    Callers callers(names.sites());
    std::vector<LeakRow> rows;
    std::vector<const Island*> largest;  // by row
    std::vector<uint32_t> row_of;
    std::map<std::tuple<uint32_t, bool, uint32_t>, uint32_t> row_of_key;
    for (const Island& island : islands) {
        // Which member heads a cycle is chance, so its stack must not keep like cycles apart.
        const uint32_t calls = island.head_in_cycle ? none : callers.of(objects.stack[island.head]);
        const uint32_t row =
            row_of_key.try_emplace({kinds[row_of.size()], island.cyclic, calls}, rows.size()).first->second;
        rows.resize(row_of_key.size());
        largest.resize(rows.size(), &island);
        if (island.amount.size > largest[row]->amount.size) largest[row] = &island;
        rows[row].islands++;
        rows[row].amount += island.amount;
        leaks.total += island.amount;
        row_of.push_back(row);
    }

    leaks.row_count = rows.size();
    const std::vector<uint32_t> best =
        best_of(rows.size(), limit, [&](uint32_t row) { return rows[row].amount.size; });
    const auto row_of_block = [&](Node block) { return leaked[block] ? row_of[groups.of[block]] : none; };
    auto contents = composition_of(heap, names, best, row_of_block);
    auto fields = closing_fields(heap, names, owning, strong, best, row_of_block);
    for (const uint32_t row : best) {
        const Island& example = *largest[row];
        leaks.rows.push_back({rows[row].islands, rows[row].amount, example.cyclic, example.head,
                              objects.address[example.head],
                              names.sites().short_stack(objects.stack[example.head], most_frames),
                              std::move(contents[leaks.rows.size()]), std::move(fields[leaks.rows.size()]),
                              names.is_typed(example.head) ? names.name_of(example.head) : "",
                              example.entry != none ? place_of(example.entry, heap, names) : "",
                              are_certain ? "" : doubt_about(example, heap)});
    }
    return leaks;
}

std::string with_most_unsure_slots(const Typing& typing) {
    const auto most = std::ranges::max_element(typing.unsure_slots);
    return most != typing.unsure_slots.end() ? typing.views[most - typing.unsure_slots.begin()].name : "";
}

}  // namespace

Components islands_among(const Heap& heap, const Bits& blocks) {
    return weak_components(heap.all_references().ignoring(heap.reasons().weaker_than(Strength::doubtful)),
                           blocks);
}

Leaks find_leaks(Heap& heap, Names& names, size_t limit, const std::vector<std::string>& suppressions) {
    Bits suspected = lost_mappings(heap);
    for (Node block = 0; block < heap.block_count(); block++)
        suspected[block] = !heap.is_live(block) || heap.is_doubted(block);
    Leaks leaks;
    leaks.suppressed = suppress(heap, suppressions, suspected);

    const bool has_gap = !find_caveats(heap).leaks_certain;
    Bits sure(heap.node_count()), possible = sure, mappings = sure;
    suspected.for_each(heap.first_root(), [&](Node node) {
        (heap.is_mapping(node) ? mappings : has_gap || heap.is_live(node) ? possible : sure)[node] = true;
    });
    static_cast<LeakList&>(leaks) = list_leaks(heap, names, sure, true, limit);
    leaks.possible = list_leaks(heap, names, possible, false, limit);
    leaks.with_unsure_slots = with_most_unsure_slots(heap.typing());
    leaks.hidden = opaque_runtimes(heap);
    if (const auto lost = describe_lost(heap, names, mappings)) leaks.hidden.push_back(*lost);
    return leaks;
}

}  // namespace mi
