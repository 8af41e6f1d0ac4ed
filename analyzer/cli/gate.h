// `mi check`, and `mi run`, which checks at exit if it is given rules.
#pragma once

#include "cli/commands.h"

namespace mi {

Reply check_snapshot(const Request& request, Style style);

// Returns only if there are rules. Standard output is the program's, so the verdict goes to standard error.
Reply run_program(const Request& request);

}  // namespace mi
