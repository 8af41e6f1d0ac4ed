#pragma once

#include <string>

#include "support/descriptor.h"

namespace mi {

// A core is read at random. So one that is packed, or comes through a pipe, is first written to a nameless
// file in `directory`, with holes for its zeroes.
Descriptor open_unpacked_core(const std::string& path, const std::string& directory);

}  // namespace mi
