// One line for each stack, as flamegraph.pl and speedscope read it: "main;load;parse 4096".
#include <fmt/core.h>

#include "outputs/exports/formats.h"
#include "support/text.h"

namespace mi {

void write_folded(const Samples& samples, std::FILE* out) {
    std::vector<std::string> names;
    for (const Samples::Frame& frame : samples.frames)
        replace_all(names.emplace_back(printable(frame.name)), ";", ",");
    // Without their lines, different stacks can read the same.
    std::map<std::string, uint64_t> lines;
    for (uint32_t branch = 0; branch < samples.branches.size(); branch++) {
        if (samples.branches[branch].amount.size == 0) continue;
        const std::vector<uint32_t> frames = samples.frames_of(branch);
        std::string line;
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame)
            line.append(line.empty() ? "" : ";").append(names[*frame]);
        lines[line] += samples.branches[branch].amount.size;
    }
    for (const auto& [line, bytes] : lines) fmt::print(out, "{} {}\n", line, bytes);
}

}  // namespace mi
