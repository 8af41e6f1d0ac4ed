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
};

// Those that count come first, and among them those whose other end retains most.
Links links_of(Heap& heap, Names& names, const std::vector<Reference>& references, size_t limit) {
    const std::vector<uint64_t>& retained = heap.retained_sizes();
    const auto score = [&](uint32_t i) {
        return std::pair(heap.graph().counts(references[i].edge), retained[references[i].other_end]);
    };
    Links links{{}, references.size()};
    for (const uint32_t i : best_of(references.size(), limit, score)) {
        const auto& [source, edge, other] = references[i];
        Link link{names.name_of(other), {}, names.via(source, edge), heap.snapshot().references.into[edge],
                  retained[other],      ""};
        if (!heap.is_root(other)) link.address = heap.snapshot().objects.address[other];
        if (!heap.graph().counts(edge)) link.ignored_as = heap.is_live(source) ? "borrow" : "from a leak";
        links.listed.push_back(link);
    }
    return links;
}

void add_object_facts(Heap& heap, Names& names, Node object, Shown& shown) {
    const Objects& objects = heap.snapshot().objects;
    shown.kind = heap.is_block(object) ? Shown::Kind::block : Shown::Kind::mapping;
    shown.address = objects.address[object];
    shown.length = objects.size[object];
    if (heap.is_mapping(object)) shown.mapping = heap.snapshot().mapping(object);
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
        heap.all_references().for_edges_from(source, [&](Edge edge, Node target) {
            if (target == node) incoming.push_back({source, edge, source});
            if (source == node) outgoing.push_back({source, edge, target});
        });
    }
    shown.incoming = links_of(heap, names, incoming, limit);
    shown.outgoing = links_of(heap, names, outgoing, limit);
    return shown;
}

}  // namespace mi
