#include "outputs/page/page_lists.h"

#include "questions/common/owner_paths.h"
#include "questions/common/ranking.h"

namespace mi {
namespace {

// Ranks sites by their line, where top() adds up each function's. The groups of `sets` are the sites.
Top top_lines(Heap& heap, Names& names, size_t limit, RowSets& sets) {
    std::vector<TopRow> rows;
    for (Node object = 0; object < heap.first_root(); object++) {
        const SiteId site = sets.group_of[object];
        if (site == none) continue;
        if (site >= rows.size()) rows.resize(site + 1);
        rows[site].shallow += heap.amount(object);
        rows[site].mapped += heap.mapped_bytes(object);
    }
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    heap.dominators().for_outermost(
        rows.size(), [&](Node node) { return heap.is_root(node) ? none : sets.group_of[node]; },
        [&](Node node, SiteId site) { rows[site].retained += retained[node]; });

    const auto is_used = [&](SiteId site) { return rows[site].shallow.count + rows[site].mapped > 0; };
    Top top{Grouping::site, {}, 0};
    for (SiteId site = 0; site < rows.size(); site++) top.row_count += is_used(site) ? 1 : 0;
    for (const SiteId site : best_of(rows.size(), limit, is_used, [&](SiteId each) {
             return std::pair(rows[each].retained, rows[each].mapped);
         })) {
        rows[site].name = names.sites().site(site).function;
        rows[site].location = names.sites().site(site).location;
        top.rows.push_back(std::move(rows[site]));
        sets.groups_of_row.push_back({site});
    }
    return top;
}

class Lists {
public:
    Lists(Heap& heap, Names& names, Holdings& holdings, size_t limit, const KeepSets& keep, Json& data)
        : heap_(heap),
          names_(names),
          holdings_(holdings),
          limit_(limit),
          keep_(keep),
          data_(data),
          live_(objects_to_rank(heap, std::nullopt)) {}

    void add_holders() {
        TopHolders holders = top_holders(heap_, names_, live_, limit_, 0);
        RowSets sets =
            grouped_live_objects(heap_, [&of = heap_.holders().of](Node object) { return of[object]; });
        for (HolderRow& row : holders.rows) {
            keep_first(1, row.contents);
            sets.groups_of_row.push_back({row.holder});
        }
        Json list = json_of(holders);
        for (size_t row = 0; row < holders.rows.size(); row++)
            holdings_.add_roots(holders.rows[row].holder, list["rows"][row]);
        add("holders", std::move(list), std::move(sets));
    }

    void add_types() {
        add_ranking(
            "types", Grouping::type, [&](Node object) { return names_.kind_of(object); },
            [&](KindId kind) { return names_.kind_name(kind); });
    }

    void add_sites_and_modules() {
        const auto site_of = [&](Node object) { return names_.site_of(object); };
        RowSets sets = grouped_live_objects(heap_, site_of);
        const Top lines = top_lines(heap_, names_, limit_, sets);
        add("sites", json_of(lines), std::move(sets));
        add_ranking("modules", Grouping::module, site_of,
                    [&](SiteId site) { return names_.sites().site(site).module; });
    }

    void add_kinds_and_tiers() {
        add_ranking(
            "categories", Grouping::kind,
            [&](Node object) -> uint32_t {
                return heap_.is_block(object) ? names_.category_of(object) : none;
            },
            [](uint32_t category) { return category_names[category]; });
        NameTable tiers;
        add_ranking(
            "tiers", Grouping::tier,
            [&](Node object) { return heap_.is_block(object) ? tiers.id_of(names_.tier_of(object)) : none; },
            [&](uint32_t tier) { return tiers.names()[tier].empty() ? no_tier : tiers.names()[tier]; });
    }

    void add_objects() {
        // Each costs a search for its path, and the explorer can list them all anyway.
        constexpr size_t most_objects = 750;
        const size_t limit = std::min(limit_, most_objects);
        Json list = json_of(top(heap_, names_, live_, Grouping::object, limit));
        const std::vector<uint64_t>& retained = heap_.retained_sizes();
        const std::vector<Node> objects = best_of(
            heap_.first_root(), limit, [&](Node object) { return heap_.is_live(object); },
            [&](Node object) { return retained[object]; });
        for (size_t row = 0; row < objects.size(); row++)
            holdings_.add_to_object(objects[row], list["rows"][row]);
        data_["objects"] = std::move(list);
    }

    // A row stands for the blocks that have its owner's path. If it names their kind, and not a type within
    // them, only for those of that kind.
    void add_waste() {
        const Waste waste = find_waste(heap_, names_, limit_);
        if (waste.rows.empty()) return add("waste", json_of(waste), {});
        OwnerPaths owners(heap_, names_);
        std::map<std::tuple<OwnerPaths::Id, OwnerPaths::Id, KindId>, uint32_t> groups;
        RowSets sets = grouped_live_objects(heap_, [&](Node block) -> uint32_t {
            if (!heap_.is_block(block)) return none;
            const std::tuple key{owners.id_of(block), owners.id_of_container(block), names_.kind_of(block)};
            return groups.try_emplace(key, groups.size()).first->second;
        });
        std::map<std::string, std::vector<uint32_t>> by_path;
        std::map<std::pair<std::string, std::string>, std::vector<uint32_t>> by_container_and_kind;
        for (const auto& [key, group] : groups) {
            const auto [path, container, kind] = key;
            by_path[owners.name(path)].push_back(group);
            by_container_and_kind[{owners.name(container), names_.kind_name(kind)}].push_back(group);
        }
        for (const WasteRow& row : waste.rows) {
            const auto of_kind = by_container_and_kind.find({row.owner, row.name});
            sets.groups_of_row.push_back(of_kind != by_container_and_kind.end() ? of_kind->second
                                                                                : by_path[row.owner]);
        }
        add("waste", json_of(waste), std::move(sets));
    }

private:
    // A row has the objects whose key_of(object) has its name, by name_of(key).
    template <class KeyOf, class NameOf>
    void add_ranking(const std::string& list, Grouping grouping, KeyOf key_of, NameOf name_of) {
        const Top ranking = top(heap_, names_, live_, grouping, limit_);
        RowSets sets = grouped_live_objects(heap_, key_of);
        std::map<std::string, std::vector<uint32_t>> keys_by_name;
        Bits is_seen;
        for (const uint32_t key : sets.group_of) {
            if (key == none || (key < is_seen.size() && is_seen[key])) continue;
            if (key >= is_seen.size()) is_seen.resize(key + 1);
            is_seen[key] = true;
            keys_by_name[name_of(key)].push_back(key);
        }
        for (const TopRow& row : ranking.rows) sets.groups_of_row.push_back(keys_by_name[row.name]);
        add(list, json_of(ranking), std::move(sets));
    }

    void add(const std::string& key, Json list, RowSets sets) {
        holdings_.add_to_list(sets, list["rows"]);
        data_[key] = std::move(list);
        keep_(key, std::move(sets));
    }

    Heap& heap_;
    Names& names_;
    Holdings& holdings_;
    size_t limit_;
    const KeepSets& keep_;
    Json& data_;
    Bits live_;
};

}  // namespace

void add_lists(Heap& heap, Names& names, Holdings& holdings, size_t limit, const KeepSets& keep, Json& data) {
    Lists lists(heap, names, holdings, limit, keep, data);
    lists.add_holders();
    lists.add_types();
    lists.add_sites_and_modules();
    if (heap.has_declarations()) lists.add_kinds_and_tiers();
    lists.add_objects();
    lists.add_waste();
}

}  // namespace mi
