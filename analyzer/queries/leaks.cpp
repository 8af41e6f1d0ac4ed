#include "queries/leaks.h"

#include "graph/components.h"
#include "queries/closing_fields.h"
#include "queries/ranking.h"

namespace mi {
namespace {

struct Island {
    Amount amount;
    Node head = none;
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
    for (const Node head : heap.island_heads()) {
        if (!leaked[head]) continue;
        Island& island = islands[groups.of[head]];
        if (island.head != none) continue;
        island.head = head;
        island.head_in_cycle = members[strong.of[head]] > 1;
    }
    return islands;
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

}  // namespace

Leaks find_leaks(Heap& heap, Names& names, size_t limit, const std::vector<std::string>& suppressions) {
    constexpr size_t most_frames = 32;
    const Objects& objects = heap.snapshot().objects;
    Leaks leaks;
    Bits leaked = heap.leaked();
    leaks.suppressed = suppress(heap, suppressions, leaked);
    const Components groups = weak_components(heap.all_references(), leaked);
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
    auto contents = contents_of(heap, names, best, row_of_block);
    auto fields = closing_fields(heap, names, owning, strong, best, row_of_block);
    for (const uint32_t row : best) {
        const Island& example = *largest[row];
        leaks.rows.push_back({rows[row].islands, rows[row].amount, example.cyclic, example.head,
                              objects.address[example.head],
                              names.sites().short_stack(objects.stack[example.head], most_frames),
                              std::move(contents[leaks.rows.size()]), std::move(fields[leaks.rows.size()])});
    }
    return leaks;
}

}  // namespace mi
