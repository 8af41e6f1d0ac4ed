#include "questions/leaks/hidden_leaks.h"

#include <fmt/core.h>

#include <set>

#include "graph/reachability.h"
#include "runtimes/runtime.h"
#include "support/text.h"

namespace mi {
namespace {

// With the modules of each.
std::map<std::string_view, std::set<ModuleId>> runtimes_in(const Heap& heap) {
    std::map<std::string_view, std::set<ModuleId>> found;
    if (heap.has_declarations()) return found;
    for (const Node node : heap.roots()) {
        const Root& root = heap.root(node);
        for (const OpaqueRuntime& runtime : known_opaque_runtimes) {
            if (root.symbol != nullptr && matches_pattern(runtime.variables, root.symbol->name) &&
                matches_pattern(runtime.module, base_name(heap.snapshot().modules[root.owner].path)))
                found[runtime.name].insert(root.owner);
        }
    }
    return found;
}

// The pointer to the top of a stack is also the start of the mapping above it.
Bits pointed_past(const Heap& heap) {
    const Objects& objects = heap.snapshot().objects;
    Bits mappings(heap.node_count());
    const Graph all = heap.all_references();
    for (Node node = 0; node < all.size(); node++) {
        if (heap.is_mapping(node) || (heap.is_root(node) && heap.root(node).kind == Root::Kind::mapping))
            continue;
        all.for_edges_from(node, [&](Edge edge, Node target) {
            const Node below = target - 1;
            if (heap.is_mapping(target) && target > heap.block_count() && heap.references().into[edge] == 0 &&
                heap.is_live(node) && objects.address[below] + objects.size[below] == objects.address[target])
                mappings[below] = true;
        });
    }
    return mappings;
}

}  // namespace

bool has_opaque_runtime(const Heap& heap) { return !runtimes_in(heap).empty(); }

std::vector<HiddenLeaks> opaque_runtimes(const Heap& heap) {
    std::vector<HiddenLeaks> found;
    for (const auto& [name, modules] : runtimes_in(heap)) {
        std::vector<Node> roots;
        for (const Node node : heap.roots()) {
            const Root& root = heap.root(node);
            if (root.kind == Root::Kind::global && modules.contains(root.owner)) roots.push_back(node);
        }
        const Bits reached = reachable(heap.all_references(), roots);
        const uint64_t size = heap.amount(reached).size + heap.mapped_bytes(reached);
        found.push_back(
            {fmt::format("{} may keep its objects reachable even when their references are lost, so leaks "
                         "among its {} cannot be found.",
                         name, human_bytes(size)),
             size});
    }
    return found;
}

Bits lost_mappings(const Heap& heap) {
    const Graph graph = heap.graph();
    const auto is_own = [&](Node mapping) { return heap.snapshot().objects.stack[mapping] != 0; };
    std::vector<Node> heads, others;
    for (const Node root : heap.roots()) {
        if (heap.root(root).kind != Root::Kind::mapping || !is_own(heap.root(root).owner)) {
            others.push_back(root);
        } else {
            graph.for_edges_from(root, [&](Edge, Node mapping) { heads.push_back(mapping); });
        }
    }
    Bits lost(heap.node_count());
    if (heads.empty()) return lost;
    const Bits is_excused = pointed_past(heap);
    std::ranges::copy_if(heads, std::back_inserter(others), [&](Node head) { return is_excused[head]; });
    const Bits is_held =
        reachable(heap.all_references().ignoring(heap.reasons().weaker_than(Strength::doubtful)), others);
    for (Node mapping = heap.block_count(); mapping < heap.first_root(); mapping++)
        lost[mapping] = !is_held[mapping] && is_own(mapping) && heap.mapped_bytes(mapping) > 0;
    return lost;
}

std::optional<HiddenLeaks> describe_lost(const Heap& heap, Names& names, const Bits& mappings) {
    std::map<SiteId, Amount> by_site;
    for (const Node mapping : members_of(mappings))
        by_site[names.site_of(mapping)] += {1, heap.mapped_bytes(mapping)};
    if (by_site.empty()) return std::nullopt;
    const auto [site, most] =
        *std::ranges::max_element(by_site, {}, [](const auto& each) { return each.second.size; });
    const uint64_t size = heap.mapped_bytes(mappings);
    const std::string origin = names.sites().site(site).text();
    return HiddenLeaks{fmt::format("Nothing points at {} with {} in memory, {}.",
                                   counted(mappings.count(), "mapping"), human_bytes(size),
                                   by_site.size() == 1 ? "made in " + origin
                                                       : fmt::format("of which {} was mapped in {}",
                                                                     human_bytes(most.size), origin)),
                       size};
}

}  // namespace mi
