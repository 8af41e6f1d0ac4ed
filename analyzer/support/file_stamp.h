#pragma once

#include <string>

namespace mi {

// Changes whenever the file is written or replaced. Empty unless it is a regular file.
std::string file_stamp(const std::string& path);

// False if the file changed so recently that another change could get the same stamp, since file times
// advance in ticks.
bool is_settled(const std::string& path);

}  // namespace mi
