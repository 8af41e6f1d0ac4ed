#include "process/launch.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "process/companions.h"
#include "process/obstacles.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/text.h"
#include "symbols/elf_file.h"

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

// After the launcher's name, since its options end at the main class.
void add_java_agent(const fs::path& program, const fs::path& library, std::vector<std::string>& command) {
    std::error_code unreadable;
    const fs::path real = fs::canonical(program, unreadable);
    const bool is_java = program.filename() == "java" || real.filename() == "java";
    // javac, jshell and the JDK's other tools pass options that start with -J on to their JVM.
    const auto file = is_java ? nullptr : ElfFile::open(real);
    if (!is_java && (!file || std::ranges::count(file->needed_libraries(), "libjli.so") == 0)) return;
    const auto names_agent = [](const std::string& text) {
        return text.find("-agent") != std::string::npos && text.find("mi-jvm") != std::string::npos;
    };
    if (std::ranges::any_of(command, names_agent) || names_agent(environment_value("JAVA_TOOL_OPTIONS")) ||
        names_agent(environment_value("JDK_JAVA_OPTIONS")))
        return;
    const fs::path agent = library.parent_path() / "libmi-jvm.so";
    if (!fs::exists(agent))
        return tell_user(
            "libmi-jvm.so was not built, so the Java heap will be one mapping; build with a JDK installed");
    // The JVM takes what follows a "=" for the agent's options.
    if (agent.string().find('=') != std::string::npos)
        return tell_user("java cannot load " + agent.string() + ": its path has a '='");
    command.insert(command.begin() + 1, (is_java ? "-agentpath:" : "-J-agentpath:") + agent.string());
}

}  // namespace

void launch(std::vector<std::string> command, const std::map<std::string, std::string>& settings) {
    const fs::path library = find_companion("libmi.so");
    const std::string program = find_program(command[0]);
    const std::optional<Obstacle> obstacle = find_obstacle(program, library);
    if (!obstacle || obstacle->preload_anyway) preload(library);
    if (!obstacle) add_java_agent(program, library, command);
    for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
    // Only the library can tell whether a linked allocator has to serve the heap.
    setenv("MI_WARN", "1", 0);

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
