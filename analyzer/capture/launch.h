#pragma once

#include <map>
#include <string>
#include <vector>

namespace mi {

// Replaces this process by `command`, with libmi.so preloaded and `settings` in its environment.
[[noreturn]] void launch(std::vector<std::string> command,
                         const std::map<std::string, std::string>& settings);

}  // namespace mi
