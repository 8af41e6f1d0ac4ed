// Decides which references count towards ownership. No other code makes that decision.
#pragma once

#include "inference/typing.h"
#include "ownership/reasons.h"

namespace mi {

// The kind of a root, or of a root's field. These are the nodes after the objects.
enum class RootKind : uint8_t { variable, thread, kernel, profiler, runtime };

struct TypedGraph {
    LinkedSnapshot snapshot;
    const Typing& typing;
    std::vector<RootKind> root_kinds;
    std::vector<Edge> presumed = {};  // the references of presumed locals; see heap/presumed_locals.h
    Bits dead = {};                   // by edge; may be shorter than the edges

    bool is_dead(Edge edge) const { return edge < dead.size() && dead[edge]; }
    Graph all() const { return {snapshot.references.first.span(), snapshot.references.target.span()}; }
    RootKind kind_of(Node node) const {
        return node < snapshot.objects.count() ? RootKind::variable
                                               : root_kinds[node - snapshot.objects.count()];
    }
};

// Finds each reference's reason from its type, from destructors, and from what else points at its target.
// What the user has `described` overrules all three.
Reasons find_reasons(const TypedGraph& graph, Types& types, std::span<const Variable> variables,
                     Described* described = nullptr);

// The `live` nodes that `roots` reach only through doubtful references.
Bits find_doubted(const TypedGraph& graph, const Reasons& reasons, std::span<const Node> roots,
                  const Bits& live);

// The references that do not count. Every `live` node is reached from `roots` without them. With
// `every_edge`, only those from a leaked block to a live one are left out.
Bits find_ignored(const TypedGraph& graph, const Reasons& reasons, std::span<const Node> roots,
                  const Bits& live, const Bits& doubted, bool every_edge);

// The `ignored` references, and those that can never own, such as the links between a container's parts.
Bits ignored_in_cycles(const Typing& typing, Bits ignored);

}  // namespace mi
