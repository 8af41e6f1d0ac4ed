#pragma once

#include <string>

namespace mi {

// Changes whenever the file is written or replaced. Empty unless it is a regular file.
std::string file_stamp(const std::string& path);

// False while another change could still get the same stamp, as file times move in ticks.
bool is_settled(const std::string& path);

}  // namespace mi
