#include "cli/commands.h"

#include <filesystem>

#include "control/setting_values.h"
#include "heap/selectors.h"
#include "process/launch.h"
#include "process/snapshot_request.h"
#include "render/json.h"
#include "render/text.h"
#include "snapshot/named_copy.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/output_file.h"
#include "support/text.h"

namespace mi {
namespace {

// Answers one question about one snapshot.
class Analysis {
public:
    Analysis(const Request& request, Style style)
        : request_(request),
          style_(style),
          heap_(read_snapshot(request.file), {{request.debug_dirs, request.sysroot}, request.every_edge}),
          names_(heap_),
          context_{request.file, follow_up_options(), find_caveats(heap_), request.limit == 0} {}

    std::string answer() {
        switch (request_.command) {
            case Command::summary:
                return present(summarize(heap_, names_, limit(4)));
            case Command::top:
                return ranking();
            case Command::tree:
                return present(folded_tree(heap_, names_, selection_if_any(), limit(25)));
            case Command::size:
                return present(size_of(heap_, names_, selection()));
            case Command::why:
                return present(why(heap_, names_, selection(), limit(8)));
            case Command::show:
                return present(show(heap_, names_, selection(), limit(4)));
            case Command::cycles:
                return present(find_cycles(heap_, names_, limit(20)));
            case Command::waste:
                return present(find_waste(heap_, names_, limit(10)));
            case Command::layout:
                return present(layout_of(heap_, request_.type));
            case Command::symbolize:
                return symbolize();
            default:
                return present(find_leaks(heap_, names_, limit(6)));
        }
    }

private:
    std::string symbolize() {
        if (!std::filesystem::is_regular_file(request_.file))
            throw Error("symbolize reads {} twice, so it must be a regular file", request_.file);
        std::vector<Record> records;
        heap_.symbolizer().store(records);
        heap_.types().store(records);
        write_file(request_.output, {request_.file},
                   [&](std::FILE* out) { write_named_copy(request_.file, records, out); });
        return "";
    }

    std::string ranking() {
        const Bits objects = objects_to_rank(heap_, selection_if_any());
        if (request_.by == "root") return present(top_holders(heap_, names_, objects, limit(11)));
        const std::map<std::string, Grouping> groupings{{"object", Grouping::object},
                                                        {"type", Grouping::type},
                                                        {"site", Grouping::site},
                                                        {"module", Grouping::module}};
        return present(top(heap_, names_, objects, groupings.at(request_.by), limit(20)));
    }

    // The rows that fill one screen depend on the command. JSON has no screen to fill.
    size_t limit(size_t one_screen) const {
        constexpr size_t json_rows = 25;
        return request_.limit > 0 ? request_.limit : request_.json ? json_rows : one_screen;
    }

    Bits selection() {
        const std::vector<std::string>& notes = context_.caveats.notes;
        try {
            return select_nodes(heap_, names_, request_.selectors);
        } catch (const Error&) {
            for (const std::string& note : notes) tell_user(note);  // they may be the reason
            throw;
        }
    }

    std::optional<Bits> selection_if_any() {
        return request_.selectors.empty() ? std::nullopt : std::optional(selection());
    }

    std::vector<std::string> follow_up_options() const {
        std::vector<std::string> words;
        if (request_.every_edge) words.emplace_back("--every-edge");
        if (!request_.sysroot.empty()) words.insert(words.end(), {"--sysroot", request_.sysroot});
        for (const std::string& dir : request_.debug_dirs) words.insert(words.end(), {"--debug-dir", dir});
        return words;
    }

    template <class Answer>
    std::string present(const Answer& answer) const {
        if (request_.json) return json_text(answer, context_.caveats);
        Page page(style_);
        write_caveats(context_.caveats, page);
        // Of a heap that cannot be seen, "no leaks" or an empty ranking would be false.
        const bool is_meaningful = context_.caveats.heap_visible || !request_.selectors.empty();
        if (is_meaningful || request_.command == Command::summary) write_text(answer, context_, page);
        return page.text();
    }

    const Request& request_;
    Style style_;
    Heap heap_;
    Names names_;
    Context context_;
};

std::chrono::milliseconds duration_of(const std::string& checked_text) {
    return std::chrono::milliseconds(control::parse_duration_ms(checked_text).value_or(0));
}

[[noreturn]] void run(const Request& request) {
    std::map<std::string, std::string> settings = request.settings;
    // The program's children may start in other directories.
    if (const auto dir = settings.find("MI_DIR"); dir != settings.end()) {
        if (dir->second.empty()) throw Error("--dir is empty");
        dir->second = std::filesystem::absolute(dir->second);
    }
    launch(request.program, settings);
}

std::string store_directory(const Request& request) {
    if (!request.directory.empty()) return request.directory;
    const char* configured = std::getenv("MI_DIR");
    return configured != nullptr && *configured != '\0' ? configured : ".";
}

template <class Answer>
std::string present_files(const Answer& answer, const Request& request, Style style) {
    if (request.json) return json_text(answer);
    Page page(style);
    write_text(answer, page);
    return page.text();
}

std::string list(const Request& request, Style style) {
    const size_t limit = request.limit > 0 ? request.limit : request.json ? SIZE_MAX : 20;
    return present_files(list_snapshots(store_directory(request), limit), request, style);
}

std::string prune(const Request& request, Style style) {
    const Pruned pruned =
        prune_snapshots(store_directory(request), duration_of(request.older_than), request.dry_run);
    if (pruned.failures.empty()) return present_files(pruned, request, style);
    throw Error("{}; deleted {}, and failed on {}", pruned.failures[0],
                counted(pruned.deleted.count, "snapshot"), pruned.failures.size());
}

}  // namespace

std::string execute(const Request& request, Style style) {
    switch (request.command) {
        case Command::print:
            return request.text;
        case Command::run:
            run(request);
        case Command::snapshot:
            return request_snapshot(request.pid, duration_of(request.timeout)) + '\n';
        case Command::list:
            return list(request, style);
        case Command::prune:
            return prune(request, style);
        default:
            for (const std::string& selector : request.selectors) check_selector(selector);
            return Analysis(request, style).answer();
    }
}

}  // namespace mi
