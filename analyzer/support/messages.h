// What goes to standard error: progress and warnings. Call from one thread at a time.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mi {

// Shows a line that the next one replaces, but only on a terminal and once the command has taken a while.
void show_progress(std::string_view activity, std::optional<double> fraction = std::nullopt);
void clear_progress();

// Prints "mi: MESSAGE".
void tell_user(std::string_view message);
// Prints "mi: warning: MESSAGE", unless it already has.
void warn_once(const std::string& message);

}  // namespace mi
