#include "render/json.h"

#include "render/json_fields.h"
#include "render/json_past.h"

namespace mi {
namespace {

template <class Item>
Json json_of(const std::vector<Item>& items);

Json json_of(const std::string& text) { return text; }
Json json_of(Amount amount) { return Fields().amount("size", amount).done(); }
Json json_of(const Part& part) { return Fields().text("name", part.name).amount("size", part.amount).done(); }

Json json_of(const CallFrame& frame) {
    return Fields()
        .text("function", frame.function)
        .text_if_any("location", frame.location)
        .text("module", frame.module)
        .flag("inlined", frame.inlined)
        .done();
}

Json json_of(const StackBorrow& borrow) {
    return Fields()
        .text("thread", borrow.thread)
        .text("via", borrow.via)
        .number("words", borrow.words)
        .done();
}

Json json_of(const HolderRow& row) {
    return Fields()
        .text("name", row.name)
        .set("roots", json_of(row.roots))
        .amount("held", row.held)
        .number("mapped", row.mapped)
        .set("contents", json_of(row.contents))
        .done();
}

Json json_of(const TopRow& row) {
    Fields fields;
    fields.text("name", row.name).address(row.address).text_if_any("location", row.location);
    if (row.address) fields.flag("leaked", row.leaked);
    fields.text_if_any("kind", row.category).number_if_any("used", row.used);
    return fields.amount("shallow", row.shallow)
        .number("retained", row.retained)
        .number("mapped", row.mapped)
        .done();
}

Json json_of(const TreeRow& row) {
    constexpr const char* kinds[] = {"holder", "field", "objects", "rest"};
    return Fields()
        .number("depth", row.depth)
        .text("kind", kinds[static_cast<size_t>(row.kind)])
        .text("name", row.name)
        .text("via", row.via)
        .address(row.address)
        .amount("shallow", row.own)
        .set("total", json_of(row.total))
        .number("mapped", row.mapped)
        .done();
}

Json json_of(const Step& step) {
    return Fields()
        .text("name", step.name)
        .text("via", step.via)
        .address(step.address)
        .number("count", step.count)
        .number("retained", step.retained)
        .done();
}

void add(const Reason& reason, Json& object) {
    object["strength"] = name_of(strength_of(reason.rule));
    object["reason"] = reason.text();
}

Json json_of(const Path& path) {
    Json steps = json_of(path.steps);
    for (size_t index = 1; index < path.steps.size(); index++) add(path.steps[index].reason, steps[index]);
    if (path.like_threads > 0) steps.front()["like_threads"] = path.like_threads;
    steps.back()["like"] = json_of(path.like);
    return steps;
}

Json json_of(const Link& link) {
    Json object = Fields()
                      .text("name", link.name)
                      .address(link.address)
                      .text("via", link.via)
                      .number("into", link.into)
                      .number("retained", link.retained)
                      .number_if_any("length", link.length)
                      .text_if_any("ignored_as", link.ignored_as)
                      .done();
    if (link.reason) add(*link.reason, object);
    return object;
}

Json json_of(const Links& links) {
    return Fields().number("count", links.count).set("rows", json_of(links.listed)).done();
}

Json json_of(const CycleRow& row) {
    return Fields()
        .number("cycles", row.cycles)
        .amount("shallow", row.shallow)
        .number("retained", row.retained)
        .number("entries", row.entries)
        .flag("leaked", row.leaked)
        .address(row.address)
        .set("fields", json_of(row.fields))
        .set("contents", json_of(row.contents))
        .done();
}

Json json_of(const LeakRow& row) {
    return Fields()
        .number("islands", row.islands)
        .amount("size", row.amount)
        .flag("cyclic", row.cyclic)
        .set("fields", json_of(row.fields))
        .address(row.address)
        .set("stack", json_of(row.stack))
        .set("contents", json_of(row.contents))
        .text_if_any("head_type", row.head_type)
        .text_if_any("old_pointer", row.old_pointer)
        .text_if_any("reason", row.doubt)
        .done();
}

Json json_of(const HiddenLeaks& hidden) {
    return Fields().text("reason", hidden.sentence).number("size", hidden.size).done();
}

Json json_of(const WasteRow& row) {
    return Fields()
        .text("kind", waste_kinds[static_cast<size_t>(row.kind)])
        .text("name", row.name)
        .number("saving", row.saving)
        .number("count", row.count)
        .text("owner", row.owner)
        .text("change", row.change)
        .text_if_any("value", row.example)
        .number_if_any("value_count", row.example.empty() ? std::nullopt : std::optional(row.example_count))
        .done();
}

Json json_of(const ValueLine& line) {
    return Fields().text("name", line.name).text("value", line.text).number("depth", line.depth).done();
}

Json json_of(const LayoutRow& row) {
    return Fields()
        .number("offset", row.offset)
        .number("size", row.size)
        .number("bits", row.bits)
        .flag("hole", row.name.empty())
        .text("name", row.name)
        .text("type", row.type)
        .done();
}

Json json_of(const LayoutEstimate& estimate) {
    Fields fields;
    fields.text("name", estimate.name).flag("current", estimate.is_current).number("size", estimate.size);
    return fields.number("instances", estimate.instances).number("heap", estimate.heap).done();
}

Json json_of(const Suppressed& row) {
    return Fields().text("pattern", row.pattern).amount("size", row.amount).done();
}

Json json_of(const DiffRow& row) {
    Fields fields;
    fields.text_if_any("name", row.name).number("added", row.added).number("freed", row.freed);
    fields.set("delta", row.delta).set("sizes", row.sizes);
    if (row.rate) fields.set("rate", *row.rate);
    return fields.text_if_any("trend", trend_names[static_cast<size_t>(row.trend)]).done();
}

Json json_of(const GrowthBranch& branch) {
    Fields fields;
    fields.number("depth", branch.depth)
        .text("name", branch.name)
        .text("via", branch.via)
        .set("delta", branch.delta);
    return fields.set("own_delta", branch.own_delta).set("own_count", branch.own_count).done();
}

Json json_of(const GrowthSpot& spot) {
    Fields fields;
    fields.text("holder", spot.holder).set("holder_delta", spot.holder_delta).flag("leaked", spot.leaked);
    fields.text("name", spot.kind).set("delta", spot.delta).set("count", spot.count).address(spot.address);
    return fields.text("path", spot.path).set("stack", json_of(spot.stack)).done();
}

Json json_of(const Copies& copies) {
    return Fields().text("name", copies.name).amount("size", copies.amount).text("path", copies.path).done();
}

Json json_of(const Category& category) {
    return Fields()
        .text("kind", category_words[category.index])
        .amount("size", category.amount)
        .number("used", category.used)
        .done();
}

Json json_of(const Member& member) {
    const Process& process = member.process;
    return Fields()
        .text("name", member.title())
        .text("program", process.program)
        .number("pid", process.pid)
        .done();
}

Json json_of(const CrossingRow& row) {
    Fields fields;
    fields.text("name", row.name).text("from", row.from).text("to", row.to);
    return fields.number("count", row.count).number("reached_from", row.reached_from).done();
}

Json json_of(const SpanningRow& row) {
    Fields fields;
    fields.number("islands", row.islands).amount("size", row.amount).address(row.address);
    return fields.set("tiers", json_of(row.tiers)).set("fields", json_of(row.fields)).done();
}

Json json_of(const CallRow& row) {
    Fields fields;
    fields.text("method", row.method).text("from", row.from).text("to", row.to);
    return fields.number("count", row.count).set("stack", json_of(row.stack)).done();
}

Json json_of(const MissingSide& side) {
    Fields fields;
    fields.text("side", side.kind == MissingSide::Kind::target ? "target" : "holder")
        .text("process", side.process);
    return fields.flag("has_snapshot", side.has_snapshot).number("count", side.count).done();
}

Json json_of(const Compared& snapshot) {
    Fields fields;
    fields.text("file", snapshot.file).number("pid", snapshot.process.pid);
    fields.number("number", snapshot.process.number).number("time", snapshot.process.time_ms);
    fields.set("heap", json_of(snapshot.heap)).set("unreachable", json_of(snapshot.leaked));
    return fields.number("mapped", snapshot.mapped).done();
}

Json json_of(Verdict verdict) {
    constexpr const char* verdicts[] = {"passed", "unsure", "failed"};
    return verdicts[static_cast<size_t>(verdict)];
}

Json json_of(const RuleResult& rule) {
    constexpr const char* kinds[] = {"leaked", "retained", "growth", "overrun"};
    Fields fields;
    fields.text("kind", kinds[static_cast<size_t>(rule.kind)]).text_if_any("selector", rule.selector);
    return fields.set("found", rule.found)
        .set("limit", rule.limit)
        .set("verdict", json_of(rule.verdict))
        .done();
}

Json json_of(const StoredSnapshot& snapshot) {
    return Fields()
        .text("path", snapshot.path)
        .text("program", snapshot.program)
        .number("pid", snapshot.pid)
        .number("number", snapshot.number)
        .number("size", snapshot.bytes)
        .set("modified", snapshot.modified)
        .done();
}

template <class Item>
Json json_of(const std::vector<Item>& items) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(json_of(item));
    return array;
}

Json json_of(const AllocatorFigures& allocator) {
    const bool is_glibc = allocator.name == format::Allocator::glibc;
    Fields fields;
    fields.text("name", is_glibc ? "glibc" : "jemalloc")
        .number("free", allocator.free)
        .number("trimmable", allocator.trimmable);
    if (!is_glibc) return fields.done();
    Json arenas = Json::array();
    for (const Arena& arena : allocator.arenas) {
        arenas.push_back(Fields()
                             .number("threads", arena.threads)
                             .number("used", arena.used)
                             .number("cached", arena.cached)
                             .number("free", arena.free)
                             .number("returned", arena.returned)
                             .number("trimmable", arena.trimmable)
                             .number("top", arena.top)
                             .done());
    }
    return fields.set("arenas", arenas)
        .number("mmap_threshold", allocator.settings.mmap_threshold)
        .number("trim_threshold", allocator.settings.trim_threshold)
        .number("arena_max", allocator.settings.arena_max)
        .done();
}

void add(const Summary& summary, Fields& fields) {
    const Process& process = summary.process;
    const ResidentParts& parts = summary.parts;
    fields.text("program", process.program)
        .number("pid", process.pid)
        .number("number", process.number)
        .number("time", process.time_ms)
        .text("trigger", process.trigger)
        .text_if_any("label", process.label)
        .set("processes", json_of(summary.members));
    fields.set("heap", json_of(summary.heap))
        .set("live", json_of(summary.live))
        .set("unreachable", json_of(summary.unreachable))
        .set("possibly_leaked", json_of(summary.doubted))
        .number("typed", summary.typed)
        .text("untyped_because", summary.untyped_fault)
        .number("slack", summary.slack)
        .number("resident", summary.resident);
    fields.set("resident_parts", Fields()
                                     .number("live", parts.live)
                                     .number("leaked", parts.leaked)
                                     .number("allocator", parts.allocator)
                                     .number("static", parts.static_data)
                                     .number("stacks", parts.stacks)
                                     .number("mappings", parts.mappings)
                                     .number("shared", parts.shared)
                                     .number("files", parts.files)
                                     .number("profiler", parts.profiler)
                                     .number("unexplained", parts.unexplained)
                                     .done());
    fields.set("allocator", json_of(summary.allocator))
        .set("unjoined_threads", json_of(summary.unjoined))
        .number("swapped", summary.swapped)
        .set("memory_files", json_of(summary.memory_files));
    fields.set("kinds", json_of(summary.categories)).set("misuse", summary.misuse);
    fields.set("shared_values", Fields()
                                    .amount("size", summary.shared_values.shared)
                                    .number("if_written", summary.shared_values.if_written)
                                    .done());
    fields.set("holders", json_of(summary.holders.rows)).set("suspects", json_of(summary.suspects));
    if (const auto& point = summary.accumulation) {
        fields.set("accumulation", Fields()
                                       .text("name", point->name)
                                       .address(point->address)
                                       .amount("retained", point->retained)
                                       .done());
    }
}

template <class Ranking>
void add_rows(const Ranking& ranking, Fields& fields) {
    fields.set("rows", json_of(ranking.rows)).number("row_count", ranking.row_count);
}

void add(const TopHolders& top, Fields& fields) { add_rows(top, fields.amount("held", top.total)); }
void add(const Top& top, Fields& fields) { add_rows(top, fields); }
void add(const Tree& tree, Fields& fields) { fields.set("rows", json_of(tree.rows)); }
void add(const Cycles& cycles, Fields& fields) { add_rows(cycles, fields.number("cycles", cycles.cycles)); }
void add_list(const LeakList& list, Fields& fields) {
    add_rows(list, fields.amount("size", list.total).number("islands", list.islands));
}

void add(const Leaks& leaks, Fields& fields) {
    add_list(leaks, fields);
    Fields possible;
    add_list(leaks.possible, possible);
    fields.set("possible", possible.done())
        .set("hidden", json_of(leaks.hidden))
        .text_if_any("unsure_slots", leaks.with_unsure_slots);
    fields.set("suppressed", json_of(leaks.suppressed));
}

void add(const Diff& diff, Fields& fields) {
    fields.set("suspects", json_of(diff.suspects)).flag("same_run", diff.one_run);
    fields.set("snapshots", json_of(diff.snapshots)).set("total", json_of(diff.total));
    add_rows(diff, fields);
    fields.set("tree", json_of(diff.tree))
        .set("spots", json_of(diff.spots))
        .set("copies", json_of(diff.copies));
}

void add(const Tiers& tiers, Fields& fields) {
    fields.number("crossings", tiers.crossings).number("islands", tiers.islands).number("calls", tiers.calls);
    if (tiers.cut) fields.text("cut", tiers.cut->name);
    if (const auto& search = tiers.search) {
        fields.set("search", Fields()
                                 .number("objects", search->objects)
                                 .number("crossings", search->crossings)
                                 .number("crossings_after_cut", search->crossings_after_cut)
                                 .done());
    }
    fields.set("fields", json_of(tiers.fields)).set("island_rows", json_of(tiers.island_rows));
    fields.set("call_rows", json_of(tiers.call_rows)).set("missing", json_of(tiers.missing));
}

void add(const Check& check, Fields& fields) {
    fields.set("verdict", json_of(check.verdict)).set("rules", json_of(check.rules));
    fields.set("suppressed", json_of(check.suppressed));
    if (!check.leaks) return;
    fields.set("leaks", json_of(check.leaks->rows)).set("possible", json_of(check.leaks->possible.rows));
    fields.set("hidden", json_of(check.leaks->hidden));
}

void add(const Waste& waste, Fields& fields) {
    add_rows(waste, fields.number("live", waste.live).number("typed", waste.typed));
}

void add(const Layout& layout, Fields& fields) {
    fields.text("name", layout.name)
        .number("size", layout.size)
        .number("alignment", layout.alignment)
        .number("holes", layout.holes);
    fields.number("instances", layout.instances)
        .number("blocks", layout.blocks)
        .number("rounding", layout.rounding)
        .set("rows", json_of(layout.rows));
    if (!layout.estimates.empty()) fields.set("estimates", json_of(layout.estimates));
    if (layout.better)
        fields.set("reordered", Fields()
                                    .number("size", layout.better->size)
                                    .set("fields", json_of(layout.better->fields))
                                    .done());
}

void add(const Size& size, Fields& fields) {
    fields.amount("shallow", size.shallow).number("used", size.used).number("allocated", size.allocated);
    fields.number("deep", size.deep.size)
        .number("deep_count", size.deep.count)
        .number("deep_mapped", size.mapped_deep);
    fields.number("retained", size.retained.size)
        .number("retained_count", size.retained.count)
        .number("retained_mapped", size.mapped_retained);
    fields.set("unreachable", json_of(size.leaked))
        .set("other_roots", json_of(size.other_roots))
        .number("other_root_count", size.other_root_count)
        .set("stack_borrows", json_of(size.stack_borrows));
}

void add(const Why& why, Fields& fields) {
    fields.amount("size", why.selected)
        .number("root_count", why.root_count)
        .set("paths", json_of(why.paths))
        .number("path_count", why.path_count)
        .set("unreachable", json_of(why.leaked))
        .set("island_paths", json_of(why.island_paths))
        .number("island_path_count", why.island_path_count)
        .set("stack_borrows", json_of(why.stack_borrows));
}

void add(const Shown& shown, Fields& fields) {
    constexpr const char* kinds[] = {"block", "mapping", "root", "value"};
    fields.text("name", shown.name)
        .text("kind", kinds[static_cast<size_t>(shown.kind)])
        .address(shown.address)
        .number("matches", shown.matches)
        .number("size", shown.length)
        .number_if_any("elements", shown.elements)
        .text_if_any("element_type", shown.element_type)
        .number("shared_by", shown.sharers)
        .number("weakly_shared_by", shown.weak_sharers)
        .flag("leaked", shown.leaked)
        .text_if_any("holder", shown.holder);
    if (shown.age)
        fields.set("age", Fields().number("least", shown.age->least).number("most", shown.age->most).done());
    if (shown.kind == Shown::Kind::mapping) fields.number("resident", shown.mapping.resident);
    if (const auto& declared = shown.declared) {
        fields.text("declared_kind", declared->category).text_if_any("tier", declared->tier);
        fields.number("reference_count", declared->references).number("value_references", declared->as_value);
        if (declared->host) fields.text("piece_of", hex_address(*declared->host));
    }
    add(shown.size, fields);
    if (!shown.values.empty()) fields.set("values", json_of(shown.values));
    fields.set("stack", json_of(shown.stack))
        .set("incoming", json_of(shown.incoming))
        .set("outgoing", json_of(shown.outgoing));
}

void add(const Listing& listing, Fields& fields) {
    fields.number("count", listing.count)
        .number("size", listing.bytes)
        .set("rows", json_of(listing.snapshots));
}

std::string document(Fields& fields) {
    return fields.done().dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

template <class Answer>
std::string json_text(const Answer& answer, const Caveats& caveats) {
    Fields fields;
    add(answer, fields);
    fields.flag("heap_visible", caveats.heap_visible)
        .flag("leaks_certain", caveats.leaks_certain && caveats.leaks_complete)
        .set("warnings", json_of(caveats.all_notes()));
    return document(fields);
}

template std::string json_text(const Summary&, const Caveats&);
template std::string json_text(const TopHolders&, const Caveats&);
template std::string json_text(const Top&, const Caveats&);
template std::string json_text(const Tree&, const Caveats&);
template std::string json_text(const Size&, const Caveats&);
template std::string json_text(const Why&, const Caveats&);
template std::string json_text(const Shown&, const Caveats&);
template std::string json_text(const Cycles&, const Caveats&);
template std::string json_text(const Leaks&, const Caveats&);
template std::string json_text(const Waste&, const Caveats&);
template std::string json_text(const Layout&, const Caveats&);
template std::string json_text(const Tiers&, const Caveats&);
template std::string json_text(const Past&, const Caveats&);
template std::string json_text(const Diff&, const Caveats&);
template std::string json_text(const Check&, const Caveats&);

std::string json_text(const Listing& listing) {
    Fields fields;
    add(listing, fields);
    return document(fields);
}

std::string json_text(const Pruned& pruned) {
    Fields fields;
    add(pruned.deleted, fields);
    return document(fields.number("kept", pruned.kept).flag("dry_run", pruned.dry_run));
}

}  // namespace mi
