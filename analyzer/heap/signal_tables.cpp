#include "heap/signal_tables.h"

namespace mi {
namespace {

// By the function of GLib's that the program has called. A closure has the handler's own data, which it may
// own.
bool is_of_signal_table(const Snapshot& snapshot, Sites& sites, StackId stack) {
    bool is_of_signals = false;
    for (; stack != 0; stack = snapshot.frames[stack].caller) {
        for (const CallFrame& frame : sites.frames_of(stack)) {
            if (!frame.module.starts_with("libglib-2.0.so") && !frame.module.starts_with("libgobject-2.0.so"))
                return is_of_signals;
            if (frame.function.find("closure_new") != std::string::npos) return false;
            is_of_signals = is_of_signals || frame.function.starts_with("g_signal_connect") ||
                            frame.function.starts_with("g_signal_handler");
        }
    }
    return is_of_signals;
}

}  // namespace

void doubt_signal_tables(const Snapshot& snapshot, const LinkedSnapshot& linked, Symbolizer& symbolizer,
                         Reasons& reasons) {
    if (std::ranges::none_of(snapshot.classes, &Class::is_glibs)) return;
    Sites sites(snapshot, symbolizer);
    std::unordered_map<StackId, bool> is_table;
    const Graph all{linked.references.first.span(), linked.references.target.span()};
    for (Node block = 0; block < snapshot.heap_block_count; block++) {
        all.for_edges_from(block, [&](Edge edge, Node target) {
            if (!linked.has_glibs_class(target) || reasons.strength(edge) <= Strength::doubtful) return;
            const auto [known, is_new] = is_table.try_emplace(snapshot.objects.stack[block]);
            if (is_new) known->second = is_of_signal_table(snapshot, sites, known->first);
            if (known->second) reasons.of_edge[edge] = Reasons::plain(EdgeRule::in_signal_table);
        });
    }
}

}  // namespace mi
