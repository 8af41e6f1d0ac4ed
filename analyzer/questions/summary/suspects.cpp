#include "questions/summary/suspects.h"

#include <fmt/core.h>

#include <set>

#include "questions/common/caveats.h"
#include "questions/common/closing_fields.h"
#include "questions/common/holding_path.h"
#include "questions/common/leading_fields.h"
#include "questions/leaks/leaks.h"
#include "questions/summary/causes.h"
#include "questions/summary/places.h"
#include "support/text.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

// Descends the dominator tree while one child retains most of the holder, and returns the position reached.
// It stops at the head of a list.
uint32_t find_accumulation(Heap& heap, Names& names, const HolderRow& holder) {
    constexpr uint32_t most_nested = 3;
    const DominatorTree& tree = heap.dominators();
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    uint32_t found = none, head_of_run = none;
    for (uint32_t position = 0, run = 0, end = tree.order.size(); position < end;) {
        const Node node = tree.order[position];
        const bool has_most =
            heap.holders().of[node] == holder.holder && retained[node] > holder.held.size / 2;
        if (!has_most) {
            position = tree.subtree_end[position];
            continue;
        }
        if (found != none && !heap.is_root(tree.order[found])) {
            const Node above = tree.order[found];
            if (retained[node] < retained[above] / 5 * 4) break;
            run = names.kind_of(node) == names.kind_of(above) ? run + 1 : 0;
            // A runtime has few types, and nests them: a table in a table is no list yet.
            if (run > (heap.declaration(node) != nullptr ? most_nested : 0)) return head_of_run;
        }
        if (run == 0) head_of_run = position;
        found = position;
        end = tree.subtree_end[position++];
    }
    return found;
}

// "a", "a and b", "a, b and c".
std::string listed(std::vector<std::string> items) {
    const std::string last = items.back();
    items.pop_back();
    return items.empty() ? last : joined(items, ", ") + " and " + last;
}

// The place where a holder's memory accumulates, and what it retains.
struct Point {
    Node node = none;  // none if the memory is spread over the holder
    Bits blocks;
    Amount amount;
};

Point point_of(Heap& heap, Names& names, const HolderRow& holder) {
    Point point{none, Bits(heap.node_count()), holder.held};
    const DominatorTree& tree = heap.dominators();
    const uint32_t top = find_accumulation(heap, names, holder);
    if (top == none) {
        const std::vector<uint32_t>& holder_of = heap.holders().of;
        for (Node block = 0; block < heap.block_count(); block++)
            point.blocks[block] = holder_of[block] == holder.holder;
        return point;
    }
    point.node = tree.order[top];
    for (uint32_t position = top; position < tree.subtree_end[top]; position++)
        point.blocks[tree.order[position]] = heap.is_block(tree.order[position]);
    point.amount = heap.amount(point.blocks);
    return point;
}

// Says which kind takes most of the point's bytes. `path` is the one already told.
std::string describe_contents(Heap& heap, Names& names, const Point& point, const HoldingPath& path) {
    const uint32_t group = 0;
    const Part most = composition_of(heap, names, {&group, 1},
                                     [&](Node block) { return point.blocks[block] ? group : none; })[0][0];
    const KindId kind = std::ranges::find(names.kind_names(), most.name) - names.kind_names().begin();

    // Objects of one type may lie in many fields and come from many sites. The field with the most bytes
    // gives the example.
    std::map<SiteId, uint64_t> by_site;
    Bits is_of_kind(heap.node_count());
    point.blocks.for_each(heap.block_count(), [&](Node block) {
        if (names.kind_of(block) != kind) return;
        is_of_kind[block] = true;
        by_site[names.site_of(block)] += heap.amount(block).size;
    });
    const auto [site, bytes] =
        *std::ranges::max_element(by_site, {}, [](const auto& entry) { return entry.second; });
    const LeadingFields fields(heap, &is_of_kind);
    std::vector<uint64_t> by_field(fields.names().size());
    is_of_kind.for_each(heap.block_count(),
                        [&](Node block) { by_field[fields.of(block)] += heap.amount(block).size; });
    const FieldId field = std::ranges::max_element(by_field) - by_field.begin();
    const auto is_typical = [&, site = site](Node node) {
        return is_of_kind[node] && (field != 0 ? fields.of(node) == field : names.site_of(node) == site);
    };
    // A reader takes the key in the example for the culprit.
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    uint64_t largest = 0;
    is_of_kind.for_each(names.values() != nullptr ? heap.block_count() : 0, [&](Node block) {
        if (is_typical(block)) largest = std::max(largest, retained[block]);
    });
    const HoldingPath example =
        holding_path(heap, names, [&](Node node) { return is_typical(node) && retained[node] >= largest; });

    const bool are_nodes = heap.typing().view(example.end).role == View::Role::node;
    std::string sentence = fmt::format("{} of that is {}", share(most.amount.size, point.amount.size),
                                       counted_kind(most.amount.count, most.name, are_nodes));
    sentence[0] = static_cast<char>(std::toupper(sentence[0]));
    if (example.end == none) return sentence + '.';
    const bool says_more = example.text != path.text && example.text != path.text + " → " + most.name;
    if (says_more && (example.is_expression || path.end == none))
        sentence += (most.amount.count > 1 ? ", such as " : ", at ") + example.text;
    if (names.is_typed(example.end) && heap.snapshot().objects.stack[example.end] != 0 &&
        bytes > most.amount.size / 2) {
        sentence += fmt::format(", {}allocated in {}", bytes < most.amount.size ? "mostly " : "",
                                names.sites().site(site).text());
    }
    return sentence + '.';
}

