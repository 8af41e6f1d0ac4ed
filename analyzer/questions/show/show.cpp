#include "questions/show/show.h"

#include <queue>
#include <set>

#include "heap/selectors.h"
#include "heap/values/expressions.h"
#include "heap/values/value_text.h"
#include "inference/slots.h"
#include "questions/common/heap_index.h"
#include "questions/common/ranking.h"
#include "questions/top/holders.h"
#include "support/error.h"

namespace mi {
namespace {

struct Reference {
    Node source;
    Edge edge;
    Node other_end;
    uint64_t retained;
    std::optional<uint64_t> length = {};
    bool is_container = false;
};

const char* why_ignored(const Heap& heap, Node source, Edge edge) {
    const Hold hold = heap.typing().label(edge).hold;
    if (heap.is_live(heap.all_references().targets[edge]) && !heap.is_live(source)) return "from a leak";
    return hold == Hold::weak || hold == Hold::weak_counts ? "weak" : "borrow";
}

bool only_says_where(const Heap& heap, Edge edge) {
    return heap.typing().label(edge).hold == Hold::within && !heap.graph().counts(edge);
}

// A shared_ptr has two words, and each may lead to the same block.
bool is_second_word(const Heap& heap, const Reference& first, Edge edge) {
    const References& all = heap.references();
    const Hold hold = heap.typing().label(edge).hold;
    return (hold == Hold::counts || hold == Hold::weak_counts) &&
           all.target[first.edge] == all.target[edge] && all.from[edge] == all.from[first.edge] + 8;
}

// To its user a container is one reference, whatever it consists of. An array may have millions, so those
// that `limit` others outrank are left out; it returns their number.
uint64_t add_outgoing(Heap& heap, Node source, size_t limit, std::vector<Reference>& references) {
    const Typing& typing = heap.typing();
    const Graph graph = heap.graph();
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    std::vector<Reference> own;
    std::set<std::string> containers;
    PathId latest_container = none;
    std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> highest;
    uint64_t left_out = 0;
    const auto rank_latest = [&] {
        if (own.empty() || !graph.counts(own.back().edge)) return;
        if (!highest.empty() && highest.size() >= limit && own.back().retained <= highest.top()) {
            own.pop_back();
            left_out++;
            return;
        }
        highest.push(own.back().retained);
        if (highest.size() > limit) highest.pop();
    };
    heap.all_references().for_edges_from(source, [&](Edge edge, Node target) {
        if (only_says_where(heap, edge)) return;
        if (heap.is_field(target) || (!own.empty() && is_second_word(heap, own.back(), edge))) return;
        const std::optional<Reach>& part = typing.view(target).part;
        const auto& from = heap.references().from;
        const Label label = typing.label(edge);
        if (own.empty() || !own.back().is_container || label.is_declared() ||
            from[own.back().edge] != from[edge]) {
            rank_latest();
            own.push_back({source, edge, target, 0});
        }
        own.back().retained += retained[target];
        if (label.hold != Hold::owner || !part || part == Reach::buckets || part == Reach::functor) return;
        own.back().is_container = true;
        if (heap.has_length(target))
            own.back().length = own.back().length.value_or(0) + heap.element_count(target);
        if (std::exchange(latest_container, PathId{label.path}) != label.path)
            containers.insert(typing.path(edge));
    });
    std::ranges::copy_if(own, std::back_inserter(references), [&](const Reference& each) {
        return each.is_container || graph.counts(each.edge) ||
               !containers.contains(joined_path(typing.path(each.edge), any_element));
    });
    return left_out;
}

void add_incoming(Heap& heap, Node object, const HeapIndex* index, std::vector<Reference>& references) {
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    const auto add_those_from = [&](Node source) {
        heap.all_references().for_edges_from(source, [&](Edge edge, Node target) {
            if (target != object || only_says_where(heap, edge)) return;
            if (!references.empty() && references.back().source == source &&
                is_second_word(heap, references.back(), edge))
                return;
            references.push_back({source, edge, source, retained[source]});
        });
    };
    if (index != nullptr) {
        std::ranges::for_each(index->sources_of(object), add_those_from);
    } else {
        for (Node source = 0; source < heap.node_count(); source++) add_those_from(source);
    }
}

void add_weak_links(Heap& heap, Names& names, Node node, size_t limit, Shown& shown) {
    for (const WeakEdge& edge : heap.edges_apart().weak) {
        for (const bool is_outgoing : {false, true}) {
            Links& links = is_outgoing ? shown.outgoing : shown.incoming;
            if ((is_outgoing ? edge.source : edge.target) != node || ++links.count > limit) continue;
            const Node other = is_outgoing ? edge.target : edge.source;
            links.listed.push_back({names.name_of(other),
                                    {},
                                    slot_name(heap.typing(), edge.label, edge.index),
                                    !heap.is_root(edge.source),
                                    0,
                                    heap.retained_sizes()[other],
                                    {},
                                    "weak"});
            links.listed.back().node = other;
            if (!heap.is_root(other)) links.listed.back().address = heap.snapshot().objects.address[other];
        }
    }
    for (const LooseEdge& edge : heap.edges_apart().loose) {
        if (edge.source != node || ++shown.outgoing.count > limit) continue;
        shown.outgoing.listed.push_back({"an object of process " + heap.snapshot().hooked.names[edge.process],
                                         {},
                                         heap.typing().paths.names()[edge.label.path],
                                         true,
                                         0,
                                         0,
                                         {},
                                         "missing"});
    }
}

DeclaredFacts declared_facts(const Heap& heap, const Names& names, Node object,
                             const std::vector<Reference>& incoming) {
    DeclaredFacts facts{category_words[names.category_of(object)], names.tier_of(object), {}};
    if (const Node host = heap.declaration(object)->host; host != no_object)
        facts.host = heap.snapshot().objects.address[host];
    for (const Reference& reference : incoming) {
        const Hold hold = heap.typing().label(reference.edge).hold;
        facts.references += hold == Hold::ref || hold == Hold::value ? 1 : 0;
        facts.as_value += hold == Hold::value ? 1 : 0;
    }
    return facts;
}

// Those that count come first, and among them those whose other end retains most.
Links links_of(Heap& heap, Names& names, const std::vector<Reference>& references, size_t limit) {
    const auto score = [&](uint32_t i) {
        return std::pair(heap.graph().counts(references[i].edge), references[i].retained);
    };
    Links links{{}, references.size()};
    for (const uint32_t i : best_of(references.size(), limit, score)) {
        const auto& [source, edge, other, retained, length, is_container] = references[i];
        Link link{names.name_of(heap.whole_of(other)),
                  {},
                  names.via(source, edge),
                  names.via_is_field(source, edge),
                  heap.references().into[edge],
                  retained,
                  length,
                  ""};
        // The fields of a map's entry are named as in a path.
        const bool leaves_entry = source != other && heap.typing().view(source).role == View::Role::node;
        if (const std::string via = within_entry(link.via); leaves_entry && !via.empty()) link.via = via;
        // Offsets count from the object that make_shared has put after its counts.
        const View& target = heap.typing().view(heap.all_references().targets[edge]);
        if (target.role == View::Role::object) link.into -= std::min(link.into, target.offset);
        if (!heap.is_root(other)) link.address = heap.snapshot().objects.address[other];
        if (!heap.graph().counts(edge)) link.ignored_as = why_ignored(heap, source, edge);
        link.reason = heap.reasons()[edge];
        link.node = heap.whole_of(other);
        links.listed.push_back(link);
    }
    return links;
}

bool is_field_of(const Heap& heap, Node field, Node outer) {
    if (!heap.is_field(field) || !heap.is_root(outer)) return false;
    const Root &inner = heap.root(field), &other = heap.root(outer);
    return inner.whole == outer ||
           (inner.whole == other.whole && inner.field.starts_with(std::string(other.field) + "."));
}

void add_object_facts(Heap& heap, Names& names, Node object, Shown& shown) {
    const Objects& objects = heap.snapshot().objects;
    shown.kind = heap.is_block(object) ? Shown::Kind::block : Shown::Kind::mapping;
    shown.address = objects.address[object];
    shown.length = objects.size[object];
    shown.age = age_of(heap.snapshot(), object);
    shown.piece_bytes = heap.snapshot().extent(object) - shown.length;
    if (heap.is_mapping(object)) shown.mapping = heap.snapshot().mapping(object);
    if (const View& view = heap.typing().view(object);
        view.role == View::Role::array || (view.role == View::Role::buffer && heap.has_length(object))) {
        shown.elements = heap.element_count(object);
        shown.element_type = view.type_name;
    }
    shown.leaked = !heap.is_live(object);
    if (!shown.leaked) shown.holder = holder_name(heap, names, heap.holders().of[object]);
    shown.stack = names.sites().whole_stack(objects.stack[object]);
}

// A thread-local variable, or a field of each element of an array, has no one value.
std::vector<ValueLine> values_of(Heap& heap, Names& names, Node node, size_t limit) {
    Values* values = names.values();
    if (values == nullptr) return {};
    if (!heap.is_root(node)) return lines_of_object(*values, node, limit);
    if (heap.root(node).symbol == nullptr && !heap.is_field(node)) return {};
    std::vector<Item> items = find_values(*values, names.plain_root_name(node));
    std::erase_if(items, [&](const Item& item) { return item.value.root != heap.whole_of(node); });
    return items.size() == 1 ? lines_of(*values, items[0], limit) : std::vector<ValueLine>();
}

}  // namespace

Shown show(Heap& heap, Names& names, const Bits& selection, size_t limit, const HeapIndex* index) {
    const std::vector<Node> matches = members_of(selection);
    if (matches.empty()) throw Error("that variable points at no object");
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    const Node node = *std::ranges::max_element(matches, {}, [&](Node match) { return retained[match]; });

    Shown shown;
    shown.kind = Shown::Kind::root;
    shown.name = names.name_of(node);
    shown.matches = matches.size();
    if (!heap.is_root(node)) add_object_facts(heap, names, node, shown);

    Bits alone(heap.node_count());
    alone[node] = true;
    shown.size = size_of(heap, names, alone, index);

    std::vector<Reference> incoming, outgoing;
    if (!heap.is_root(node)) add_incoming(heap, node, index, incoming);
    uint64_t left_out = add_outgoing(heap, node, limit, outgoing);
    for (Node field = heap.first_root(); field < heap.node_count(); field++) {
        if (is_field_of(heap, field, node)) left_out += add_outgoing(heap, field, limit, outgoing);
    }
    for (const Reference& reference : incoming) {
        const Hold hold = heap.typing().label(reference.edge).hold;
        shown.sharers += hold == Hold::shared || hold == Hold::counts ? 1 : 0;
        shown.weak_sharers += hold == Hold::weak || hold == Hold::weak_counts ? 1 : 0;
    }
    shown.incoming = links_of(heap, names, incoming, limit);
    shown.outgoing = links_of(heap, names, outgoing, limit);
    shown.outgoing.count += left_out;
    add_weak_links(heap, names, node, limit, shown);
    if (heap.declaration(node) != nullptr) shown.declared = declared_facts(heap, names, node, incoming);
    shown.values = values_of(heap, names, node, limit);
    return shown;
}

Shown show(Heap& heap, Names& names, const std::vector<std::string>& selectors, size_t limit) {
    constexpr std::string_view prefix = "root:";
    const Selection selection = select(heap, names, selectors);
    const bool has_root = selection.nodes.count() > selection.nodes.count(heap.first_root());
    const bool may_be_value =
        names.values() != nullptr && selectors.size() == 1 && selectors[0].starts_with(prefix) && !has_root;
    const std::string path = may_be_value ? selectors[0].substr(prefix.size()) : "";
    const std::vector<Item> items = may_be_value ? find_values(*names.values(), path) : std::vector<Item>();
    if (items.size() != 1 || items[0].node != none) return show(heap, names, selection.reached(), limit);
    Shown shown;
    shown.kind = Shown::Kind::value;
    shown.name = path;
    shown.matches = 1;
    shown.size = size_of(heap, names, selection.nodes, nullptr, members_of(selection.shared));
    shown.values = lines_of(*names.values(), items[0], limit);
    return shown;
}

}  // namespace mi
