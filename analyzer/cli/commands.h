#pragma once

#include "cli/request.h"
#include "questions/common/screen.h"

namespace mi {

struct Reply {
    std::string output;  // for standard output
    int status = 0;
};

Reply execute(const Request& request, Style style);

}  // namespace mi
