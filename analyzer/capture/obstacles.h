#pragma once

#include <optional>
#include <string>

namespace mi {

struct Obstacle {
    std::string reason;
    // False where the attempt would only make the loader complain.
    bool preload_anyway = true;
};

// Why preloading `library` will not show the heap of `program`, as far as its file tells.
std::optional<Obstacle> find_obstacle(const std::string& program, const std::string& library);

}  // namespace mi
