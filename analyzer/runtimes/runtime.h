// What the analyzer knows about particular language runtimes. The rest of the analyzer gets it from here, and
// names no runtime itself.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mi {

// A program that `mi run` is about to start.
struct Launch {
    std::filesystem::path program;
    std::vector<std::string> needed_libraries;
    std::filesystem::path library_folder;  // where libmi.so lies
    std::vector<std::string> command;
};

// A runtime for which the profiler has an agent: a library that runs inside it and declares its objects
// through the hooks. To add one, define it in a file of its own and list it in runtime.cpp.
struct HostedRuntime {
    // How the paths of the runtime's own modules, and of the agent, end.
    std::span<const std::string_view> module_suffixes;
    // Name patterns of its wrappers around malloc, which are skipped when looking for an allocation site.
    std::span<const std::string_view> allocation_wrappers;
    // Once the agent has declared the objects, all the runtime's own variables form one root with this name.
    std::string_view root_name;
    std::string_view without_agent;  // the note to show if the agent has declared nothing
    std::string_view exit_label;  // the label of the agent's snapshot at exit, before the heap is torn down
    // Changes the command so that it loads the agent, if the program is this runtime.
    void (*add_agent)(Launch& launch);
};

std::span<const HostedRuntime* const> hosted_runtimes();

// The runtime that the module belongs to, or null.
const HostedRuntime* hosted_runtime_in(std::string_view module_path);

// A runtime without an agent that counts references, and links its objects in lists or allocates them from
// pools. An object whose count never reaches zero stays reachable that way, so its leak cannot be detected.
struct OpaqueRuntime {
    std::string_view name;
    // Name patterns: the runtime is present if a matching variable in a matching module is a root.
    // `variables` should match many, since any single one may be null by the time the program exits.
    std::string_view module, variables;
};

inline constexpr OpaqueRuntime known_opaque_runtimes[] = {
    {"CPython", "*", "_Py*"}, {"Perl", "*perl*", "PL_*"}, {"PHP", "*php*", "*_globals"}};

}  // namespace mi
