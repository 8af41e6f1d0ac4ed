#include "support/text.h"
#include <fmt/core.h>
#include "questions/common/phrases.h"
#include "questions/diff/growth_sentences.h"
#include "questions/show/show.h"

namespace mi {
namespace {

using Kind = Column::Kind;

void write_links(const std::string& title, const Links& links, bool outgoing, Screen& screen) {
    screen.gap();
    screen.line(fmt::format("{}: {}", title, with_commas(links.count)), Tone::strong);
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
    screen.table({{"", Kind::text}, {"", Kind::name}, {"", Kind::text}}, rows);
    write_rows_left_out(links.listed.size(), links.count, screen);
}

void write_stack(const std::vector<CallFrame>& stack, Screen& screen) {
    constexpr size_t most_frames = 6;
    if (stack.empty()) return;
    const bool has_own = !std::ranges::all_of(stack, &CallFrame::plumbing);
    screen.gap();
    screen.line("Allocated by", Tone::strong);
    size_t shown = 0;
    for (const CallFrame& frame : stack) {
        if (frame.plumbing && has_own) continue;
        if (++shown <= most_frames) screen.line("  " + frame.text() + (frame.inlined ? ", inlined" : ""));
    }
    if (shown > most_frames)
        screen.line("  ... " + counted(shown - most_frames, "more frame") + "; see --json", Tone::faint);
}

// Deeper rows are the first to go.
void write_values(std::vector<ValueLine> lines, const Context& context, Screen& screen) {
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
    screen.gap();
    screen.line("Values", Tone::strong);
    screen.table({{"", Kind::name}, {"", Kind::name}}, rows);
    write_rows_left_out(lines.size(), count, screen);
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

void write_text(const Shown& shown, const Context& context, Screen& screen) {
    if (shown.matches > 1)
        screen.line(fmt::format("Of {} matches, this one retains most.", with_commas(shown.matches)),
                    Tone::faint);
    const bool is_value = shown.kind == Shown::Kind::value;
    screen.line((shown.address ? hex_address(*shown.address)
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
    screen.table({{"", Kind::text}, {"", Kind::name}}, facts);
    write_values(shown.values, context, screen);
    if (is_value) return;
    write_stack(shown.stack, screen);
    if (shown.kind != Shown::Kind::root) write_links("References in", shown.incoming, false, screen);
    write_links("References out", shown.outgoing, true, screen);
    write_stack_borrows(shown.size.stack_borrows, screen);
}

}  // namespace mi
