// A seccomp filter may kill for any call that the program has had no need of, and cannot be asked which.
#pragma once

namespace mi::system {

bool is_under_filter();

// For the copy, while it has one thread. True where there is no filter. Otherwise `trial` runs in a process
// of its own, which shares the caller's memory, and must return true. Maps no memory.
bool filter_allows(bool (*trial)());

}  // namespace mi::system