// The places within the point, if it has several, and then those beside it.
void add_other_places(Heap& heap, Names& names, const TopHolders& holders, const Point& point,
                      const std::vector<std::string>& left_out, Suspects& found) {
    constexpr size_t most_told = 3;
    const auto is_within_point = [&](const HeavyPlace& place) {
        if (place.node == none) return place.name == holders.rows[0].name;
        if (point.node == none) return heap.holders().of[place.node] == holders.rows[0].holder;
        const auto dominates = [&](Node above, Node node) {
            while (node != none && node != above) node = heap.dominators().parent[node];
            return node == above;
        };
        return dominates(point.node, place.node) || dominates(place.node, point.node);
    };
    std::vector<std::string> within, beside;
    std::set<std::string> told(left_out.begin(), left_out.end());
    for (const HeavyPlace& place : find_heavy_places(heap, names, holders)) {
        std::vector<std::string>& list = is_within_point(place) ? within : beside;
        if (!told.insert(place.name).second) continue;
        if (list.size() < most_told && !place.name.empty())
            list.push_back(fmt::format("{} ({}, {})", place.name, human_bytes(place.size),
                                       share(place.size, holders.total.size)));
    }
    if (within.size() > 1) found.sentences.push_back("Its largest parts are " + listed(within) + ".");
    if (!beside.empty())
        found.sentences.push_back((beside.size() > 1 ? "Next are " : "Next is ") + listed(beside) + ".");
}

void add_top_holder(Heap& heap, Names& names, const TopHolders& holders,
                    const std::vector<std::string>& left_out, Suspects& found) {
    const Point point = point_of(heap, names, holders.rows[0]);
    if (point.amount.count == 0) return;
    HoldingPath path{none, point.node == none ? holders.rows[0].name : names.name_of(point.node), true};
    std::string place = "in " + path.text, way;
    if (point.node != none && !heap.is_root(point.node)) {
        const uint64_t address = heap.snapshot().objects.address[point.node];
        found.accumulation = {address, names.name_of(point.node), point.amount};
        path = holding_path(heap, names, [&](Node node) { return node == point.node; });
        place = path.is_expression ? "in " + path.text : "at " + hex_address(address);
        if (!path.is_expression) way = ", held through " + path.text;
        if (const uint64_t others = holders.rows[0].root_count - 1; others > 0)
            way += (way.empty() ? ", held jointly with " : " jointly with ") + counted(others, "more root");
    }
    const uint64_t live = holders.total.size;
    found.sentences.push_back(fmt::format("Memory accumulates {}: {}, {} of the live heap{}.", place,
                                          human_bytes(point.amount.size), share(point.amount.size, live),
                                          way));
    found.sentences.push_back(describe_contents(heap, names, point, path));
    add_other_places(heap, names, holders, point, left_out, found);
}

void add_whole_heap(Heap& heap, Names& names, const TopHolders& holders, Suspects& found) {
    found.sentences.push_back(fmt::format("No holder stands out: {} share the live heap's {}.",
                                          with_commas(holders.row_count), human_bytes(holders.total.size)));
    Point all{none, Bits(heap.node_count()), holders.total};
    for (Node block = 0; block < heap.block_count(); block++) all.blocks[block] = heap.is_live(block);
    found.sentences.push_back(describe_contents(heap, names, all, {none, "", true}));
}

// Pages that were never touched cost nothing. With swap in use, those cannot be told from swapped ones.
template <class IsMember>
Cause blocks_as_cause(const Heap& heap, uint64_t size, IsMember is_member,
                      std::vector<std::string> sentences) {
    Cause cause{size, std::move(sentences)};
    if (heap.snapshot().resident.swapped > 0) return cause;
    for (const UnusualBlock& block : heap.snapshot().unusual_blocks)
        cause.resident -= is_member(block.id) ? std::min(cause.resident, block.absent) : 0;
    if (cause.resident < size / 2 && size - cause.resident > heap.snapshot().resident.total / 10)
        cause.sentences.push_back(fmt::format("Only {} of it is in memory; the rest was never written.",
                                              human_bytes(cause.resident)));
    return cause;
}

