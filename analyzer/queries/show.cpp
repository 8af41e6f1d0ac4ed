#include "queries/show.h"

#include "queries/ranking.h"
#include "queries/top_holders.h"
#include "support/error.h"

namespace mi {
namespace {

struct Reference {
    Node source;
    Edge edge;
    Node other_end;
    std::optional<uint64_t> length = {};
};

const char* why_ignored(const Heap& heap, Node source, Edge edge) {
    const Hold hold = heap.typing().label(edge).hold;
    if (heap.is_live(heap.all_references().targets[edge]) && !heap.is_live(source)) return "from a leak";
    return hold == Hold::weak || hold == Hold::weak_counts ? "weak" : "borrow";
}

// A smart pointer or a container is one reference to its user, whatever it consists of.
void add_references(const Heap& heap, Node source, Node other_end, std::vector<Reference>& references) {
    const Typing& typing = heap.typing();
    const bool outgoing = other_end == none;
    const size_t first = references.size();
    heap.all_references().for_edges_from(source, [&](Edge edge, Node target) {
        if ((!outgoing && target != other_end) || heap.is_field(target)) return;
        const Label label = typing.label(edge);
        const bool is_part = label.hold == Hold::owner && typing.view(target).is_part();
        if (references.size() > first) {
            Reference& last = references.back();
            const Node last_target = heap.all_references().targets[last.edge];
            const References& all = heap.snapshot().references;
            constexpr uint64_t container_bytes = 16;
            if (last.length && is_part && all.from[last.edge] == all.from[edge]) {
                *last.length += heap.element_count(target);
                return;
            }
            if (label.named != 0 && last_target == target &&
                all.from[edge] - all.from[last.edge] <= container_bytes &&
                (label.hold == Hold::counts || label.hold == Hold::weak_counts ||
                 (last.length && label.hold == Hold::pointer))) {
                return;
            }
        }
        references.push_back({source, edge, outgoing ? target : source});
        if (is_part && outgoing && typing.view(target).handle != nullptr &&
            typing.view(target).handle->part != Reach::buckets) {
            references.back().length = heap.element_count(target);
        }
    });
}

// Those that count come first, and among them those whose other end retains most.
Links links_of(Heap& heap, Names& names, const std::vector<Reference>& references, size_t limit) {
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    const auto score = [&](uint32_t i) {
        return std::pair(heap.graph().counts(references[i].edge), retained[references[i].other_end]);
    };
    Links links{{}, references.size()};
    for (const uint32_t i : best_of(references.size(), limit, score)) {
        const auto& [source, edge, other, length] = references[i];
        Link link{names.name_of(heap.whole_of(other)),
                  {},
                  names.via(source, edge),
                  names.via_is_field(source, edge),
                  heap.snapshot().references.into[edge],
                  retained[other],
                  length,
                  ""};
        if (!heap.is_root(other)) link.address = heap.snapshot().objects.address[other];
        if (!heap.graph().counts(edge)) link.ignored_as = why_ignored(heap, source, edge);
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
    if (heap.is_mapping(object)) shown.mapping = heap.snapshot().mapping(object);
    if (const View& view = heap.typing().view(object);
        view.role == View::Role::array || view.role == View::Role::buffer) {
        shown.elements = heap.element_count(object);
        shown.element_type = heap.types()[view.type].name;
    }
    shown.leaked = !heap.is_live(object);
    if (!shown.leaked) shown.holder = holder_name(heap, names, heap.holders().of[object]);
    shown.stack = names.sites().whole_stack(objects.stack[object]);
}

}  // namespace

Shown show(Heap& heap, Names& names, const Bits& selection, size_t limit) {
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
    shown.size = size_of(heap, names, alone);

    std::vector<Reference> incoming, outgoing;
    for (Node source = 0; source < heap.node_count(); source++) {
        if (!heap.is_root(node)) add_references(heap, source, node, incoming);
        if (source == node || is_field_of(heap, source, node)) add_references(heap, source, none, outgoing);
    }
    for (const Reference& reference : incoming) {
        const Hold hold = heap.typing().label(reference.edge).hold;
        shown.sharers += hold == Hold::shared || hold == Hold::counts ? 1 : 0;
        shown.weak_sharers += hold == Hold::weak || hold == Hold::weak_counts ? 1 : 0;
    }
    shown.incoming = links_of(heap, names, incoming, limit);
    shown.outgoing = links_of(heap, names, outgoing, limit);
    return shown;
}

}  // namespace mi
