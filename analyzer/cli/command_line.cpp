#include <CLI/CLI.hpp>

#include <filesystem>

#include "cli/request.h"
#include "control/setting_values.h"
#include "heap/selectors.h"
#include "libraries/description.h"
#include "outputs/exports/export.h"
#include "support/error.h"
#include "support/text.h"

namespace mi {
namespace {

constexpr const char* selector_help =
    "Selectors form one set, and names may hold *:\n"
    "  0xADDRESS       the object that holds this address\n"
    "  root:NAME       a variable or a field of one, or 'root:thread TID'\n"
    "                  with contents, also 'root:g_tenants[\"acme\"]'\n"
    "  type:NAME       the objects of a type\n"
    "  site:FUNCTION   the objects with this function anywhere in their allocation stack\n"
    "  module:NAME     the objects allocated by this executable or library\n"
    "  kind:KIND       what a runtime has declared as object, data, table, string or box\n"
    "  tier:NAME       what a runtime has put on this tier\n\n";

constexpr const char* with_data_help = "Include the program's data; the file is then as secret as a core";

using ValueParser = std::optional<uint64_t> (*)(std::string_view);

CLI::Validator accepted_by(ValueParser parse, const std::string& expected) {
    return {
        [=](const std::string& value) { return parse(value) ? "" : "'" + value + "' is not " + expected; },
        ""};
}

CLI::Validator existing_directory() { return CLI::Validator(CLI::ExistingDirectory).description(""); }

std::optional<uint64_t> parse_positive(std::string_view text) {
    const auto number = parse_number(text);
    return number && !text.starts_with('0') ? number : std::nullopt;  // CLI11 would read 010 as octal
}

std::optional<uint64_t> parse_port(std::string_view text) {
    const auto number = parse_positive(text);
    return number <= UINT16_MAX ? number : std::nullopt;
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "mi " MI_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer(
            "Example:\n  mi run -- ./app &\n  mi summary \"$(mi snapshot $!)\"\n\n"
            "`mi COMMAND --help` tells more. The status is 0 when done, 1 if a rule fails, and else 2.");
        add_run();
        add_snapshot();
        add_import();
        add_store_commands();
        add_analyses();
        add_comparisons();
        add_explore();
        add_writers();
        for (const char* name : {"summary", "cycles", "leaks", "waste", "check"})
            app_.get_subcommand(name)
                ->add_option("MORE", request_.files, "Snapshots of other processes, to join")
                ->type_name("");
    }

    Request parse(std::vector<std::string> arguments) {
        if (arguments.empty()) throw Error("no command given; `mi --help` lists them");
        const std::string name = arguments[0];
        if (name == "help") return parse({arguments.size() > 1 ? arguments[1] : "--help", "--help"});
        check_command(name);
        std::vector<std::string> after_dashes;
        if (const auto dashes = std::ranges::find(arguments, "--");
            name == "run" && dashes != arguments.end()) {
            after_dashes.assign(dashes, arguments.end());
            arguments.erase(dashes, arguments.end());
        }
        try {
            std::ranges::reverse(arguments);  // as CLI11 wants them
            app_.parse(arguments);
        } catch (const CLI::CallForHelp&) {
            request_.text = app_.help();
        } catch (const CLI::CallForVersion& version) {
            request_.text = version.what() + std::string("\n");
        } catch (const CLI::ParseError& error) {
            throw Error("{}; see `mi {}--help`", error.what(), name.starts_with('-') ? "" : name + " ");
        }
        if (!request_.text.empty()) request_.command = Command::print;
        if (request_.command == Command::run) set_program(after_dashes);
        if (!request_.file.empty()) join_further_files();
        return request_;
    }

private:
    void check_command(const std::string& name) {
        if (name == "-h" || name == "--help" || name == "--version" || std::ranges::count(names_, name) > 0)
            return;
        const std::vector<std::string> near = near_names(name, names_);
        std::error_code unreadable;
        std::string advice = near.empty() ? "`mi --help` lists them" : "did you mean `mi " + near[0] + "`?";
        if (std::filesystem::is_regular_file(name, unreadable))
            advice = "try `mi summary " + shell_quoted(name) + "`";
        throw Error("'{}' is not a command; {}", name, advice);
    }

