// Counts the hook calls that were invalid or could not be carried out. Each snapshot reports the counts.
#pragma once

#include <atomic>
#include <cstdint>

#include "format/schema.h"

namespace mi::declared {

using format::Misuse;

inline constinit std::atomic<uint64_t> misuse_counts[std::size(format::misuse_names)] = {};

inline void count(Misuse misuse) {
    misuse_counts[static_cast<size_t>(misuse)].fetch_add(1, std::memory_order_relaxed);
}

}  // namespace mi::declared
