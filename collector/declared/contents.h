#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace mi::declared {

// 128 bits that stand for the bytes. They never leave the process and its copy.
std::pair<uint64_t, uint64_t> content_hash(const void* bytes, size_t size);

}  // namespace mi::declared