    void join_further_files() {
        std::erase_if(request_.selectors, [this](const std::string& word) {
            std::error_code unreadable;
            const bool is_file = !is_selector(word) && (std::filesystem::exists(word, unreadable) ||
                                                        word.find(".xml") != std::string::npos);
            if (is_file) request_.files.push_back(word);
            return is_file;
        });
        for (const std::string& file : std::exchange(request_.files, {})) request_.file += "," + file;
        const bool needs_selector = request_.command >= Command::size && request_.command <= Command::show;
        if (needs_selector && request_.selectors.empty()) throw Error("SELECTOR is required");
    }

    // The program starts at the first word that is no option of ours. A "--" after that is its own.
    void set_program(const std::vector<std::string>& after_dashes) {
        std::vector<std::string>& program = request_.program = app_.get_subcommand("run")->remaining();
        if (!program.empty() && program[0].starts_with('-'))
            throw Error("unknown option {}; see `mi run --help`", program[0]);
        const bool drops_dashes = program.empty() && !after_dashes.empty();
        program.insert(program.end(), after_dashes.begin() + (drops_dashes ? 1 : 0), after_dashes.end());
        if (program.empty())
            throw Error("no program to run; write `mi run [OPTIONS] -- PROGRAM [ARGUMENTS]`");
    }

    CLI::App& add(Command command, const std::string& name, const std::string& purpose,
                  const std::string& example, const std::string& notes = "") {
        names_.push_back(name);
        CLI::App& sub = *app_.add_subcommand(name, purpose);
        sub.group(command < Command::summary ? "Taking snapshots" : "Asking about a snapshot");
        sub.footer(notes + "Example:\n  mi " + name + " " + example);
        sub.preparse_callback([this, command](size_t) { request_.command = command; });
        return sub;
    }

    void add_run() {
        CLI::App& run =
            add(Command::run, "run", "Start a program with the profiler loaded",
                "--dir /var/tmp/snapshots --at-exit -- ./app --port 8080",
                "The program and its arguments follow --. It keeps mi's pid and gives the status.\n"
                "With a rule, mi waits for it and checks its heap at exit, as `mi check` does:\n"
                "  mi run --max-leaked 0 -- ./unit_tests\n\n");
        run.prefix_command();
        const auto setting = [&](const char* option, const char* variable, const char* type,
                                 const char* help) {
            const auto store = [this, variable](const std::string& value) {
                request_.settings[variable] = value;
            };
            return run.add_option_function<std::string>(option, store, help)->type_name(type);
        };
        setting("--dir", "MI_DIR", "DIR", "Where snapshots go; created if missing (default: here)");
        setting("--signal", "MI_SIGNAL", "NAME", "The signal that takes one, or none (default: USR1)")
            ->check(accepted_by(control::parse_signal, "a usable signal, such as USR2, RTMIN+3 or none"));
        run.add_flag_callback(
            "--at-exit", [this] { request_.settings["MI_AT_EXIT"] = "1"; }, "Take one at exit");
        run.add_flag_callback(
            "--at-peak", [this] { request_.settings["MI_AT_PEAK"] = "1"; },
            "Take one at each new peak, and keep the highest");
        run.add_flag_callback(
            "--contents", [this] { request_.settings["MI_CONTENTS"] = "1"; }, with_data_help);
        setting("--at-limit", "MI_AT_LIMIT", "SHARE",
                "Take one when this much of the memory limit is used, such as 80%")
            ->check(accepted_by(control::parse_limit_percent, "a share from 1% to 100%, such as 80%"));
        setting("--every", "MI_EVERY", "TIME", "Take one at each interval, such as 30s")
            ->check(accepted_by(
                control::parse_interval_ms,
                fmt::format("a time of {}ms or more, such as 30s or 5m", control::min_interval_ms)));
        setting("--growth", "MI_GROWTH", "SIZE",
                "Take one each time the heap's peak grows by this, such as 256M")
            ->check(accepted_by(control::parse_growth, "a size of 1K or more, such as 256M"));
        setting("--keep", "MI_KEEP", "N", "Keep only the process's newest N (default: all)")
            ->check(
                accepted_by(control::parse_keep, fmt::format("a number from 1 to {}", control::max_keep)));
        setting("--compress", "MI_COMPRESS", "zstd|none", "Write .xml.zst (default: none)")
            ->check(accepted_by(control::parse_compression, "zstd or none"));
        add_rules(run);
    }

