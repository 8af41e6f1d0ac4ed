#pragma once

#include "heap/names.h"

namespace mi {

inline constexpr size_t readable_nodes = 40;  // in a drawing

struct ExportOptions {
    std::string format;  // pprof, folded, heapsnapshot, sqlite or dot
    std::string output;
    std::string by = "stack";       // or "path", for pprof and folded
    bool leaked = false;            // leaked objects too
    std::optional<Bits> selection;  // what to export, with all that it retains; for dot, what to draw around
    size_t limit = 0;               // nodes to draw; 0 for the default
    std::vector<std::string> fields = {};  // whose values go into a database
};

void export_heap(Heap& heap, Names& names, const ExportOptions& options);

}  // namespace mi
