#include "questions/leaks/suppressions.h"

#include <cstring>
#include <fstream>
#include <map>

#include "support/error.h"
#include "support/text.h"
#include "symbols/elf/plumbing.h"
#include "symbols/elf/source_names.h"

namespace mi {
namespace {

std::string_view trimmed(std::string_view line) {
    constexpr const char* blanks = " \t\r";
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    return line.substr(0, line.find_last_not_of(blanks) + 1);
}

void read_file(const std::string& file, Suppressions& found) {
    std::ifstream in(file, std::ios::binary);
    size_t number = 0, skipped = 0, first_skipped = 0;
    for (std::string whole; std::getline(in, whole);) {
        number++;
        if (whole.find('\0') != std::string::npos) throw Error("{}: it is not UTF-8 text", file);
        const std::string_view line = trimmed(whole);
        if (line.find('\r') != std::string::npos) throw Error("{}: its lines must end in LF or CRLF", file);
        if (line.empty() || line.starts_with('#')) continue;
        const size_t colon = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-");
        const std::string_view pattern = colon < line.size() ? trimmed(line.substr(colon + 1)) : "";
        if (colon == 0 || pattern.empty() || line[colon] != ':' || pattern.starts_with(':'))
            throw Error("{}:{}: expected leak:PATTERN, or a comment after #", file, number);
        if (line.starts_with("leak:")) {
            found.patterns.emplace_back(pattern);
        } else if (skipped++ == 0) {
            first_skipped = number;
        }
    }
    if (!in.eof()) throw Error("{}: {}", file, std::strerror(errno));
    if (skipped > 0) {
        found.notes.push_back(fmt::format("{}: skipped {} of another kind than leak:, first at line {}.",
                                          file, counted(skipped, "line"), first_skipped));
    }
}

// With its parameter list, which LeakSanitizer's names have and ours do not.
std::string full_function_name(Symbolizer& symbolizer, Place place) {
    const Symbol* symbol = symbolizer.symbols(place.module, Symbol::Kind::function).covering(place.address);
    return symbol != nullptr && symbol->name.starts_with("_Z") ? demangled(std::string(symbol->name)) : "";
}

// Finds the first pattern that a stack matches.
class Matcher {
public:
    Matcher(Heap& heap, const std::vector<std::string>& patterns) : heap_(heap), patterns_(patterns) {}

    uint32_t of_stack(StackId stack) {
        const auto [known, is_new] = by_stack_.try_emplace(stack, none);
        for (; is_new && stack != 0; stack = heap_.snapshot().frames[stack].caller) {
            const StackFrame& frame = heap_.snapshot().frames[stack];
            if (frame.kind == StackFrame::Kind::code)
                known->second = std::min(known->second, of_place(frame.place));
        }
        return known->second;
    }

private:
    uint32_t of_place(Place place) {
        const auto [known, is_new] = by_place_.try_emplace({place.module, place.address}, none);
        if (!is_new) return known->second;
        Symbolizer& symbolizer = heap_.symbolizer();
        const std::string& module = heap_.snapshot().modules[place.module].path;
        std::vector<std::string> names{module, full_function_name(symbolizer, place)};
        for (const SourceFrame& frame : is_runtime_module(module) ? std::vector{symbolizer.function_at(place)}
                                                                  : symbolizer.frames_at(place))
            names.insert(names.end(), {frame.function, frame.file});
        for (uint32_t index = 0; index < patterns_.size(); index++) {
            const auto matches = [&](const std::string& name) {
                return matches_suppression(patterns_[index], name);
            };
            if (std::ranges::any_of(names, matches)) return known->second = index;
        }
        return none;
    }

    Heap& heap_;
    const std::vector<std::string>& patterns_;
    std::unordered_map<StackId, uint32_t> by_stack_;
    std::map<std::pair<ModuleId, uint64_t>, uint32_t> by_place_;
};

}  // namespace

Suppressions read_suppressions(const std::vector<std::string>& files) {
    Suppressions found;
    for (const std::string& file : files) read_file(file, found);
    return found;
}

bool matches_suppression(std::string_view pattern, std::string_view text) {
    const bool at_start = pattern.starts_with('^');
    if (at_start) pattern.remove_prefix(1);
    const size_t end = pattern.find('$');
    const std::string whole = fmt::format("{}{}{}", at_start ? "" : "*", pattern.substr(0, end),
                                          end == std::string_view::npos ? "*" : "");
    return !text.empty() && matches_pattern(whole, text);
}

std::vector<Suppressed> suppress(Heap& heap, const std::vector<std::string>& patterns, Bits& leaked) {
    if (patterns.empty()) return {};
    heap.snapshot().require_stacks("--suppressions");
    Matcher matcher(heap, patterns);
    std::vector<std::vector<Node>> matched(patterns.size());
    for (const Node block : members_of(leaked)) {
        const uint32_t index = matcher.of_stack(heap.snapshot().objects.stack[block]);
        if (index != none) matched[index].push_back(block);
    }
    std::vector<Suppressed> rows;
    for (std::vector<Node>& pending : matched) {
        Suppressed row{patterns[rows.size()], {}};
        while (!pending.empty()) {
            const Node block = pending.back();
            pending.pop_back();
            if (!leaked[block]) continue;
            leaked[block] = false;
            row.amount += heap.amount(block);
            heap.all_references().for_edges_from(block, [&](Edge edge, Node target) {
                if (heap.reasons().strength(edge) != Strength::dead) pending.push_back(target);
            });
        }
        rows.push_back(std::move(row));
    }
    return rows;
}

}  // namespace mi