    void add_snapshot() {
        CLI::App& snapshot = add(Command::snapshot, "snapshot",
                                 "Take one of a running process, wait, and print its path", "--attach 4711");
        snapshot
            .add_option("PID", request_.pid, "A process that has loaded libmi.so, unless --attach is given")
            ->required()
            ->type_name("")
            ->check(accepted_by(parse_positive, "a process id"));
        CLI::Option* attach = snapshot.add_flag("--attach", request_.attach,
                                                "Read a process without libmi.so, as a debugger would");
        snapshot
            .add_option("-o,--output", request_.output,
                        "The file, with --attach (default: a new one in $MI_DIR, or here)")
            ->type_name("OUT")
            ->needs(attach);
        add_contents(snapshot, with_data_help);
        add_duration(snapshot, "--timeout", request_.timeout, "How long to wait");
    }

    void add_import() {
        CLI::App& import =
            add(Command::import_core, "import", "Make one from a core file", "core.4711 -o app.xml");
        import
            .add_option("CORE", request_.core,
                        "From the kernel, gcore or systemd-coredump, plain or packed; - for standard input")
            ->required()
            ->type_name("");
        add_output(import, "The snapshot; compressed if it ends in .zst");
        add_contents(import, with_data_help);
        add_sysroot(import);
    }

    void add_store_commands() {
        CLI::App& list = add(Command::list, "list", "List stored snapshots", "/var/tmp/snapshots");
        CLI::App& prune = add(Command::prune, "prune", "Delete old snapshots, and nothing else",
                              "/var/tmp/snapshots --older-than 7d --dry-run");
        for (CLI::App* sub : {&list, &prune}) {
            sub->add_option("DIR", request_.directory, "The directory (default: $MI_DIR, or else here)")
                ->type_name("");
            add_json(*sub);
        }
        add_limit(list, "Files to list, the newest");
        add_duration(prune, "--older-than", request_.older_than, "The age from which a snapshot is deleted");
        prune.add_flag("--dry-run", request_.dry_run, "Only tell what would be deleted");
    }

    void add_analyses() {
        add_limit(
            analysis(Command::summary, "summary", "Where the process's memory is, and the top holders", ""),
            "Holders to list");

        CLI::App& top =
            analysis(Command::top, "top", "Rank holders, objects, types, sites, modules, kinds or tiers",
                     " root:g_cache --by site", selector_help);
        add_selectors(top, "Rank only these objects, and what these roots hold");
        add_choice(top, "--by", request_.by, {"root", "object", "type", "site", "module", "kind", "tier"},
                   "What to rank (default: root)");
        add_repeatable(top, "--field", request_.fields, "NAME", "Group by this field's value; needs contents")
            ->expected(1)
            ->excludes("--by");
        top.add_flag("--roots", request_.all_roots, "List all the roots of each joint holder");
        add_limit(top, "Rows to list");

        CLI::App& tree = analysis(Command::tree, "tree", "What retains what, with like objects folded",
                                  " root:g_cache", selector_help);
        add_selectors(tree, "Start at these");
        add_limit(tree, "Rows to list");

        CLI::App& size = analysis(Command::size, "size", "What would be freed if these were dropped",
                                  " root:g_left root:g_right", selector_help);
        add_selectors(size, "What to drop")->required();

        CLI::App& why = analysis(Command::why, "why", "A shortest path from each root that holds these",
                                 " type:Account", selector_help);
        add_selectors(why, "What to explain")->required();
        add_limit(why, "Paths to list");

        CLI::App& show =
            analysis(Command::show, "show", "One object: its sizes, values, stack, and references in and out",
                     " 0x7f3a10008000", selector_help);
        add_selectors(show, "The object; of several, the one that retains most")->required();
        add_limit(show, "References to list in each direction, and elements of each container");

        add_limit(
            analysis(Command::cycles, "cycles", "Groups of objects that point at each other", " --limit 5"),
            "Rows to list");
        CLI::App& leaks = analysis(Command::leaks, "leaks", "Objects that no root reaches, with their stacks",
                                   " --suppressions lsan.supp");
        add_limit(leaks, "Rows to list");
        add_suppressions(leaks);
        add_limit(analysis(Command::waste, "waste", "What could be saved, where, and how", " --limit 20"),
                  "Rows to list");
        analysis(Command::layout, "layout", "A type's fields and holes, times its instances", " Account")
            .add_option("TYPE", request_.type,
                        "A structure or class, as in source code; none for a runtime's whole heap")
            ->type_name("");

        CLI::App& tiers =
            analysis(Command::tiers, "tiers", "References, islands and calls that cross a runtime's tiers",
                     " mi-app-4712-0001.xml type:Order", selector_help);
        add_selectors(tiers, "Count the crossings of a search from these");
        add_limit(tiers, "Rows of each list");
    }

