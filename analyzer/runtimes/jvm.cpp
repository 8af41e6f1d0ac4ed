// The Java virtual machine. Its agent is in preload/jvm.
#include <algorithm>
#include <cstdlib>

#include "jvm/exit_label.h"
#include "runtimes/runtime.h"
#include "support/messages.h"

namespace mi {
namespace {

constexpr std::string_view jvm_modules[] = {"/libjvm.so", "/libmi-jvm.so"};
constexpr std::string_view hotspots_wrappers[] = {"os::malloc",           "os::realloc",
                                                  "os::strdup*",          "AllocateHeap",
                                                  "ReallocateHeap",       "NMTPreInitAllocation::*",
                                                  "ChunkPool::allocate*", "Arena::grow"};

bool names_java_agent(std::string_view text) {
    return text.find("-agent") != std::string_view::npos && text.find("mi-jvm") != std::string_view::npos;
}

bool has_java_agent(const std::vector<std::string>& command) {
    for (const char* variable : {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"}) {
        if (const char* options = std::getenv(variable); options != nullptr && names_java_agent(options))
            return true;
    }
    return std::ranges::any_of(command, names_java_agent);
}

void add_java_agent(Launch& launch) {
    std::error_code unreadable;
    const bool is_java =
        launch.program.filename() == "java" || canonical(launch.program, unreadable).filename() == "java";
    // javac, jshell and the JDK's other tools pass options that start with -J on to their JVM.
    const bool is_jdk_tool = std::ranges::count(launch.needed_libraries, "libjli.so") != 0;
    if ((!is_java && !is_jdk_tool) || has_java_agent(launch.command)) return;

    const std::filesystem::path agent = launch.library_folder / "libmi-jvm.so";
    if (!exists(agent))
        return tell_user(
            "libmi-jvm.so was not built, so the Java heap will be one mapping; build with a JDK installed");
    // The JVM takes what follows a "=" for the agent's options.
    if (agent.string().find('=') != std::string::npos)
        return tell_user("java cannot load " + agent.string() + ": its path has a '='");
    // It goes first, since the JVM's options end at the main class.
    launch.command.insert(launch.command.begin() + 1,
                          (is_java ? "-agentpath:" : "-J-agentpath:") + agent.string());
}

}  // namespace

extern constexpr HostedRuntime jvm{
    .module_suffixes = jvm_modules,
    .allocation_wrappers = hotspots_wrappers,
    .root_name = "the JVM itself",
    .without_agent =
        "The Java heap is only a mapping here. For its objects, start java with `mi run`, or put "
        "-agentpath:PATH/libmi-jvm.so in JAVA_TOOL_OPTIONS, and wait until it has started.",
    .exit_label = jvm_agent::exit_label,
    .add_agent = add_java_agent,
};

}  // namespace mi
