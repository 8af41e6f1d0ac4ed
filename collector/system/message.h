// The library's only output besides snapshots: one line on standard error.
#pragma once

#include <string_view>

#include "system/text.h"

namespace mi::system {

using Message = Text<1024>;

// Called at start-up, to tell later whether descriptor 2 has become one of the program's data files.
void remember_standard_error();

// A daemon may close descriptor 2 and get that number again for a database or a client.
bool standard_error_is_for_messages();

// Writes "mi: TEXT" as one line. It never blocks and raises no signal in the program.
void report(std::string_view text);

// strerror without locale or malloc.
std::string_view describe_error(int number);

}  // namespace mi::system