    void add_comparisons() {
        add_limit(analysis(Command::history, "history",
                           "The peak, the busiest sites, and the holders' ages and trends", ""),
                  "Rows of each list");

        CLI::App& diff = add(Command::diff, "diff", "What grew; with more than two snapshots, the trend",
                             "mi-app-4711-0001.xml mi-app-4711-0002.xml --by type");
        add_files(diff, "Two snapshots or more, oldest first");
        add_json(diff);
        add_heap_options(diff);
        add_choice(diff, "--by", request_.by, {"root", "type", "site"}, "What a row is (default: root)");
        add_limit(diff, "Rows to list");

        CLI::App& check = analysis(Command::check, "check", "Fail with status 1 if a snapshot breaks a rule",
                                   " --max-leaked 0 --max-retained root:g_cache=100M", selector_help);
        add_rules(check);
        add_limit(check, "Leaks to list");
    }

    void add_explore() {
        CLI::App& explore = add(Command::explore, "explore", "Browse the whole heap, down to single objects",
                                "mi-app-4711-0001.xml mi-app-4711-0002.xml",
                                "It prints the page's address, and serves it on 127.0.0.1 until Ctrl-C.\n\n");
        add_files(explore, "A snapshot, or several to show growth, oldest first");
        explore.add_flag("--no-browser", request_.no_browser, "Do not open a browser");
        explore.add_option("--port", request_.port, "The port to listen on (default: a free one)")
            ->type_name("N")
            ->check(accepted_by(parse_port, "a port from 1 to 65535"));
        add_heap_options(explore);
    }

    void add_writers() {
        CLI::App& report =
            add(Command::report, "report", "Write one page to explore and share, which works offline",
                "mi-app-4711-0001.xml mi-app-4711-0002.xml -o app.html");
        add_files(report, "A snapshot, or several to show growth, oldest first");
        add_output(report, "The HTML file");
        add_contents(report, "Include keys and values, if the snapshot has contents");
        add_heap_options(report);

        CLI::App& exported =
            analysis(Command::export_heap, "export", "Write a file for pprof, DevTools, SQLite or Graphviz",
                     " --format pprof --by path -o heap.pb.gz", selector_help);
        add_selectors(exported, "Only what these retain; for dot, what to draw around");
        add_choice(exported, "--format", request_.format,
                   {"pprof", "heapsnapshot", "folded", "sqlite", "dot"}, "The format (required)")
            ->required();
        add_output(exported, "The file; - for standard output");
        add_choice(exported, "--by", request_.stacks_by, {"stack", "path"},
                   "A profile by allocation stack or by retaining path (default: stack, if there are any)");
        add_repeatable(exported, "--field", request_.fields, "NAME",
                       "A field whose values go into the database")
            ->needs(add_contents(exported, "Allow values, if the snapshot has contents"));
        exported.add_flag("--leaked", request_.leaked, "Include leaked objects");
        add_limit(exported, "Nodes for dot to draw", std::to_string(readable_nodes));
        exported.remove_option(exported.get_option("--json"));

        CLI::App& symbolize =
            analysis(Command::symbolize, "symbolize",
                     "Write a copy that carries its names and types, for another machine", " -o named.xml");
        add_output(symbolize, "The copy");
        add_contents(symbolize, "Keep the snapshot's contents");
        for (const char* unused : {"--json", "--every-edge"})
            symbolize.remove_option(symbolize.get_option(unused));
    }

