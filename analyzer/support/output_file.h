#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace mi {

inline constexpr std::string_view draft_prefix = ".mi-draft-";

// Creates the file at `path`, readable only by its owner, like a snapshot. `fill` writes to the descriptor of
// a draft, which gets the name only after `fill` has returned. Refuses to replace any of `inputs`.
void create_file(const std::string& path, const std::vector<std::string>& inputs,
                 const std::function<void(int)>& fill);

// The same through a stream. "-" is standard output, and a device or pipe is written in place.
void write_file(const std::string& path, const std::vector<std::string>& inputs,
                const std::function<void(std::FILE*)>& write);

}  // namespace mi
