// LeakSanitizer's suppression files.
#pragma once

#include "heap/heap.h"

namespace mi {

struct Suppressions {
    std::vector<std::string> patterns;  // without "leak:"
    std::vector<std::string> notes;     // sentences on lines that were skipped
};

// Throws an Error that names the file and the line.
Suppressions read_suppressions(const std::vector<std::string>& files);

// Whether `text` contains the pattern, in which * is any characters, a leading ^ the start and $ the end.
bool matches_suppression(std::string_view pattern, std::string_view text);

struct Suppressed {
    std::string pattern;
    Amount amount;  // with all that those blocks reach and no earlier pattern took
};

// Removes from `leaked` each block that has a stack frame whose function, source file or module matches a
// pattern, and everything that the block reaches. Returns a row for each pattern.
std::vector<Suppressed> suppress(Heap& heap, const std::vector<std::string>& patterns, Bits& leaked);

}  // namespace mi
