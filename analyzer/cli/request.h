#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace mi {

struct Description;

enum class Command : uint8_t {
    print,
    run,
    snapshot,
    import_core,
    list,
    prune,
    summary,
    top,
    tree,
    size,
    why,
    show,
    cycles,
    leaks,
    waste,
    layout,
    tiers,
    history,
    diff,
    check,
    report,
    explore,
    export_heap,
    symbolize
};

// What a command line asks for. Each command reads the fields that it has options for.
struct Request {
    Command command = Command::print;
    std::string text;  // to print: help or the version

    bool json = false;
    size_t limit = 0;  // 0 for the command's default

    std::string file;
    std::vector<std::string> files;  // for a command that takes several
    std::vector<std::string> selectors;
    std::string type;
    std::string output;
    std::string by = "root";
    bool all_roots = false;
    bool every_edge = false;
    bool contents = false;
    std::vector<std::string> fields;
    std::vector<std::string> debug_dirs;
    std::string sysroot;
    std::shared_ptr<const Description> description;  // of --types

    uint16_t port = 0;  // 0 for any free one
    bool no_browser = false;

    std::string format;
    std::string stacks_by;  // empty for the default
    bool leaked = false;

    std::optional<std::string> max_leaked;
    std::vector<std::string> max_retained;
    std::vector<std::string> max_growth;
    std::string baseline;
    std::vector<std::string> suppressions;

    std::vector<std::string> program;
    std::map<std::string, std::string> settings;  // by environment variable

    int pid = 0;
    bool attach = false;
    std::string core;
    std::string timeout = "10m";

    std::string directory;
    std::string older_than = "4w";
    bool dry_run = false;
};

// `arguments` are those after the program's name. Throws an Error for wrong usage.
Request parse_command_line(std::vector<std::string> arguments);

}  // namespace mi
