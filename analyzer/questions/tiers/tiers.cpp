#include "questions/tiers/tiers.h"

#include <set>

#include "graph/components.h"
#include "graph/reachability.h"
#include "questions/common/ranking.h"
#include "questions/tiers/crossings.h"

namespace mi {
namespace {

using CrossingField = Crossings::Field;

// Each field that is weighed takes a search of the heap, so only this many are, beyond those listed.
constexpr size_t most_weighed = 16;

uint64_t count_among(const CrossingField& field, const Bits& nodes) {
    return std::ranges::count_if(field.sources, [&](Node source) { return nodes[source]; });
}

class TierFinder {
public:
    TierFinder(Heap& heap, Names& names, size_t limit)
        : heap_(heap), names_(names), limit_(limit), crossings_(heap, names), fields_(crossings_.fields()) {}

    // Of the references whose sources are among `nodes`.
    void add_fields(const Bits& nodes, Tiers& tiers) {
        std::vector<uint64_t> counts;
        for (const CrossingField& field : fields_) {
            tiers.crossings += field.sources.size();
            tiers.field_count += counts.emplace_back(count_among(field, nodes)) > 0 ? 1 : 0;
        }
        // A runtime has many roots, and no search starts by way of one.
        const auto score = [&](uint32_t i) {
            return std::pair(!heap_.is_root(fields_[i].sources[0]), counts[i]);
        };
        for (const uint32_t index : best_of(
                 fields_.size(), std::max(limit_, most_weighed), [&](uint32_t i) { return counts[i] > 0; },
                 score))
            tiers.fields.push_back(row_of(fields_[index], counts[index]));
        std::ranges::stable_sort(tiers.fields, std::greater(), &CrossingRow::reached_from);
        tiers.fields.resize(std::min(tiers.fields.size(), limit_));
    }

    // Returns what the search reaches.
    Bits add_search(const Bits& selection, Tiers& tiers) {
        const std::vector<Node> starts = members_of(selection);
        Bits reached = reachable(crossings_.followed(), starts);
        const uint64_t all = crossings_among(reached);
        Search& search = tiers.search.emplace(Search{heap_.amount(reached).count, all, all});

        const Bits own_side = reachable(heap_.all_references().ignoring(crossings_.cut_at_all()), starts);
        std::vector<uint64_t> first_crossings;
        first_crossings.reserve(fields_.size());
        for (const CrossingField& field : fields_) first_crossings.push_back(count_among(field, own_side));
        for (const uint32_t index : best_of(
                 fields_.size(), most_weighed, [&](uint32_t i) { return first_crossings[i] > 0; },
                 [&](uint32_t i) { return first_crossings[i]; })) {
            const CrossingField& field = fields_[index];
            const Bits rest = reachable(heap_.all_references().ignoring(crossings_.cut_at(field)), starts);
            const uint64_t left = crossings_among(rest) - count_among(field, rest);
            if (left >= search.crossings_after_cut) continue;
            search.crossings_after_cut = left;
            tiers.cut = row_of(field, count_among(field, reached));
        }
        return reached;
    }

