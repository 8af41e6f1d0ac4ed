#pragma once

#include <string>

#include "support/descriptor.h"

namespace mi {

// A core needs random access. One that is compressed, or comes through a pipe, is therefore first written to
// a sparse, unnamed file in `directory`.
Descriptor open_unpacked_core(const std::string& path, const std::string& directory);

}  // namespace mi
