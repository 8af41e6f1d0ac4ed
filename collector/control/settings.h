// The MI_* settings, read once at start-up: the program may later change its environment and directory.
#pragma once

#include <csignal>
#include <cstdint>

#include "system/text.h"

namespace mi::control {

struct Settings {
    system::Text<128> program;
    system::Path directory;  // absolute
    int signal = SIGUSR1;    // 0 for none
    bool at_exit = false;
    bool at_peak = false;
    bool compress = false;
    bool contents = false;
    uint64_t interval_ms = 0;  // 0 for off, like the next three
    uint64_t limit_percent = 0;
    uint64_t growth = 0;
    uint64_t keep = 0;
};

// A bad value gives one line on standard error, and leaves the default.
void read_settings(char** environment);

const Settings& settings();

}  // namespace mi::control
