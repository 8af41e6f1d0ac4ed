#include "cli/commands.h"

#include <unistd.h>

#include <filesystem>

#include "cache/heaps/open_heap.h"
#include "capture/ordered_files.h"
#include "capture/outside_scan.h"
#include "capture/snapshot_request.h"
#include "capture/target.h"
#include "cli/gate.h"
#include "cli/presenting.h"
#include "control/setting_values.h"
#include "heap/selectors.h"
#include "outputs/explorer/server.h"
#include "outputs/exports/export.h"
#include "outputs/page/report.h"
#include "questions/top/by_value.h"
#include "snapshot/named_copy.h"
#include "snapshot/reader.h"
#include "support/error.h"
#include "support/messages.h"
#include "support/output_file.h"
#include "support/text.h"

namespace mi {
namespace {

std::unique_ptr<Heap> open(const Request& request) {
    const Command command = request.command;
    const bool needs_holders = command == Command::summary || command == Command::tree ||
                               command == Command::show || command == Command::history ||
                               (command == Command::top && request.by == "root");
    return open_heap(request.file, heap_options(request), needs_holders);
}

// Answers one question about one snapshot.
class Analysis {
public:
    Analysis(const Request& request, Style style)
        : request_(request),
          style_(style),
          suppressions_(read_suppressions(request.suppressions)),
          opened_(open(request)),
          names_(heap_),
          context_(context_of(request, request.file, find_caveats(heap_))) {
        for (const std::string& note : suppressions_.notes) tell_user(note);
    }

    std::string answer() {
        switch (request_.command) {
            case Command::summary:
                return present(summarize(heap_, names_, limit(4)));
            case Command::top:
                return ranking();
            case Command::tree:
                return present(folded_tree(heap_, names_, selection_if_any(), limit(25)));
            case Command::size: {
                const Selection selected = selection();
                return present(size_of(heap_, names_, selected.nodes, nullptr, members_of(selected.shared)));
            }
            case Command::why:
                return present(why(heap_, names_, selection().reached(), limit(8)));
            case Command::show:
                return present(
                    explained([this] { return show(heap_, names_, request_.selectors, limit(4)); }));
            case Command::cycles:
                return present(find_cycles(heap_, names_, limit(20)));
            case Command::waste:
                return present(find_waste(heap_, names_, limit(10)));
            case Command::layout:
                return present(layout_of(heap_, names_, request_.type));
            case Command::tiers:
                return present(find_tiers(heap_, names_, selection_if_any(), limit(6)));
            case Command::history:
                return present(review_history(heap_, names_, limit(3)));
            case Command::export_heap:
                for (const std::string& note : context_.caveats.all_notes()) tell_user(note);
                export_heap(heap_, names_,
                            {request_.format, request_.output, request_.stacks_by, request_.leaked,
                             selection_if_any(), request_.limit, request_.fields});
                return "";
            case Command::symbolize:
                return symbolize();
            default:
                return present(find_leaks(heap_, names_, limit(6), suppressions_.patterns));
        }
    }

private:
    std::string symbolize() {
        if (heap_.snapshot().is_joined()) throw Error("symbolize takes one snapshot at a time");
        if (!std::filesystem::is_regular_file(request_.file))
            throw Error("symbolize reads {} twice, so it must be a regular file", request_.file);
        if (heap_.snapshot().has_contents()) tell_user(context_.caveats.privacy);
        std::vector<Record> records;
        heap_.symbolizer().store(records);
        heap_.types().store(records);
        write_file(request_.output, {request_.file},
                   [&](std::FILE* out) { write_named_copy(request_.file, records, request_.contents, out); });
        return "";
    }

    std::string ranking() {
        const Bits objects = objects_to_rank(heap_, selection_if_any());
        if (!request_.fields.empty())
            return present(top_by_value(heap_, names_, objects, request_.fields[0], limit(20)));
        if (request_.by == "root") {
            context_.lists_all_roots = request_.all_roots;
            const size_t most_roots = request_.json || request_.all_roots ? SIZE_MAX : 1;
            return present(top_holders(heap_, names_, objects, limit(11), most_roots));
        }
        if (request_.all_roots) throw Error("--roots lists the roots of holders, so it needs --by root");
        if (request_.by == "site" || request_.by == "module")
            heap_.snapshot().require_stacks("--by " + request_.by);
        const std::map<std::string, Grouping> groupings{
            {"object", Grouping::object}, {"type", Grouping::type}, {"site", Grouping::site},
            {"module", Grouping::module}, {"kind", Grouping::kind}, {"tier", Grouping::tier}};
        return present(top(heap_, names_, objects, groupings.at(request_.by), limit(20)));
    }

    size_t limit(size_t one_screen) const { return row_limit(request_, one_screen); }

    // The notes may be the reason why a selector matches nothing.
    template <class Select>
    std::invoke_result_t<Select> explained(Select select) const {
        try {
            return select();
        } catch (const Error&) {
            for (const std::string& note : context_.caveats.notes) tell_user(note);
            throw;
        }
    }

