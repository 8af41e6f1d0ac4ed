#include "support/messages.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "support/text.h"

namespace mi {
namespace {

constexpr std::chrono::milliseconds patience{500};
constexpr const char* erase_line = "\r\x1b[K";

const auto started = std::chrono::steady_clock::now();
std::string shown_progress;

bool can_redraw() {
    const char* terminal = std::getenv("TERM");
    return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

}  // namespace

void show_progress(std::string_view activity, std::optional<double> fraction) {
    static const bool wanted = can_redraw();
    if (!wanted || std::chrono::steady_clock::now() - started < patience) return;
    std::string line = fmt::format("{}{}...", erase_line, activity);
    if (fraction) line += fmt::format(" {:.0f}%", *fraction * 100);
    if (line != shown_progress) std::fputs(line.c_str(), stderr);
    shown_progress = line;
}

void clear_progress() {
    if (!shown_progress.empty()) std::fputs(erase_line, stderr);
    shown_progress.clear();
}

void tell_user(std::string_view message) {
    clear_progress();
    std::fprintf(stderr, "mi: %s\n", printable(message).c_str());
}

void warn_once(const std::string& message) {
    static std::set<std::string> given;
    if (given.insert(message).second) tell_user("warning: " + message);
}

}  // namespace mi
