#include "control/settings.h"

#include <fcntl.h>
#include <sys/auxv.h>

#include "control/setting_values.h"
#include "system/kernel.h"
#include "system/message.h"

namespace mi::control {
namespace {

constinit Settings current;

// Empty in a set-uid program, whose environment is not to be trusted.
std::string_view value_of(char** environment, std::string_view name) {
    for (; getauxval(AT_SECURE) == 0 && *environment != nullptr; environment++) {
        std::string_view entry = *environment;
        if (system::take_until(entry, '=') == name) return entry;
    }
    return {};
}

template <class T>
void read(char** environment, std::string_view name, std::optional<uint64_t> (*parse)(std::string_view),
          std::string_view expected, T& setting) {
    const std::string_view text = value_of(environment, name);
    if (detail::trimmed(text).empty()) return;
    if (const auto value = parse(text)) {
        setting = static_cast<T>(*value);
    } else {
        system::report(system::Message("ignoring ", name, "=", text, ": expected ", expected).view());
    }
}

void read_program_name() {
    const char* started_as = system::pointer_to<const char>(getauxval(AT_EXECFN));
    std::string_view path = started_as != nullptr ? started_as : "/proc/";
    char resolved[sizeof(system::Path)] = "";
    if (path.starts_with("/proc/") || path.starts_with("/dev/fd/")) {
        system::call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", resolved, sizeof resolved - 1);
        path = resolved;
    }
    for (const char& byte : system::base_name(path)) {
        current.program.add(static_cast<unsigned char>(byte) < ' ' ? "_" : std::string_view(&byte, 1));
    }
    if (current.program.empty()) current.program.set("program");
}

void read_directory(std::string_view given) {
    char start[sizeof(system::Path)] = "";
    if (!given.starts_with('/')) system::call(SYS_getcwd, start, sizeof start);
    const bool needs_slash = start[0] != '\0' && !given.empty();
    current.directory.set(start, needs_slash ? "/" : "", given);
}

}  // namespace

void read_settings(char** environment) {
    read_program_name();
    read_directory(value_of(environment, "MI_DIR"));
    read(environment, "MI_SIGNAL", parse_signal, "a signal that is free to use, such as USR2, or none",
         current.signal);
    read(environment, "MI_AT_EXIT", parse_switch, "1 or 0", current.at_exit);
    read(environment, "MI_AT_PEAK", parse_switch, "1 or 0", current.at_peak);
    read(environment, "MI_CONTENTS", parse_switch, "1 or 0", current.contents);
    read(environment, "MI_AT_LIMIT", parse_limit_percent, "a share from 1% to 100%, such as 80%",
         current.limit_percent);
    read(environment, "MI_EVERY", parse_interval_ms, "a time of at least 10ms, such as 30s or 5m",
         current.interval_ms);
    read(environment, "MI_GROWTH", parse_growth, "a size of at least 1K, such as 256M", current.growth);
    read(environment, "MI_KEEP", parse_keep, "a count from 1 to 10000", current.keep);
    read(environment, "MI_COMPRESS", parse_compression, "zstd or none", current.compress);
}

const Settings& settings() { return current; }

}  // namespace mi::control
