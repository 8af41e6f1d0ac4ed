// The library's only output besides snapshots: one line on standard error.
#pragma once

#include <string_view>

#include "system/text.h"

namespace mi::system {

using Message = Text<1024>;

// Notes at start-up which file descriptor 2 is, so that we can tell later whether the program has reused it.
void remember_standard_error();

// Whether it is safe to write messages to descriptor 2. A daemon may close it and get the same number again
// for a database or a client.
bool standard_error_is_for_messages();

// Writes "mi: TEXT" as one line. It never blocks and raises no signal in the program.
void report(std::string_view text);

// strerror without locale or malloc.
std::string_view describe_error(int number);

}  // namespace mi::system
