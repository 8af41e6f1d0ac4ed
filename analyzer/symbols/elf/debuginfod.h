#pragma once

#include <string>

namespace mi {

// Asks only the servers that the user has named in DEBUGINFOD_URLS. Returns the path of the file in the
// client's cache, or an empty string.
std::string fetch_debug_file(const std::string& build_id);

}  // namespace mi
