#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace mi::declared {

// A 128-bit hash of the bytes. It never leaves the process and its copy.
std::pair<uint64_t, uint64_t> content_hash(const void* bytes, size_t size);

}  // namespace mi::declared
