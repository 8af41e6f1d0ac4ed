#include "capture/launch.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "capture/companions.h"
#include "capture/obstacles.h"
#include "runtimes/runtime.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/text.h"
#include "symbols/elf/elf_file.h"

namespace mi {
namespace {

namespace fs = std::filesystem;

std::string environment_value(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

// The file that execvp will run, or an empty path.
std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) return name;
    const std::string directories =
        std::getenv("PATH") != nullptr ? environment_value("PATH") : "/bin:/usr/bin";
    for (size_t begin = 0, end = 0; begin <= directories.size(); begin = end + 1) {
        end = std::min(directories.find(':', begin), directories.size());
        const fs::path candidate = fs::path(directories.substr(begin, end - begin)) / name;
        if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) return candidate;
    }
    return "";
}

// The loader splits LD_PRELOAD at spaces and colons, and LD_LIBRARY_PATH at colons and semicolons.
void preload(const fs::path& library) {
    std::string entry = library;
    if (entry.find_first_of(" :") != std::string::npos) {
        if (entry.find_first_of(":;") != std::string::npos) {
            throw Error("the loader cannot preload {}: move it to a path without ':' or ';'", entry);
        }
        const std::string earlier = environment_value("LD_LIBRARY_PATH");
        setenv("LD_LIBRARY_PATH",
               (earlier + (earlier.empty() ? "" : ":") + library.parent_path().string()).c_str(), 1);
        entry = library.filename();
    }
    const std::string others = environment_value("LD_PRELOAD");
    setenv("LD_PRELOAD", (others.empty() ? entry : entry + ":" + others).c_str(), 1);
}

// The library would find this out only at its first snapshot, which may be hours away and the only one.
void warn_if_unwritable(const fs::path& directory) {
    std::error_code unknown;
    fs::path existing = fs::absolute(directory, unknown);
    while (!exists(existing, unknown) && !unknown && existing.has_relative_path())
        existing = existing.parent_path();
    if (access((existing / ".").c_str(), W_OK | X_OK) == 0) return;
    tell_user(fmt::format("snapshots cannot be written in {}: {}; choose another directory with --dir",
                          directory.string(), std::strerror(errno)));
}

std::vector<std::string> with_agents(std::vector<std::string> command, const fs::path& program,
                                     const fs::path& library) {
    Launch launch{program, {}, library.parent_path(), std::move(command)};
    if (const auto file = ElfFile::open(program)) {
        for (const auto& name : file->needed_libraries()) launch.needed_libraries.emplace_back(name);
    }
    for (const HostedRuntime* runtime : hosted_runtimes()) runtime->add_agent(launch);
    return launch.command;
}

}  // namespace

void launch(std::vector<std::string> command, const std::map<std::string, std::string>& settings) {
    const fs::path library = find_companion("libmi.so");
    const std::string program = find_program(command[0]);
    const std::optional<Obstacle> obstacle = find_obstacle(program, library);
    if (!obstacle || obstacle->preload_anyway) preload(library);
    if (!obstacle) command = with_agents(std::move(command), program, library);
    for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
    // Only the library can tell whether a linked allocator has to serve the heap.
    setenv("MI_WARN", "1", 0);

    const std::string directory = environment_value("MI_DIR");
    warn_if_unwritable(directory.empty() ? "." : directory);
    if (obstacle) {
        tell_user(fmt::format("the heap of {} cannot be seen: {}", command[0], obstacle->reason));
    } else if (isatty(STDERR_FILENO) != 0 && access(program.c_str(), X_OK) == 0) {
        tell_user(fmt::format("profiling {0} as pid {1}; to take a snapshot: mi snapshot {1}",
                              base_name(program), getpid()));
    }
    std::vector<char*> arguments(command.size() + 1);
    for (size_t i = 0; i < command.size(); i++) arguments[i] = const_cast<char*>(command[i].c_str());
    execvp(command[0].c_str(), arguments.data());
    throw Error("cannot run {}: {}", command[0], std::strerror(errno));
}

}  // namespace mi
