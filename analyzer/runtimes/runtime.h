// What is known of particular language runtimes. The rest of the analyzer asks here, and names none of them.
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

// A runtime with an agent, which declares its objects through the hooks.
struct HostedRuntime {
    std::span<const std::string_view> module_suffixes;      // of the paths of its own code and of the agent's
    std::span<const std::string_view> allocation_wrappers;  // patterns of functions that are no sites
    // Once the agent has described the objects, all the runtime's own variables are one root of this name.
    std::string_view root_name;
    std::string_view without_agent;  // the note for a snapshot that lacks the objects
    std::string_view exit_label;     // of the snapshot that the agent takes before the runtime's heap is gone
    // Changes the command so that it loads the agent, if the program is this runtime.
    void (*add_agent)(Launch& launch);
};

std::span<const HostedRuntime* const> hosted_runtimes();

// Null if the module belongs to none.
const HostedRuntime* hosted_runtime_in(std::string_view module_path);

// A runtime that counts references, and links its objects in lists or cuts them from pools. An object whose
// count never falls stays reachable, so its leak cannot be seen.
struct OpaqueRuntime {
    std::string_view name;
    std::string_view module, variables;  // patterns; any one variable may be null by the time of an exit
};

inline constexpr OpaqueRuntime known_opaque_runtimes[] = {
    {"CPython", "*", "_Py*"}, {"Perl", "*perl*", "PL_*"}, {"PHP", "*php*", "*_globals"}};

}  // namespace mi