    Selection selection() {
        return explained([this] { return select(heap_, names_, request_.selectors); });
    }

    std::optional<Bits> selection_if_any() {
        return request_.selectors.empty() ? std::nullopt : std::optional(selection().nodes);
    }

    template <class Answer>
    std::string present(const Answer& answer) const {
        // Of a heap that cannot be seen, "no leaks" or an empty ranking would be false.
        const bool is_meaningful = context_.caveats.heap_visible || !request_.selectors.empty();
        if (is_meaningful || request_.json || request_.command == Command::summary)
            return presented(answer, request_, context_, style_);
        Screen screen(style_);
        write_caveats(context_.caveats, screen);
        return screen.text();
    }

    const Request& request_;
    Style style_;
    Suppressions suppressions_;
    const std::unique_ptr<Heap> opened_;
    Heap& heap_ = *opened_;
    Names names_;
    Context context_;
};

std::chrono::milliseconds duration_of(const std::string& checked_text) {
    return std::chrono::milliseconds(control::parse_duration_ms(checked_text).value_or(0));
}

std::string compare(const Request& request, Style style) {
    if (request.files.size() < 2) throw Error("diff needs two snapshots or more; write `mi diff OLD NEW`");
    OrderedFiles ordered(request.files);
    const DiffGrouping grouping = request.by == "root"   ? DiffGrouping::root
                                  : request.by == "type" ? DiffGrouping::type
                                                         : DiffGrouping::site;
    const auto heap_at = [&](size_t index) {
        const std::unique_ptr<SnapshotFile> piped = ordered.take_piped(index);
        return piped ? analysed(std::move(*piped), heap_options(request))
                     : open_heap(ordered.file(index), heap_options(request), true);
    };
    const Diff answer = diff(ordered.size(), heap_at,
                             {grouping, ordered.is_one_run(), row_limit(request, 5), row_limit(request, 7)});
    Context context = context_of(request, ordered.file(ordered.size() - 1), answer.caveats);
    for (const std::string& note : ordered.notes()) context.caveats.notes.push_back(note);
    return presented(answer, request, context, style);
}

std::vector<std::string> oldest_first(std::vector<std::string> files) {
    // A pipe cannot be looked into beforehand.
    if (std::ranges::any_of(files, is_piped)) return files;
    const OrderedFiles ordered(files);
    for (const std::string& note : ordered.notes()) tell_user(note);
    files.resize(ordered.size());
    for (size_t index = 0; index < files.size(); index++) files[index] = ordered.file(index);
    return files;
}

void report(const Request& request) {
    std::vector<std::string> inputs;
    for (const std::string& path : request.files)
        std::ranges::copy(files_in(path), std::back_inserter(inputs));
    const std::vector<std::string> files = oldest_first(request.files);
    write_file(request.output, inputs,
               [&](std::FILE* out) { write_report(files, heap_options(request), out); });
}

std::string store_directory(const Request& request) {
    if (!request.directory.empty()) return request.directory;
    const char* configured = std::getenv("MI_DIR");
    return configured != nullptr && *configured != '\0' ? configured : ".";
}

// The library, where it is loaded, knows more.
std::string take_snapshot(const Request& request) {
    check_is_process(request.pid);
    if (request.attach && !has_loaded_library(request.pid))
        return attach_and_snapshot(request.pid, store_directory(request), request.output,
                                   duration_of(request.timeout), request.contents);
    if (!request.output.empty())
        throw Error("process {} has loaded libmi.so, which writes to its own MI_DIR; leave out --output",
                    request.pid);
    std::string path = request_snapshot(request.pid, duration_of(request.timeout), request.contents);
    if (request.contents && access(path.c_str(), R_OK) == 0 && !peek_process(path).has_contents)
        throw Error("{} has no contents, since process {} runs an older libmi.so", path, request.pid);
    return path;
}

template <class Answer>
std::string present_files(const Answer& answer, const Request& request, Style style) {
    if (request.json) return json_text(json_of(answer));
    Screen screen(style);
    write_text(answer, screen);
    return screen.text();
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

Reply execute(const Request& request, Style style) {
    switch (request.command) {
        case Command::print:
            return {request.text};
        case Command::run:
            return run_program(request);
        case Command::snapshot:
            return {take_snapshot(request) + '\n'};
        case Command::import_core:
            import_core(request.core, request.output, request.sysroot, request.contents);
            return {};
        case Command::list:
            return {list(request, style)};
        case Command::prune:
            return {prune(request, style)};
        case Command::diff:
            return {compare(request, style)};
        case Command::report:
            report(request);
            return {};
        case Command::explore:
            explore(oldest_first(request.files), heap_options(request), {request.port, !request.no_browser});
            return {};
        case Command::check:
            return check_snapshot(request, style);
        default:
            for (const std::string& selector : request.selectors) check_selector(selector);
            return {Analysis(request, style).answer()};
    }
}

}  // namespace mi
