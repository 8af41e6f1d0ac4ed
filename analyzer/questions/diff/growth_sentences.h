#pragma once

#include "questions/diff/diff.h"

namespace mi {

// How the heap changed, and the suspects.
std::vector<std::string> growth_sentences(const Diff& diff);

std::string signed_bytes(int64_t bytes);              // +1.5 MiB, -16 B, 0 B
std::string duration_text(uint64_t milliseconds);     // 30 ms, 1.5 h
std::string bytes_per_time(double bytes_per_second);  // +1.5 MiB/s, +300 B/h

}  // namespace mi
