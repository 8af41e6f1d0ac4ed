#include "questions/top/top.h"

#include "graph/reachability.h"
#include "questions/common/ranking.h"

namespace mi {
namespace {

Top top_objects(Heap& heap, Names& names, const Bits& objects, size_t limit) {
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    Top result;
    result.row_count = objects.count(heap.first_root());
    const auto included = [&](Node object) { return objects[object]; };
    for (const Node object :
         best_of(heap.first_root(), limit, included, [&](Node node) { return retained[node]; })) {
        result.rows.push_back({names.name_of(object), "", heap.snapshot().objects.address[object],
                               heap.amount(object), retained[object], heap.mapped_bytes(object),
                               !heap.is_live(object)});
        if (!heap.has_declarations() || !heap.is_block(object)) continue;
        result.rows.back().used = heap.used_bytes(object);
        result.rows.back().category = category_words[names.category_of(object)];
    }
    return result;
}

// Maps each object to its row, by way of its kind, site, category or tier.
class Rows {
public:
    Rows(Names& names, Grouping grouping) : names_(names), grouping_(grouping) {}

    uint32_t key_of(Node object) {
        if (grouping_ == Grouping::type) return names_.kind_of(object);
        if (grouping_ == Grouping::kind) return names_.category_of(object);
        return grouping_ == Grouping::tier ? tiers_.id_of(names_.tier_of(object)) : names_.site_of(object);
    }

    uint32_t row_of_key(uint32_t key) {
        if (key >= row_of_key_.size()) row_of_key_.resize(key + 1, none);
        if (row_of_key_[key] == none) row_of_key_[key] = table_.id_of(name_of_key(key));
        return row_of_key_[key];
    }

    const std::vector<std::string>& names() const { return table_.names(); }

private:
    std::string name_of_key(uint32_t key) {
        if (grouping_ == Grouping::kind) return category_names[key];
        if (grouping_ == Grouping::tier) return tiers_.names()[key].empty() ? no_tier : tiers_.names()[key];
        if (grouping_ == Grouping::type) return names_.kind_name(key);
        const CallFrame& site = names_.sites().site(key);
        return grouping_ == Grouping::site ? site.function : site.module;
    }

    Names& names_;
    Grouping grouping_;
    NameTable table_, tiers_;
    std::vector<uint32_t> row_of_key_;
};

// Two types may share a name.
void add_category(const char* category, TopRow& row) {
    if (row.category != category) row.category = row.category.empty() ? category : "several";
}

Top top_groups(Heap& heap, Names& names, const Bits& objects, Grouping grouping, size_t limit) {
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    Rows index(names, grouping);
    std::vector<TopRow> rows;
    std::vector<uint64_t> bytes_of_key;
    const Node end = grouping >= Grouping::kind ? heap.block_count() : heap.first_root();
    std::vector<uint32_t> row_of(heap.node_count(), none);
    for (Node object = 0; object < end; object++) {
        if (!objects[object]) continue;
        const uint32_t key = index.key_of(object), row = row_of[object] = index.row_of_key(key);
        const Amount amount = heap.amount(object);
        if (row == rows.size()) rows.emplace_back().name = index.names()[row];
        if (key >= bytes_of_key.size()) bytes_of_key.resize(key + 1);
        rows[row].shallow += amount;
        rows[row].mapped += heap.mapped_bytes(object);
        bytes_of_key[key] += amount.size + heap.mapped_bytes(object);
        if (!heap.has_declarations() || !heap.is_block(object)) continue;
        rows[row].used = rows[row].used.value_or(0) + heap.used_bytes(object);
        if (grouping == Grouping::type) add_category(category_words[names.category_of(object)], rows[row]);
    }
    heap.dominators().for_outermost(
        rows.size(), [&](Node node) { return row_of[node]; },
        [&](Node node, uint32_t row) { rows[row].retained += retained[node]; });

    if (grouping == Grouping::site) {
        std::vector<uint64_t> heaviest(rows.size());
        for (SiteId site = 0; site < bytes_of_key.size(); site++) {
            if (bytes_of_key[site] == 0) continue;
            const uint32_t row = index.row_of_key(site);
            if (bytes_of_key[site] > heaviest[row]) rows[row].location = names.sites().site(site).location;
            heaviest[row] = std::max(heaviest[row], bytes_of_key[site]);
        }
    }
    Top result{grouping, {}, rows.size()};
    if (grouping == Grouping::kind) result.resident = heap.snapshot().resident;
    const auto score = [&](uint32_t row) { return std::pair(rows[row].retained, rows[row].mapped); };
    for (const uint32_t row : best_of(rows.size(), limit, score)) result.rows.push_back(rows[row]);
    return result;
}

}  // namespace

Bits objects_to_rank(const Heap& heap, const std::optional<Bits>& selection) {
    if (!selection) {
        Bits live = heap.leaked();
        live.flip();
        return live;
    }
    std::vector<Node> roots;
    for (Node root = heap.first_root(); root < heap.node_count(); root++) {
        if ((*selection)[root]) roots.push_back(root);
    }
    Bits objects = reachable(heap.graph(), roots);
    for (Node node = 0; node < heap.first_root(); node++) objects[node] = objects[node] || (*selection)[node];
    return objects;
}

Top top(Heap& heap, Names& names, const Bits& objects, Grouping grouping, size_t limit) {
    if (grouping == Grouping::object) return top_objects(heap, names, objects, limit);
    return top_groups(heap, names, objects, grouping, limit);
}

}  // namespace mi
