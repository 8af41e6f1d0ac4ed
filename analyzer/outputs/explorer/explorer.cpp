#include "outputs/explorer/explorer.h"

#include <sstream>

#include "outputs/page/holdings.h"
#include "outputs/page/page_frame.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/parallel.h"

namespace mi {
namespace {

// Names may hold spaces, so a selector lasts until a word that starts another.
std::vector<std::string> split_selectors(const std::string& line) {
    std::vector<std::string> selectors;
    std::istringstream words(line);
    for (std::string word; std::getline(words, word, ' ');) {
        const bool starts_one =
            is_selector(word) && (selectors.empty() || selectors.back() != "root:mapping");
        if (starts_one || (selectors.empty() && !word.empty())) {
            selectors.push_back(word);
        } else if (!selectors.empty()) {
            selectors.back() += ' ' + word;
        }
    }
    for (std::string& selector : selectors) selector.erase(selector.find_last_not_of(' ') + 1);
    if (selectors.empty()) check_selector("");
    return selectors;
}

}  // namespace

Explorer::Explorer(const std::vector<std::string>& files, const HeapOptions& options)
    : series_(files, options) {
    // More than this would make the page slow to open. The rows that add up the rest open like any other.
    constexpr size_t most_rows = 40'000;
    show_progress("Making the page");
    std::string data;
    // The index reads only what the series has computed already.
    run_together(
        {[&] { data = page_data(series_, paths_, most_rows, &sets_); }, [&] { index_.emplace(heap_); }});
    page_ = std::make_shared<std::string>(
        fmt::format("{}'self'{}{}{}", page_before_connections, page_before_data, data, page_after_data));
}

const Selection& Explorer::selection_of(const std::string& set) {
    if (!latest_ || latest_->first != set) latest_ = {set, find_members(set)};
    return latest_->second;
}

Selection Explorer::find_members(const std::string& set) {
    const size_t slash = set.find('/');
    const std::string list = set.substr(0, slash);
    const auto number = slash != std::string::npos ? parse_number(set.substr(slash + 1)) : std::nullopt;
    if (!number || is_selector(set)) return select(heap_, names_, split_selectors(set));
    const Bits nothing(heap_.node_count());
    if (const auto sets = sets_.find(list);
        sets != sets_.end() && *number < sets->second.groups_of_row.size())
        return {sets->second.members(heap_, *number), nothing};
    if ((list != "node" && list != "below") || *number >= heap_.node_count())
        throw Error("this snapshot has no {}", set);
    Bits members = nothing;
    const auto node = static_cast<Node>(*number);
    for (const Node member : list == "node" ? std::span(&node, 1) : index_->dominated_by(node))
        members[member] = true;
    return {members, nothing};
}

Json Explorer::member_json(Node node) {
    Fields fields;
    fields.number("node", node).text("name", names_.name_of(node));
    if (!heap_.is_root(node)) {
        const Objects& objects = heap_.snapshot().objects;
        fields.address(objects.address[node]).number("size", objects.size[node]);
    }
    return fields.number("retained", heap_.retained_sizes()[node])
        .flag("leaked", !heap_.is_live(node))
        .done();
}

Json Explorer::objects(const std::string& set, uint64_t skipped) {
    constexpr size_t screenful = 50;
    const Bits& members = selection_of(set).nodes;
    const RowSets& tree = sets_.at("dominators");
    Amount all, leaked;
    std::vector<Amount> in_row(tree.groups_of_row.size());
    members.for_each(heap_.block_count(), [&](Node block) {
        const Amount amount = heap_.amount(block);
        all += amount;
        (tree.group_of[block] != none ? in_row[tree.group_of[block]] : leaked) += amount;
    });
    std::map<uint32_t, Amount> places;
    for (uint32_t row = 0; row < in_row.size(); row++) {
        if (in_row[row].count > 0) places[row] = in_row[row];
    }
    Json rows = Json::array();
    uint64_t seen = 0;
    for (const Node node : index_->by_retained_size()) {
        if (!members[node] || seen++ < skipped) continue;
        rows.push_back(member_json(node));
        if (rows.size() == screenful) break;
    }
    return Fields()
        .amount("shallow", all)
        .number("mapped", heap_.mapped_bytes(members))
        .set("unreachable", Fields().amount("size", leaked).done())
        .set("places", places_json(places))
        .set("rows", std::move(rows))
        .number("row_count", members.count())
        .number("screenful", screenful)
        .done();
}

Json Explorer::size(const std::string& set) {
    const Selection& selection = selection_of(set);
    Json size = json_of(reach_of(heap_, names_, selection.nodes, &*index_, members_of(selection.shared)));
    for (const char* not_found : {"count", "shallow", "used", "allocated", "unreachable"})
        size.erase(not_found);
    return size;
}

Json Explorer::path_json(Node node) {
    Json steps = Json::array();
    for (const Step& step : paths_.steps_to(node)) {
        Fields fields;
        fields.number("node", step.node).text("name", step.name).text("via", step.via);
        steps.push_back(fields.flag("field", step.via_is_field).number("count", step.count).done());
    }
    return steps;
}

Json Explorer::dominated_json(Node node, size_t limit) {
    const std::span<const Node> children = index_->dominated_by(node);
    const std::span<const Node> listed = children.first(std::min(limit, children.size()));
    Json rows = Json::array();
    Bits lacks_via(heap_.node_count());
    for (const Node child : listed) {
        lacks_via[child] = !heap_.is_field(child);
        rows.push_back(member_json(child));
    }
    heap_.graph().for_edges_from(node, [&](Edge edge, Node target) {
        if (!lacks_via[target]) return;
        rows[std::ranges::find(listed, target) - listed.begin()]["via"] = names_.via(node, edge);
        lacks_via[target] = heap_.reasons().strength(edge) != Strength::owning;
    });
    return Fields().set("rows", std::move(rows)).number("count", children.size()).done();
}

// A library's fields, such as those of a container's node, would tell its user nothing.
Json Explorer::fields_json(Node object) {
    const View& view = heap_.typing().view(object);
    Layout layout;
    if (view.role == View::Role::object && view.type != no_type && !heap_.types()[view.type].library)
        layout.rows = layout_rows(heap_.types(), view.type);
    std::erase_if(layout.rows, [](const LayoutRow& row) { return row.name.empty(); });
    return json_of(layout)["rows"];
}

Json Explorer::object(const std::string& set, size_t limit) {
    const Bits members = selection_of(set).reached();
    const std::span<const Node> nodes = index_->by_retained_size();
    const auto largest = std::ranges::find_if(nodes, [&](Node each) { return members[each]; });
    if (largest == nodes.end()) throw Error("that set has no object");
    const Node node = *largest;
    Bits alone(heap_.node_count());
    alone[node] = true;
    Shown shown = show(heap_, names_, alone, limit, &*index_);
    shown.matches = members.count();
    Json answer = json_of(shown);
    for (const auto& [key, links] : {std::pair{"incoming", &shown.incoming}, {"outgoing", &shown.outgoing}}) {
        for (size_t row = 0; row < links->listed.size(); row++)
            answer[key]["rows"][row]["node"] = index_or_null(links->listed[row].node);
    }
    for (size_t frame = 0; frame < shown.stack.size(); frame++)
        answer["stack"][frame]["plumbing"] = shown.stack[frame].plumbing;
    answer["node"] = node;
    answer["doubted"] = heap_.is_doubted(node);
    answer["path"] = path_json(node);
    answer["dominated"] = dominated_json(node, limit);
    if (const Node above = heap_.dominators().parent[node]; above != none)
        answer["dominator"] = member_json(above);
    if (heap_.is_root(node)) return answer;
    answer["fields"] = fields_json(node);
    answer["row"] = index_or_null(sets_.at("dominators").group_of[node]);
    return answer;
}

}  // namespace mi
