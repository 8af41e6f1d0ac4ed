// Whether a seccomp filter is in force. A filter may kill the process for any call that the program itself
// does not need, and the process cannot ask the kernel which calls those are.
#pragma once

namespace mi::system {

bool is_under_filter();

// Tests whether the filter allows the calls that `trial` makes, by running it in a child process that shares
// the caller's memory. True if `trial` returns true, or if there is no filter. Only for the copy, while it
// has one thread. Maps no memory.
bool filter_allows(bool (*trial)());

}  // namespace mi::system
