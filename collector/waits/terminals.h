// How long a read from a terminal waits, where it does not wait for a line (termios(3)).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace mi::waits {

struct TerminalRule {
    size_t least;     // VMIN
    int64_t timeout;  // VTIME, in nanoseconds; 0 for none. It starts at the first byte, unless `least` is 0
};

// Empty for a terminal in canonical mode, and for any other descriptor.
std::optional<TerminalRule> rule_of_terminal(int descriptor);

}  // namespace mi::waits
