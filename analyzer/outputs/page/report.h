#pragma once

#include <cstdio>

#include "heap/heap.h"

namespace mi {

// Writes one self-contained HTML page on the last of `files`. The others, oldest first, show what grew.
void write_report(const std::vector<std::string>& files, const HeapOptions& options, std::FILE* out);

}  // namespace mi