    void add_rules(CLI::App& sub) {
        sub.add_option("--max-leaked", request_.max_leaked, "Fail if more is leaked, such as 0 or 64K")
            ->type_name("SIZE");
        add_repeatable(sub, "--max-retained", request_.max_retained, "SELECTOR=SIZE",
                       "Fail if these retain more");
        add_repeatable(sub, "--max-growth", request_.max_growth, "[SELECTOR=]LIMIT",
                       "Fail if the heap, or what these retain, grew by more: 10M or 5%");
        sub.add_option("--baseline", request_.baseline, "The snapshot that growth is measured from")
            ->type_name("FILE");
        add_suppressions(sub);
    }

    void add_suppressions(CLI::App& sub) {
        add_repeatable(sub, "--suppressions", request_.suppressions, "FILE",
                       "Leaks to leave out, in LeakSanitizer's format");
    }

    CLI::App& analysis(Command command, const std::string& name, const std::string& purpose,
                       const std::string& example, const std::string& notes = "") {
        CLI::App& sub = add(command, name, purpose, "mi-app-4711-0001.xml" + example, notes);
        sub.add_option("FILE", request_.file,
                       "A snapshot, plain or packed; - for standard input; FILE,FILE joins processes")
            ->required()
            ->type_name("");
        add_json(sub);
        add_heap_options(sub);
        return sub;
    }

    void add_heap_options(CLI::App& sub) {
        sub.add_flag("--every-edge", request_.every_edge,
                     "Count borrows, such as stack words, like any reference");
        sub.add_option_function<std::string>(
               "--types", [this](const std::string& file) { request_.description = read_description(file); },
               "A TOML file that describes your containers, pointers and fields")
            ->type_name("FILE");
        add_repeatable(sub, "--debug-dir", request_.debug_dirs, "DIR",
                       "Also look here for binaries and debug files")
            ->check(existing_directory());
        add_sysroot(sub);
    }

    CLI::Option* add_contents(CLI::App& sub, const std::string& help) {
        return sub.add_flag("--contents", request_.contents, help);
    }

    void add_sysroot(CLI::App& sub) {
        sub.add_option("--sysroot", request_.sysroot, "The root directory that the process saw")
            ->type_name("DIR")
            ->check(existing_directory());
    }

    void add_files(CLI::App& sub, const std::string& help) {
        sub.add_option("FILE", request_.files, help)->required()->type_name("");
    }

    void add_output(CLI::App& sub, const std::string& help) {
        sub.add_option("-o,--output", request_.output, help)->required()->type_name("OUT");
    }

    static CLI::Option* add_repeatable(CLI::App& sub, const std::string& option,
                                       std::vector<std::string>& values, const std::string& type,
                                       const std::string& help) {
        return sub.add_option(option, values, help)->type_name(type)->allow_extra_args(false);
    }

    static CLI::Option* add_choice(CLI::App& sub, const std::string& option, std::string& value,
                                   const std::vector<std::string>& choices, const std::string& help) {
        return sub.add_option(option, value, help)
            ->option_text(joined(choices, "|"))
            ->check(CLI::IsMember(choices));
    }

    void add_json(CLI::App& sub) {
        sub.add_flag("--json", request_.json, "Print JSON, with exact bytes and whole names");
    }

    CLI::Option* add_selectors(CLI::App& sub, const std::string& help) {
        return sub.add_option("SELECTOR", request_.selectors, help)->type_name("");
    }

    void add_limit(CLI::App& sub, const std::string& help, const std::string& usual = "one screen") {
        sub.add_option("--limit", request_.limit, help + " (default: " + usual + ")")
            ->type_name("N")
            ->check(accepted_by(parse_positive, "a number above 0"));
    }

    static void add_duration(CLI::App& sub, const std::string& option, std::string& value,
                             const std::string& help) {
        sub.add_option(option, value, help + " (default: " + value + ")")
            ->type_name("TIME")
            ->check(accepted_by(control::parse_duration_ms, "a time, such as 30s, 12h or 7d"));
    }

    CLI::App app_{"Memory Inspector tells who holds a native program's memory.", "mi"};
    std::vector<std::string> names_;
    Request request_;
};

}  // namespace

Request parse_command_line(std::vector<std::string> arguments) {
    return CommandLine().parse(std::move(arguments));
}

}  // namespace mi
