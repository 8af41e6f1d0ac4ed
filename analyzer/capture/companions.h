// The files that are installed with `mi`.
#pragma once

#include <filesystem>

namespace mi {

// Such as libmi.so. Throws if it is missing.
std::filesystem::path find_companion(const char* name);

}  // namespace mi