std::string leak_sentence(const LeakList& leaks) {
    const LeakRow& row = leaks.rows[0];
    const std::string what =
        !row.fields.empty()
            ? fmt::format("{} closed by {}", counted(row.islands, "cyclic island"),
                          joined(first_closing_fields(row.fields), " and "))
            : fmt::format("{}{}{}", counted(row.islands, row.cyclic ? "cyclic island" : "island"),
                          row.head_type.empty() ? "" : " of " + row.head_type,
                          row.stack.empty() ? ", such as " + hex_address(row.address)
                                            : " from " + row.stack[0].text());
    return fmt::format("{} {} leaked, {} of it in {}.", human_bytes(leaks.total.size),
                       row.doubt.empty() ? "is" : "may be", share(row.amount.size, leaks.total.size), what);
}

void add_leaks(Heap& heap, Names& names, uint64_t least, std::vector<Cause>& causes) {
    if (heap.amount(heap.leaked()).size + heap.amount(heap.classified().doubted).size < least) return;
    const Leaks leaks = find_leaks(heap, names, 1);
    for (const LeakList* list : {static_cast<const LeakList*>(&leaks), &leaks.possible}) {
        if (list->total.size >= least)
            causes.push_back(blocks_as_cause(heap, list->total.size,
                                             [&](Node block) { return list->blocks[block]; },
                                             {leak_sentence(*list)}));
    }
}

// Holders that are no suspects, and the bytes of the live heap that need none.
struct Excused {
    std::vector<std::string> names;
    uint64_t size = 0;
};

// Every program has buffers for its streams and the like, and can do nothing about them. What a holder has
// only through doubtful references is told as a possible leak.
Excused drop_excused(Heap& heap, TopHolders& holders) {
    constexpr uint64_t most_usual = 512 << 10;
    Excused excused;
    std::map<uint32_t, uint64_t> doubted;  // by holder
    heap.classified().doubted.for_each(heap.block_count(), [&](Node block) {
        doubted[heap.holders().of[block]] += heap.amount(block).size;
        excused.size += heap.amount(block).size;
    });
    std::erase_if(holders.rows, [&](const HolderRow& row) {
        const uint64_t sure = row.held.size - doubted[row.holder];
        if (sure >= row.held.size / 2 && (sure > most_usual || !is_run_times_own(heap, row.holder)))
            return false;
        excused.names.push_back(row.name);
        excused.size += sure;
        return true;
    });
    return excused;
}

}  // namespace

std::string counted_kind(uint64_t count, const std::string& full_kind, bool are_nodes) {
    constexpr size_t two_lines = 200;
    const std::string kind = full_kind.size() > two_lines ? without_template_arguments(full_kind) : full_kind;
    if (are_nodes) return counted(count, "block") + " of " + kind;
    if (kind.starts_with("block from ") || kind.starts_with("block of "))
        return counted(count, "block") + kind.substr(kind.find(' '));
    return fmt::format("{} ({})", kind, counted(count, "object"));
}

Suspects find_suspects(Heap& heap, Names& names, TopHolders holders, uint64_t allocator_unused) {
    Suspects found;
    if (!find_caveats(heap).heap_visible) return found;
    const uint64_t live = holders.total.size;
    std::vector<Cause> causes;
    add_leaks(heap, names, std::max<uint64_t>({live / 100, heap.snapshot().resident.total / 1000, 1}),
              causes);
    std::ranges::move(causes_outside_heap(heap, names, holders, allocator_unused),
                      std::back_inserter(causes));

    const Excused excused = drop_excused(heap, holders);
    const uint64_t own = live - std::min(live, excused.size);
    uint64_t largest = 0;
    for (const Cause& cause : causes) largest = std::max(largest, cause.resident);
    const uint64_t least = std::max(largest / 20, heap.snapshot().resident.total / 1000);
    if (own > 0 && own >= least) {
        const HolderRow top = holders.rows.empty() ? HolderRow{} : holders.rows[0];
        const bool stands_out = top.held.size > 0 && top.held.size >= own / 5;
        stands_out ? add_top_holder(heap, names, holders, excused.names, found)
                   : add_whole_heap(heap, names, holders, found);
        const auto is_told = [&](Node block) {
            return stands_out ? heap.holders().of[block] == top.holder : heap.is_live(block);
        };
        causes.push_back(blocks_as_cause(heap, stands_out ? top.held.size : live, is_told,
                                         std::exchange(found.sentences, {})));
    }
    std::ranges::stable_sort(causes, std::greater(), &Cause::resident);
    for (Cause& cause : causes) std::ranges::move(cause.sentences, std::back_inserter(found.sentences));
    if (found.sentences.empty() && live > 0)
        found.sentences.push_back(
            fmt::format("Nothing stands out: the live heap is only {}.", human_bytes(live)));
    return found;
}

}  // namespace mi
