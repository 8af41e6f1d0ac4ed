#include "outputs/exports/export.h"

#include "outputs/exports/formats.h"
#include "questions/size/size.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/output_file.h"

namespace mi {
namespace {

Bits nodes_to_export(const Heap& heap, const ExportOptions& options) {
    Bits nodes = options.selection ? retained_nodes(heap, *options.selection) : Bits(heap.node_count(), true);
    for (Node node = 0; node < heap.node_count(); node++)
        nodes[node] = heap.is_root(node) || (nodes[node] && (options.leaked || heap.is_live(node)));
    return nodes;
}

}  // namespace

void export_heap(Heap& heap, Names& names, const ExportOptions& options) {
    const std::vector<std::string> inputs = files_in(heap.snapshot().path);
    const auto write = [&](const std::function<void(std::FILE*)>& writer) {
        write_file(options.output, inputs, writer);
    };
    if (!options.fields.empty() && options.format != "sqlite") throw Error("--field needs --format sqlite");
    show_progress("Exporting");
    if (options.format == "dot") {
        if (!options.selection)
            throw Error("dot draws the neighbourhood of a selection, so it needs a selector");
        return write([&](std::FILE* out) {
            write_dot(heap, names, *options.selection, options.limit > 0 ? options.limit : readable_nodes,
                      out);
        });
    }
    if (options.format == "heapsnapshot" && options.selection)
        throw Error("heapsnapshot takes no selector: DevTools needs the whole graph");

    const Bits nodes = nodes_to_export(heap, options);
    if (options.format == "heapsnapshot")
        return write([&](std::FILE* out) { write_heapsnapshot(heap, names, nodes, out); });
    if (options.format == "sqlite") {
        if (options.output == "-") throw Error("a database cannot go to standard output");
        return create_file(options.output, inputs,
                           [&](int draft) { write_sqlite(heap, names, nodes, options.fields, draft); });
    }
    if (options.by == "stack") heap.snapshot().require_stacks("--by stack");
    const bool is_by_path = options.by == "path" || heap.snapshot().is_from_outside();
    const Samples samples = is_by_path ? samples_by_path(heap, names, nodes)
                                       : samples_by_stack(heap, names, nodes, !options.selection);
    write([&](std::FILE* out) {
        options.format == "pprof" ? write_pprof(samples, heap.snapshot().process, out)
                                  : write_folded(samples, out);
    });
}

}  // namespace mi
