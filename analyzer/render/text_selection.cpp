// `mi size`, `mi why` and `mi show`.
#include <fmt/core.h>

#include <set>

#include "queries/growth_sentences.h"
#include "render/phrases.h"
#include "support/text.h"

namespace mi {
namespace {

using Kind = Column::Kind;

// "Account.last_receipt" or "g_rows[…]"; without a type, "block from main (app.c:7) [+24]".
std::string with_place(const std::string& name, const std::string& via, bool via_is_field) {
    if (via.empty()) return name;
    const bool is_type = name.find(" from ") == std::string::npos && !name.ends_with(')');
    if (!via_is_field || !is_type) return name + " [" + via + "]";
    return joined_path(name, via);
}

// A path that joins one above it stops there.
void add_path(const Path& path, bool from_root, std::set<Node>& printed, std::vector<Row>& rows) {
    const bool joins_later = path.like.count == 0;
    for (const Step& step : path.steps) {
        const bool is_first = &step == path.steps.data(), is_last = &step == &path.steps.back();
        std::string text = is_first ? "" : "  → ";
        if (step.count > 1) text += "chain of " + with_commas(step.count) + " x ";
        const bool known = step.address && !printed.insert(step.node).second;
        const bool stops = known && joins_later && !is_last;
        text +=
            is_last || stops ? step.name : with_place(step.name, (&step + 1)->via, (&step + 1)->via_is_field);
        if (!is_last && !stops && (&step + 1)->reason.is_from_code())
            text += " (" + (&step + 1)->reason.text() + ")";
        if (is_first && !from_root) text += ", the head of an island";
        rows.push_back(
            {{human_bytes(step.retained), address_or_blank(step.address), text + (stops ? ", as above" : "")},
             is_first ? Tone::strong : Tone::plain});
        if (stops) break;
    }
    if (path.like_threads > 0)
        rows.push_back(
            {{"", "", "  " + counted(path.like_threads, "more thread") + " hold it likewise"}, Tone::faint});
    if (path.like.count > 1) {
        rows.push_back({{"", "", "  paths like this lead to " + objects_and_bytes(path.like)}, Tone::faint});
    }
}

// Returns how many it wrote: at least one, and no more than fit in `most_rows`.
size_t write_paths(const std::vector<Path>& paths, bool from_root, size_t most_rows, Page& page) {
    std::vector<Row> rows;
    std::set<Node> printed;
    size_t written = 0;
    for (; written < paths.size(); written++) {
        const size_t before = rows.size();
        add_path(paths[written], from_root, printed, rows);
        if (written == 0 || rows.size() <= most_rows) continue;
        rows.resize(before);
        break;
    }
    page.gap();
    page.table({{"Retains"}, {"Address", Kind::text}, {"Path", Kind::name}}, rows);
    return written;
}

void write_links(const std::string& title, const Links& links, bool outgoing, Page& page) {
    page.gap();
    page.line(fmt::format("{}: {}", title, with_commas(links.count)), Tone::strong);
    std::vector<Row> rows;
    for (const Link& link : links.listed) {
        const std::string place = link.via_is_field ? link.via : "[" + link.via + "]";
        std::string text = !outgoing ? with_place(link.name, link.via, link.via_is_field)
                                     : (link.via.empty() ? "" : place + " ") + "→ " + link.name;
        if (link.length) text += ", length " + with_commas(*link.length);
        if (link.into != 0) text += fmt::format(", to byte {}", link.into);
        if (!link.ignored_as.empty()) text += ", not counted: " + link.ignored_as;
        if (link.reason && link.reason->is_from_code()) text += " (" + link.reason->text() + ")";
        rows.push_back({{"  " + address_or_blank(link.address), text,
                         outgoing && link.ignored_as != "weak" && link.ignored_as != "missing"
                             ? "retains " + human_bytes(link.retained)
                             : ""}});
    }
    page.table({{"", Kind::text}, {"", Kind::name}, {"", Kind::text}}, rows);
    write_rows_left_out(links.listed.size(), links.count, page);
}

void write_stack(const std::vector<CallFrame>& stack, Page& page) {
    constexpr size_t most_frames = 6;
    if (stack.empty()) return;
    const bool has_own = !std::ranges::all_of(stack, &CallFrame::plumbing);
    page.gap();
    page.line("Allocated by", Tone::strong);
    size_t shown = 0;
    for (const CallFrame& frame : stack) {
        if (frame.plumbing && has_own) continue;
        if (++shown <= most_frames) page.line("  " + frame.text() + (frame.inlined ? ", inlined" : ""));
    }
    if (shown > most_frames)
        page.line("  ... " + counted(shown - most_frames, "more frame") + "; see --json", Tone::faint);
}

// Deeper rows are the first to go.
void write_values(std::vector<ValueLine> lines, const Context& context, Page& page) {
    constexpr size_t one_screen = 12;
    if (lines.empty()) return;
    const size_t count = lines.size();
    for (uint32_t depth = 2; context.one_screen && depth > 0 && lines.size() > one_screen; depth--) {
        for (size_t index = lines.size(); index-- > 0 && lines.size() > one_screen;) {
            if (lines[index].depth >= depth) lines.erase(lines.begin() + static_cast<ptrdiff_t>(index));
        }
    }
    if (context.one_screen && lines.size() > one_screen) lines.resize(one_screen);
    std::vector<Row> rows(lines.size());
    std::ranges::transform(lines, rows.begin(), [](const ValueLine& line) {
        return Row{{std::string(2 + 2 * line.depth, ' ') + line.name, line.text}};
    });
    page.gap();
    page.line("Values", Tone::strong);
    page.table({{"", Kind::name}, {"", Kind::name}}, rows);
    write_rows_left_out(lines.size(), count, page);
}

void add_declared_facts(const Shown& shown, std::vector<Row>& facts) {
    const DeclaredFacts& declared = *shown.declared;
    facts.push_back(
        {{"  kind", declared.category + (declared.tier.empty() ? "" : ", on tier " + declared.tier)}});
    std::string size = counted(shown.length, "byte");
    if (shown.size.used < shown.length) size += ", " + with_commas(shown.size.used) + " used";
    if (shown.piece_bytes > 0) size += ", besides " + with_commas(shown.piece_bytes) + " of declared pieces";
    if (declared.host) size += ", a piece of " + hex_address(*declared.host);
    facts.push_back({{"  size", size}});
    if (declared.references == 0) return;
    facts.push_back(
        {{"  reference count",
          with_commas(declared.references) + " declared" +
              (declared.as_value == 0 ? ""
                                      : ", " + with_commas(declared.as_value) + " of them copy-on-write")}});
}

std::string with_mapped(Amount amount, uint64_t mapped) {
    return objects_and_bytes(amount) + (mapped > 0 ? ", and " + human_bytes(mapped) + " of mappings" : "");
}

}  // namespace

void write_text(const Size& size, const Context& context, Page& page) {
    const auto row = [](const char* name, Amount amount, uint64_t mapped, const char* meaning) {
        return Row{
            {name, human_bytes(amount.size), with_commas(amount.count), bytes_or_blank(mapped), meaning}};
    };
    page.table(
        {{"", Kind::text}, {"Size"}, {"Objects"}, {"Mapped"}, {"", Kind::name}},
        {row("Shallow", size.shallow, 0,
             size.roots > 0 ? "the selected objects; a root is not one" : "the selected objects"),
         row("Deep", size.deep, size.mapped_deep, "all that the selection reaches"),
         row("Retained", size.retained, size.mapped_retained, "what dropping the selection would free")});
    if (size.used < size.shallow.size) {
        page.gap();
        page.prose(fmt::format("The selected objects use {} of their size.", human_bytes(size.used)));
    }
    if (size.leaked.count > 0) {
        page.gap();
        page.prose(fmt::format("{} among the selected: {}.",
                               context.caveats.leaks_certain ? "Leaked" : "Possibly leaked",
                               objects_and_bytes(size.leaked)));
    }
    write_sharing(size, page);
}

void write_text(const Why& why, const Context& context, Page& page) {
    if (why.paths.empty() && why.island_paths.empty())
        return page.prose("That variable points at no object.");
    const Amount live{why.selected.count - why.leaked.count, why.selected.size - why.leaked.size};
    const bool has_two_tables = !why.paths.empty() && !why.island_paths.empty();
    const size_t most_rows = !context.one_screen ? SIZE_MAX : has_two_tables ? 8 : 20;
    if (!why.paths.empty()) {
        const std::string by = counted(why.root_count, "root");
        const bool only_roots =
            std::ranges::all_of(why.paths, [](const Path& path) { return path.steps.size() == 1; });
        if (only_roots) {
            page.prose("A root needs nothing to hold it. `mi tree` shows what it holds.");
        } else {
            page.prose(live.count > 0 ? fmt::format("{}, held by {}.", objects_and_bytes(live), by)
                                      : "Held by " + by + ".");
        }
        write_rows_left_out(write_paths(why.paths, true, most_rows, page), why.path_count, page);
        write_stack_borrows(why.stack_borrows, page);
    }
    if (why.leaked.count > 0) {
        page.gap();
        page.prose(
            fmt::format("{}, {}: no root that the snapshot saw leads there.", objects_and_bytes(why.leaked),
                        context.caveats.leaks_certain ? "leaked" : "possibly leaked"),
            Tone::alert);
        write_rows_left_out(write_paths(why.island_paths, false, most_rows, page), why.island_path_count,
                            page);
        suggest("leaks", {}, context, page);
    } else if (const Step& end = why.paths[0].steps.back(); end.address && live.count <= 1) {
        suggest(end.retained > live.size ? "tree" : "show", {hex_address(*end.address)}, context, page);
    }
}

void write_text(const Shown& shown, const Context& context, Page& page) {
    if (shown.matches > 1)
        page.line(fmt::format("Of {} matches, this one retains most.", with_commas(shown.matches)),
                  Tone::faint);
    const bool is_value = shown.kind == Shown::Kind::value;
    page.line((shown.address ? hex_address(*shown.address)
               : is_value    ? "value"
                             : "root") +
                  "  " + shown.name,
              Tone::strong);
    std::vector<Row> facts;
    if (shown.declared) {
        add_declared_facts(shown, facts);
    } else if (shown.piece_bytes > 0) {
        facts.push_back(
            {{"  size", fmt::format("{}, besides {} of declared pieces", counted(shown.length, "byte"),
                                    with_commas(shown.piece_bytes))}});
    } else if (shown.kind == Shown::Kind::block) {
        facts.push_back(
            {{"  size", fmt::format(fmt::runtime(context.caveats.has_stacks
                                                     ? "{}, in a slot of {}"
                                                     : "{} as glibc has rounded it, in a chunk of {}"),
                                    counted(shown.length, "byte"), with_commas(shown.size.allocated))}});
    } else if (shown.kind == Shown::Kind::mapping) {
        facts.push_back({{"  mapped", fmt::format("{}, of which {} resident{}{}", human_bytes(shown.length),
                                                  human_bytes(shown.mapping.resident),
                                                  shown.mapping.shared ? ", shared" : "",
                                                  shown.mapping.file ? ", from a file" : "")}});
    }
    if (shown.elements) {
        facts.push_back({{"  used", fmt::format("{}: {} x {}", counted(shown.size.used, "byte"),
                                                with_commas(*shown.elements), shown.element_type)}});
    }
    if (shown.sharers + shown.weak_sharers > 0) {
        facts.push_back(
            {{"  shared by",
              counted(shown.sharers, "shared pointer") +
                  (shown.weak_sharers > 0 ? " and " + counted(shown.weak_sharers, "weak one") : "")}});
    }
    if (shown.age) {
        const std::string least = duration_text(shown.age->least), most = duration_text(shown.age->most);
        facts.push_back({{"  age", shown.age->least == 0 ? "at most " + most
                                   : least == most       ? most
                                                         : least + " to " + most}});
    }
    facts.push_back({{"  deep", with_mapped(shown.size.deep, shown.size.mapped_deep)}});
    facts.push_back({{"  retained", with_mapped(shown.size.retained, shown.size.mapped_retained)}});
    if (shown.address) {
        const char* leaked = context.caveats.leaks_certain ? "no root: it is leaked"
                                                           : "no root that was seen: it may be leaked";
        facts.push_back({{"  held by", shown.leaked ? leaked : shown.holder}});
    }
    page.table({{"", Kind::text}, {"", Kind::name}}, facts);
    write_values(shown.values, context, page);
    if (is_value) return;
    write_stack(shown.stack, page);
    if (shown.kind != Shown::Kind::root) write_links("References in", shown.incoming, false, page);
    write_links("References out", shown.outgoing, true, page);
    write_stack_borrows(shown.size.stack_borrows, page);
}

}  // namespace mi
