#pragma once

#include "cli/request.h"
#include "render/page.h"

namespace mi {

// Carries out the request, and returns what belongs on standard output.
std::string execute(const Request& request, Style style);

}  // namespace mi
