#include "cli/gate.h"

#include <cstring>
#include <filesystem>

#include "capture/launch.h"
#include "capture/supervise.h"
#include "cli/presenting.h"
#include "control/setting_values.h"
#include "heap/selectors.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/text.h"

namespace mi {
namespace {

namespace fs = std::filesystem;

std::optional<double> parse_percent(std::string_view text) {
    if (!text.ends_with('%') || std::isdigit(static_cast<unsigned char>(text[0])) == 0) return std::nullopt;
    double percent = 0;
    const auto [rest, error] = std::from_chars(text.data(), &text.back(), percent, std::chars_format::fixed);
    return error == std::errc{} && rest == &text.back() ? std::optional(percent) : std::nullopt;
}

// [SELECTOR=]LIMIT. A selector may hold = too, as in site:Cart::operator=.
Rule parse_rule(Rule::Kind kind, const std::string& text, const char* option, const char* example) {
    const size_t equals = text.rfind('=');
    const bool has_selector = equals != std::string::npos;
    const std::string limit = has_selector ? text.substr(equals + 1) : text;
    const std::optional<uint64_t> bytes = control::parse_bytes(limit);
    Rule rule{kind, has_selector ? text.substr(0, equals) : "", bytes.value_or(0),
              kind == Rule::Kind::growth ? parse_percent(limit) : std::nullopt};
    const bool selector_fits = kind == Rule::Kind::growth || has_selector == (kind == Rule::Kind::retained);
    if (!selector_fits || (!bytes && !rule.percent))
        throw Error("{}: '{}' is no limit; write one such as {}", option, text, example);
    if (has_selector) check_selector(rule.selector);
    return rule;
}

std::vector<Rule> rules_of(const Request& request) {
    std::vector<Rule> rules;
    if (request.max_leaked)
        rules.push_back(parse_rule(Rule::Kind::leaked, *request.max_leaked, "--max-leaked", "0 or 64K"));
    for (const std::string& text : request.max_retained)
        rules.push_back(parse_rule(Rule::Kind::retained, text, "--max-retained", "root:g_cache=100M"));
    for (const std::string& text : request.max_growth)
        rules.push_back(parse_rule(Rule::Kind::growth, text, "--max-growth", "10M, 5% or root:g_cache=5%"));

    // An option that silently did nothing would let a job pass.
    if (request.baseline.empty() != request.max_growth.empty())
        throw Error("--baseline and --max-growth go together, as in --baseline old.xml --max-growth 5%");
    if (!request.suppressions.empty() && !request.max_leaked)
        throw Error("--suppressions applies to leaks, so add --max-leaked 0");
    return rules;
}

// Reads all that it can before the snapshot, so that a mistake does not waste a program's run.
class Gate {
public:
    Gate(const Request& request, std::vector<Rule> rules)
        : request_(request),
          rules_(std::move(rules)),
          suppressions_(read_suppressions(request.suppressions)) {
        for (const std::string& note : suppressions_.notes) tell_user(note);
        if (request.baseline.empty()) return;
        const auto heap = analysed(read_snapshot(request.baseline), heap_options(request));
        Names names(*heap);
        baseline_ = measure_baseline(*heap, names, rules_);
    }

    Reply judge(const std::string& file, Style style) const {
        constexpr int statuses[] = {0, 2, 1};  // by Verdict
        const auto heap = analysed(read_snapshot(file), heap_options(request_));
        Names names(*heap);
        const Check answer =
            check(*heap, names, rules_, baseline_, suppressions_.patterns, row_limit(request_, 4));
        const Caveats caveats = find_caveats(*heap);
        if (answer.verdict == Verdict::unsure) {
            tell_user(caveats.heap_whole && baseline_.heap_whole
                          ? "cannot tell whether the leaks are over the limit: some are only possible"
                          : "cannot tell whether the rules hold: another allocator serves part of the heap");
        }
        return {presented(answer, request_, context_of(request_, file, caveats), style),
                statuses[static_cast<size_t>(answer.verdict)]};
    }

private:
    const Request& request_;
    std::vector<Rule> rules_;
    Suppressions suppressions_;
    Baseline baseline_;
};

// Returns the check's status. A failure here must not hide the program's own.
int check_at_exit(const Gate& gate, const Ended& ended, const std::string& program) {
    if (ended.signal != 0) {
        tell_user(
            fmt::format("{} was ended by signal {} ({})", program, ended.signal, strsignal(ended.signal)));
    } else if (ended.status != 0) {
        tell_user(fmt::format("{} ended with status {}", program, ended.status));
    }
    if (ended.snapshot.empty()) {
        const char* reason =
            ended.status != 0 ? ""
            : !ended.exit_snapshots.empty()
                ? ". Its children left some: put `mi run` inside the script, or use `mi check`"
                : ". It takes one in exit() or on return from main, but not in _exit()";
        tell_user(fmt::format("nothing was checked: {} left no snapshot at exit{}", program, reason));
        return 2;
    }
    try {
        const Reply reply = gate.judge(ended.snapshot, Style{});
        clear_progress();
        std::fputs(reply.output.c_str(), stderr);
        return reply.status;
    } catch (const Error& error) {
        tell_user(error.what());
        return 2;
    }
}

std::string new_temporary_directory() {
    std::string path = fs::absolute(fs::temp_directory_path() / "mi-XXXXXX");
    if (mkdtemp(path.data()) == nullptr) throw Error("cannot create {}: {}", path, std::strerror(errno));
    return path;
}

}  // namespace

Reply check_snapshot(const Request& request, Style style) {
    std::vector<Rule> rules = rules_of(request);
    if (rules.empty()) throw Error("no rule given; add one such as --max-leaked 0, or see `mi check --help`");
    return Gate(request, std::move(rules)).judge(request.file, style);
}

Reply run_program(const Request& request) {
    std::map<std::string, std::string> settings = request.settings;
    // The program's children may start in other directories.
    if (const auto dir = settings.find("MI_DIR"); dir != settings.end()) {
        if (dir->second.empty()) throw Error("--dir is empty");
        dir->second = fs::absolute(dir->second);
    }
    std::vector<Rule> rules = rules_of(request);
    if (rules.empty()) launch(request.program, settings);
    const Gate gate(request, std::move(rules));

    // Unless the user asked for snapshots, a run that passes leaves nothing behind.
    const char* configured = std::getenv("MI_DIR");
    std::string directory = settings.contains("MI_DIR") ? settings["MI_DIR"]
                            : configured != nullptr     ? configured
                                                        : "";
    const bool is_temporary = directory.empty() && settings.empty();
    directory = is_temporary        ? new_temporary_directory()
                : directory.empty() ? fs::current_path().string()
                                    : fs::absolute(directory).string();

    const Ended ended = supervise(request.program, settings, directory);
    const int verdict = check_at_exit(gate, ended, request.program[0]);
    if (is_temporary) {
        if (verdict == 0) {
            for (const std::string& file : ended.exit_snapshots) std::remove(file.c_str());
        }
        if (std::remove(directory.c_str()) != 0) tell_user("snapshots are kept in " + directory);
    }
    return {"", ended.status != 0 ? ended.status : verdict};
}

}  // namespace mi