    void add_islands(Tiers& tiers) {
        const Components groups = weak_components(heap_.all_references(), heap_.leaked());
        std::vector<Amount> amounts(groups.count);
        std::vector<Node> examples(groups.count);
        std::map<uint32_t, std::set<std::string>> fields;
        std::vector<const std::string*> first_tier(groups.count);
        std::map<uint32_t, std::set<std::string>> sides;  // of the islands that span tiers
        for (const Node block : members_of(heap_.leaked())) {
            const uint32_t island = groups.of[block];
            amounts[island] += heap_.amount(block);
            const std::string& tier = names_.tier_of(block);
            if (tier.empty()) continue;
            if (first_tier[island] == nullptr) first_tier[island] = &tier;
            if (*first_tier[island] != tier) sides[island].insert({*first_tier[island], tier});
            examples[island] = block;
        }
        for (const CrossingField& field : fields_) {
            for (size_t i = 0; i < field.edges.size(); i++) {
                const uint32_t island = groups.of[field.sources[i]];
                if (island == none || island != groups.of[heap_.all_references().targets[field.edges[i]]])
                    continue;
                sides[island].insert({field.from, field.to});
                fields[island].insert(field.name);
                examples[island] = field.sources[i];
            }
        }
        std::map<std::pair<std::set<std::string>, std::set<std::string>>, SpanningRow> rows;
        for (const auto& [island, its_sides] : sides) {
            const std::set<std::string>& its_fields = fields[island];
            SpanningRow& row = rows[{its_sides, its_fields}];
            if (row.islands++ == 0) {
                row.address = heap_.snapshot().objects.address[examples[island]];
                row.tiers.assign(its_sides.begin(), its_sides.end());
                row.fields.assign(its_fields.begin(), its_fields.end());
            }
            row.amount += amounts[island];
        }
        tiers.islands = sides.size();
        tiers.island_row_count = rows.size();
        tiers.island_rows = largest(rows, [](const SpanningRow& row) { return row.amount.size; });
    }

    void add_calls(Tiers& tiers) {
        constexpr size_t most_frames = 32;
        const Hooked& hooked = heap_.snapshot().hooked;
        std::map<std::vector<std::string>, CallRow> rows;
        for (const TierCalls& calls : hooked.calls) {
            CallRow row{hooked.names[calls.method], hooked.names[calls.from], hooked.names[calls.to], 0,
                        names_.sites().short_stack(calls.stack, most_frames)};
            std::vector<std::string> key{row.method, row.from, row.to};
            for (const CallFrame& frame : row.stack) key.push_back(frame.text());
            rows.try_emplace(key, std::move(row)).first->second.count += calls.count;
            tiers.calls += calls.count;
        }
        tiers.call_row_count = rows.size();
        tiers.call_rows = largest(rows, [](const CallRow& row) { return row.count; });
    }

private:
    template <class Key, class Row, class Score>
    std::vector<Row> largest(const std::map<Key, Row>& rows, Score score) const {
        std::vector<Row> sorted;
        sorted.reserve(rows.size());
        for (const auto& [key, row] : rows) sorted.push_back(row);
        std::ranges::stable_sort(sorted, std::greater(), score);
        sorted.resize(std::min(sorted.size(), limit_));
        return sorted;
    }

    uint64_t crossings_among(const Bits& nodes) const {
        uint64_t total = 0;
        for (const CrossingField& field : fields_) total += count_among(field, nodes);
        return total;
    }

    CrossingRow row_of(const CrossingField& field, uint64_t count) {
        if (heap_.is_root(field.sources[0])) return {field.name, field.from, field.to, count, 0};
        if (!backwards_) backwards_ = reversed(heap_.all_references().ignoring(crossings_.cut_at_all()));
        const Bits leads_here = reachable(backwards_->view(), field.sources);
        uint64_t objects = 0;
        for (const Node node : members_of(leads_here)) objects += heap_.declaration(node) != nullptr ? 1 : 0;
        return {field.name, field.from, field.to, count, objects};
    }

    Heap& heap_;
    Names& names_;
    size_t limit_;
    Crossings crossings_;
    const std::vector<CrossingField>& fields_;
    std::optional<OwnedGraph> backwards_;
};

}  // namespace

Tiers find_tiers(Heap& heap, Names& names, const std::optional<Bits>& selection, size_t limit) {
    Tiers tiers;
    TierFinder finder(heap, names, limit);
    finder.add_fields(selection ? finder.add_search(*selection, tiers) : Bits(heap.node_count(), true),
                      tiers);
    if (!selection && !tiers.fields.empty() && tiers.fields[0].reached_from > 0) tiers.cut = tiers.fields[0];
    finder.add_islands(tiers);
    finder.add_calls(tiers);
    tiers.missing = find_missing_sides(heap);
    tiers.has_tiers = tiers.crossings + tiers.calls > 0;
    for (Node block = 0; block < heap.block_count() && !tiers.has_tiers; block++)
        tiers.has_tiers = !names.tier_of(block).empty();
    return tiers;
}

}  // namespace mi
