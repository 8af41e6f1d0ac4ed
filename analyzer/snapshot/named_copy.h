#pragma once

#include <cstdio>
#include <span>

#include "snapshot/record.h"

namespace mi {

// Writes the snapshot at `path` to `out` as plain XML, with `names` in place of any that it has.
void write_named_copy(const std::string& path, std::span<const Record> names, bool with_contents,
                      std::FILE* out);

}  // namespace mi
