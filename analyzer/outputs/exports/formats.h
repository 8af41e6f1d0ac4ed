// The writers. `nodes` are the objects to export, with the roots and fields.
#pragma once

#include <cstdio>

#include "outputs/exports/samples.h"

namespace mi {

void write_folded(const Samples& samples, std::FILE* out);
void write_pprof(const Samples& samples, const Process& process, std::FILE* out);
void write_heapsnapshot(Heap& heap, Names& names, const Bits& nodes, std::FILE* out);
// `descriptor` must refer to an empty file.
void write_sqlite(Heap& heap, Names& names, const Bits& nodes, std::span<const std::string> fields,
                  int descriptor);
void write_dot(Heap& heap, Names& names, const Bits& selection, size_t limit, std::FILE* out);

}  // namespace mi
