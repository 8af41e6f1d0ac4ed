// Picks a C structure's destructors among the functions that take a pointer to it. Many other functions may
// free it: in a server, any function that handles a client may close it. What else those do says nothing
// about what a client owns. So this picks only
//
//   - those that free it themselves, and not through another of them: `table_free`
//   - those that exist only to call one that was picked: `table_unref`
#pragma once

#include "symbols/code/code_reader.h"
#include "symbols/types/function_index.h"

namespace mi {

std::vector<Taker> free_functions_among(const std::vector<Taker>& takers, code::CodeReader& reader);

// A structure that its users embed or allocate themselves has no function that frees it, but one that empties
// it, as `regfree` does. This picks the functions that have such a name and free one of its fields.
std::vector<Taker> emptying_functions_among(const std::vector<Taker>& takers, code::CodeReader& reader);

// Whether the word `offset` bytes into this variable is a pointer to a function like `free`, with "free" in
// its name.
bool is_hook_for_free(Dwarf_Die variable, uint64_t offset);

// The last member of a structure that starts at or before `offset`.
std::optional<Dwarf_Die> member_at(Dwarf_Die structure, uint64_t offset);

// A summary of what any of the functions does with its pointer to the structure.
code::Summary read_takers(const std::vector<Taker>& takers, code::CodeReader& reader);

}  // namespace mi
