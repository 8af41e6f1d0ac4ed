#include "queries/hidden_leaks.h"

#include <fmt/core.h>

#include "graph/reachability.h"
#include "support/text.h"

namespace mi {
namespace {

// Each counts references, and links its objects in lists or cuts them from pools. An object whose count never
// falls stays reachable.
struct Runtime {
    std::string_view variable;  // that it exports
    std::string_view name;
};
constexpr Runtime runtimes[] = {
    {"_PyRuntime", "CPython"}, {"PL_curinterp", "Perl"}, {"executor_globals", "PHP"}};

// With the module of each.
std::map<std::string_view, std::vector<ModuleId>> runtimes_in(const Heap& heap) {
    std::map<std::string_view, std::vector<ModuleId>> found;
    if (heap.has_declarations()) return found;
    for (const Node node : heap.roots()) {
        const Root& root = heap.root(node);
        for (const Runtime& runtime : runtimes) {
            if (root.symbol != nullptr && root.symbol->name == runtime.variable)
                found[runtime.name].push_back(root.owner);
        }
    }
    return found;
}

}  // namespace

bool has_opaque_runtime(const Heap& heap) { return !runtimes_in(heap).empty(); }

std::vector<HiddenLeaks> opaque_runtimes(const Heap& heap) {
    std::vector<HiddenLeaks> found;
    for (const auto& [name, modules] : runtimes_in(heap)) {
        std::vector<Node> roots;
        for (const Node node : heap.roots()) {
            const Root& root = heap.root(node);
            if (root.kind == Root::Kind::global && std::ranges::count(modules, root.owner) > 0)
                roots.push_back(node);
        }
        const Bits reached = reachable(heap.all_references(), roots);
        const uint64_t size = heap.amount(reached).size + heap.mapped_bytes(reached);
        found.push_back(
            {fmt::format("{} keeps its objects reachable even when their references are lost, so leaks "
                         "among its {} cannot be found.",
                         name, human_bytes(size)),
             size});
    }
    return found;
}

Bits lost_mappings(const Heap& heap) {
    Bits lost(heap.node_count());
    for (const Node root : heap.roots()) {
        if (heap.root(root).kind != Root::Kind::mapping) continue;
        heap.all_references().for_edges_from(root, [&](Edge, Node target) {
            const Mapping& mapping = heap.snapshot().mapping(target);
            lost[target] = !mapping.shared && !mapping.file && mapping.resident > 0 &&
                           heap.snapshot().objects.stack[target] != 0;
        });
    }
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
