// Which of the functions that take a pointer to a structure are the ones that end its life. Many more may
// free it: in a server, any function that handles a client may close it. What else those do says nothing
// about what a client owns. So this picks
//
//   - those that free it themselves, and not through another of them: `table_free`
//   - those that exist only to call one that was picked: `table_unref`
#pragma once

#include "symbols/code/code_reader.h"
#include "symbols/types/function_index.h"

namespace mi {

std::vector<Taker> free_functions_among(const std::vector<Taker>& takers, code::CodeReader& reader);

// A structure that its users embed or allocate themselves has no such function, but one that empties it, as
// `regfree` does. This picks those that are named so and free one of its fields.
std::vector<Taker> emptying_functions_among(const std::vector<Taker>& takers, code::CodeReader& reader);

// Whether the word `offset` bytes into this variable is a pointer to a function like `free`, with "free" in
// its name.
bool is_hook_for_free(Dwarf_Die variable, uint64_t offset);

// The last member of a structure that starts at or before `offset`.
std::optional<Dwarf_Die> member_at(Dwarf_Die structure, uint64_t offset);

// What any of them does with its pointer.
code::Summary read_takers(const std::vector<Taker>& takers, code::CodeReader& reader);

}  // namespace mi
